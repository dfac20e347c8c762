"""What the page says of lists and items."""

import re
from dataclasses import replace

import polars as pl
import pytest

import multicrit as mc

pytestmark = pytest.mark.system


def numbers(locator):
    return [float(text.replace("−", "-")) for text in locator.all_inner_texts()]


def pick(page, box, text, option):
    page.get_by_role("combobox", name=box, exact=True).click()
    page.keyboard.type(text)
    page.get_by_role("listbox").get_by_role("option", name=option).first.click()


@pytest.mark.parametrize("name", ["auto", "bias", "popular"])
def test_what_a_list_is_ranked_by_is_named_and_shown_falling(page, serve, expect, name):
    site, order = serve(name), page.get_by_label("Rank by")

    def check(words, **question):
        expect(page.locator("#ranked-by p").first).to_have_text(re.compile(f"{words}\\.$"))
        expect(page.locator("#announcement[role=status]")).to_contain_text(f"{words}. First: ")
        expect(page.locator(".list .title")).to_have_text(site.titles(user="ann", **question))
        shown = numbers(page.locator(".list .score b")) or numbers(page.locator(".list .expected b"))
        assert len(shown) == 10
        assert shown == sorted(shown, reverse=True)

    page.goto(site.at(user="ann"))
    check(site.client.get("/model").json()["ranked_by"])
    order.select_option("rating")
    check("by the expected rating", by="rating")
    page.get_by_role("slider", name="value").fill("5")
    check("the expected rating, steered by value ×5", by="rating", weights={"value": 5})
    expect(order.locator(":checked")).to_have_text("expected rating, steered")
    page.get_by_role("button", name="Reset").click()
    check("by the expected rating", by="rating")
    expect(order).to_have_value("rating")


def test_a_row_labels_its_figures_and_opens_to_the_full_account(page, serve, expect):
    site, row = serve("auto"), page.locator(".list > li").first
    page.goto(site.at(user="ann"))
    first = site.listed(user="ann", reasons=True)[0]
    expect(row.locator(".reason")).to_have_text(first["reasons"])
    expect(row.locator(".expected")).to_contain_text(f"Expected overall{first['overall']:.2f}/580% sure: ")
    expect(row.locator(".chance")).to_have_text(f"Chance of 4 or more{first['p_like']:.0%}")
    expect(page.locator("#ranked-by")).to_contain_text("To like is to rate 4 or more.")
    row.get_by_role("button", name="Explain or rate").click()
    why = site.client.post("/explain", json={"user": "ann", "item": first["item"], "chances": True}).json()
    expect(row.locator(".reasons li")).to_have_text(why["reasons"])
    expect(row.locator(".levels small")).to_have_text([f"{chance:.0%}" for chance in why["chances"].values()])
    *terms, total = numbers(row.locator(".breakdown td"))
    assert sum(terms) == pytest.approx(total) == round(first["overall"], 2)
    expect(row).to_contain_text("Sliders change only the order.")


@pytest.mark.parametrize("width", [1280, 390])
def test_seven_criteria_show_their_scales_and_whole_names_high_on_the_page(page, serve, expect, sample, width):
    more = {"appearance_of_the_lobby": pl.col("rooms") * 2, "noise": 6 - pl.col("value"), "food": pl.col("service")}
    ratings = mc.read_ratings(sample.with_columns(**more), criteria=[*sample.columns[3:], *more])
    scales = [replace(one, lower_is_better=at == 6) for at, one in enumerate(ratings.schema.scales)]
    site = serve(mc.make_model("bias").fit(replace(ratings, schema=replace(ratings.schema, scales=tuple(scales)))))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site.at(user="ann"))
    row = page.locator(".list > li").first
    expect(row.locator(".criterion").nth(4)).to_have_text(re.compile(r"^appearance of the lobby\d+\.\d/10$"))
    expect(row.locator(".criterion").nth(5)).to_have_text(re.compile(r"^noise \(lower is better\)\d\.\d/5$"))
    assert row.locator(".criterion > *").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
    assert row.bounding_box()["y"] < 330
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_filters_steer_a_list_and_a_link_keeps_them(page, new_tab, site, expect):
    page.goto(site.at(user="ann"))
    page.get_by_role("slider", name="rooms").fill("3")
    pick(page, "city", "ari", "Paris")
    pick(page, "city", "", "Rome")
    page.get_by_label("price up to").press_sequentially("250.05")
    page.get_by_label("Limit the items of each").select_option("chain")
    page.get_by_label("At most").select_option("3")
    page.get_by_label("Include reviewed items").check()
    where = {"city": ["Paris", "Rome"], "price": {"max": 250.05}}
    wanted = site.titles(user="ann", weights={"rooms": 3}, where=where, cap={"chain": 3}, include_seen=True)
    other = new_tab()
    other.goto(page.url)
    page.reload()
    for tab in (page, other):
        expect(tab.locator(".list .title")).to_have_text(wanted)
        expect(tab.get_by_role("slider", name="rooms")).to_have_value("3")
        expect(tab.get_by_label("price up to")).to_have_value("250.05")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Show 10 more").click()
    expect(page.locator(".list .title")).to_have_text(site.titles(user="ann", weights={"rooms": 3}, n=20))


def test_a_broken_link_says_what_is_wrong_and_can_be_mended(page, site, expect):
    page.goto(site.at(user="ann", weights='{"val', where='{"city": "Pariss"}'))
    expect(page.get_by_role("alert")).to_contain_text("'Paris'")
    page.get_by_role("button", name="Remove Pariss").click()
    expect(page.locator(".list .title")).to_have_text(site.titles(user="ann"))


def test_a_user_is_found_by_any_part_of_their_id(page, site, expect):
    page.goto(site.url)
    pick(page, "User", "ST-201", "guest-201")
    expect(page.get_by_role("heading", level=1)).to_have_text("User guest-201")


def test_an_item_is_found_and_stands_beside_chosen_rivals(page, serve, expect):
    site = serve("auto")
    item, rival = (site.client.get("/item", params={"item": one}).json() for one in ("hotel-7", "hotel-8"))
    page.goto(site.at(user="ann"))
    pick(page, "Item", item["title"][1:-1].upper(), item["title"])
    expect(page.get_by_role("heading", level=1)).to_have_text(item["title"])
    expect(page.locator("#facts")).to_contain_text(f"city {item['attributes']['city']}")
    why = site.client.get("/explain?user=ann&item=hotel-7").json()
    expect(page.locator(".verdict .expected b")).to_have_text(f"{why['overall']:.2f}")
    expect(page.locator(".verdict .chance b")).to_have_text(f"{why['details']['p_like']:.0%}")
    similar = site.client.get("/similar?item=hotel-7").json()["items"]
    expect(page.locator(".similar .title")).to_have_text([row["title"] for row in similar])

    def check(rivals):
        card = site.client.post("/scorecard", json={"item": "hotel-7", "rivals": rivals}).json()
        figures = [f"{row[side]:.2f}" for row in (card["overall"], *card["criteria"]) for side in ("rating", "rivals")]
        expect(page.locator(".dots > :last-child")).to_have_text(figures)
        expect(page.locator(".summary li")).to_have_text(card["summary"])

    check(None)
    page.get_by_role("combobox", name="Rivals").select_option(label="the same city")
    check("city")
    pick(page, "Or choose them one by one", "hotel-8", rival["title"])
    page.reload()
    check(["hotel-8"])


def test_an_item_with_no_review_and_a_model_with_no_criteria(page, serve, expect, sample):
    items = [{"item": "opened", "city": "Oslo"}, {"item": "hotel-1", "city": "Oslo"}]
    site = serve(mc.make_model("bias").fit(sample.select("user", "item", "overall"), items=items))
    page.goto(site.at(view="item", item="opened", user="ann"))
    expect(page.locator(".summary li")).to_have_text(site.client.get("/scorecard?item=opened").json()["summary"])
    page.get_by_role("link", name="ann").click()
    expect(page.locator(".list > li")).to_have_count(10)
    expect(page.get_by_role("slider")).to_have_count(0)
