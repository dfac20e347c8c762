"""The page loses no rating that was typed, and changes none that was not."""

import polars as pl
import pytest

import multicrit as mc

pytestmark = pytest.mark.system

FULL = {"service": 1, "rooms": 2, "value": 3, "location": 4}
REVIEW = {"user": "ann", "item": "hotel-7", "overall": 3, "criteria": FULL}
AT_REVIEW = {"view": "review", "user": "ann", "item": "hotel-7"}


def field(page, column):
    return page.locator("form.review").get_by_label(column)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def ratings(site, user="ann", item="hotel-7"):
    review = site.reviews(user)[item]
    return {"overall": review["overall"], **review["criteria"]}


@pytest.mark.parametrize("slip", ["anm", "Ann"])
def test_a_slip_in_typing_gets_near_matches_and_makes_no_user(page, site, expect, show_user, slip):
    page.goto(site.url)
    show_user(slip)
    expect(page.get_by_role("alert")).to_have_text(f"There is no user “{slip}”.")
    expect(page.locator(".list")).to_have_count(0)
    page.goto(site.at(**AT_REVIEW | {"user": slip}))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Review of")
    expect(page.get_by_role("alert")).to_contain_text("no user")
    expect(page.locator("form.review")).to_have_count(0)
    page.go_back()
    page.locator(".unknown").get_by_role("link", name="ann", exact=True).click()
    expect(page.locator(".list .title")).to_have_text(site.titles(user="ann"))
    assert site.writes == 0


def test_a_new_user_is_made_on_purpose(page, site, expect, type_into_row):
    page.goto(site.at(user="zoe"))
    press(page, "Start a new user")
    first = site.listed(user="zoe")[0]["item"]
    type_into_row(0, overall=5).get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name="Reviews (1)")).to_be_visible()
    assert ratings(site, "zoe", first)["overall"] == 5


def test_a_review_is_opened_and_changed_and_keeps_its_other_ratings(page, site, expect):
    site.put(**REVIEW)
    page.goto(site.at(view="reviews", user="ann"))
    page.get_by_role("link", name="Open the review").first.click()
    for column, value in FULL.items():
        expect(field(page, column)).to_have_value(str(value))
    field(page, "rooms").select_option("5")
    field(page, "value").select_option("")
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("Saved")
    assert ratings(site) == FULL | {"overall": 3, "rooms": 5, "value": None}


def test_a_stale_tab_is_told_and_wipes_nothing(new_tab, site, expect):
    site.put(**REVIEW)
    fresh, stale = new_tab(), new_tab()
    summary = site.client.get("/model").json()
    stale.route("**/model", lambda route: route.fulfill(json=summary))  # as if it had not looked since

    def change_in_fresh(column, value):
        field(fresh, column).select_option(value)
        press(fresh, "Save")
        expect(fresh.locator(".unsaved")).to_have_count(0)

    for tab in (fresh, stale):
        tab.goto(site.at(**AT_REVIEW))
        expect(field(tab, "service")).to_have_value("1")
    change_in_fresh("service", "5")
    field(stale, "rooms").select_option("4")
    press(stale, "Save")
    expect(stale.get_by_role("alert")).to_contain_text("Not saved. This review was changed elsewhere")
    expect(field(stale, "service")).to_have_value("5")
    expect(field(stale, "rooms")).to_have_value("4")
    assert ratings(site) == FULL | {"overall": 3, "service": 5}
    press(stale, "Save")
    expect(field(fresh, "rooms")).to_have_value("4")
    expect(stale.locator(".unsaved")).to_have_count(0)
    assert ratings(site) == FULL | {"overall": 3, "service": 5, "rooms": 4}

    change_in_fresh("overall", "1")
    press(stale, "Remove")
    expect(stale.get_by_role("alert")).to_contain_text("Not removed")
    assert ratings(site)["overall"] == 1


@pytest.mark.parametrize("dated", [True, False])
def test_a_double_click_removes_one_review_and_undo_brings_it_back_whole(page, serve, expect, sample, dated):
    site = serve("bias" if dated else mc.make_model("bias").fit(sample))
    before = site.reviews("ann")
    first, second, *_ = before
    page.goto(site.at(view="reviews", user="ann"))
    rows = page.locator(".reviews > li")
    rows.first.get_by_role("button", name="Remove").hover()
    for click in (1, 2):  # the server is quick enough to put the next row under the pointer between the two
        page.mouse.down(click_count=click)
        page.mouse.up(click_count=click)
        expect(page.get_by_role("button", name="Undo")).to_have_count(1)
        expect(rows).to_have_count(len(before) - 1)
    site.start()
    assert before.keys() - site.reviews("ann").keys() == {first}
    press(page, "Undo")
    expect(rows).to_have_count(len(before))
    site.start()
    after = site.reviews("ann")
    assert (after[first]["criteria"], after[second]) == (before[first]["criteria"], before[second])
    assert after == before or not dated


def test_typed_ratings_outlast_their_row_and_a_reload(page, site, expect, type_into_row):
    page.goto(site.at(user="ann"))
    first = site.listed(user="ann")[0]
    type_into_row(0, overall=2, rooms=1)
    page.get_by_label("price up to").fill("1")
    expect(page.get_by_text("No item passes.")).to_be_visible()
    page.reload()
    page.locator(".unsaved").get_by_role("link", name=first["title"]).click()
    expect(field(page, "rooms")).to_have_value("1")
    press(page, "Save")
    expect(page.locator(".unsaved")).to_have_count(0)
    assert ratings(site, item=first["item"]) == dict.fromkeys(FULL) | {"overall": 2, "rooms": 1}


def test_typed_ratings_outlast_entering_the_key(page, site, expect, type_into_row):
    page.goto(site.at(user="ann"))
    first = site.listed(user="ann")[0]["item"]
    type_into_row(0, overall=2)
    site.start(key := "a-key-for-the-tests")
    for typed in ("wrong", key):
        expect(page.get_by_label("API key")).to_be_focused()
        page.get_by_label("API key").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the server's key.")).to_be_visible(visible=typed != key)
    expect(field(page, "overall")).to_have_value("2")
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("Saved")
    assert ratings(site, item=first)["overall"] == 2


@pytest.mark.parametrize("user", ["", "ann"], ids=["newcomer", "read-only"])
def test_ratings_that_are_not_stored_outlast_a_reload_and_back(page, serve, expect, type_into_row, show_user, user):
    site, titles = serve(read_only=bool(user)), page.locator(".list .title")
    page.goto(site.at(user=user))
    before = site.listed(user=user or None)
    type_into_row(0, overall=5).get_by_role("button", name="Try it").click()
    after = site.titles(user=user or None, history=[{"item": before[0]["item"], "overall": 5}])
    expect(titles).to_have_text(after)
    page.reload()
    expect(titles).to_have_text(after)
    show_user("guest-1")
    expect(titles).to_have_text(site.titles(user="guest-1"))
    page.go_back()
    expect(titles).to_have_text(after)
    page.get_by_role("link", name="Reviews (").click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(1)
    press(page, "Remove")
    page.get_by_role("link", name="Recommended").click()
    expect(titles).to_have_text([row["title"] for row in before])
    assert site.writes == 0


def test_a_rating_between_levels_is_shown_short_and_left_alone(page, site, expect):
    site.put(**REVIEW | {"overall": 4.17778})
    page.goto(site.at(view="reviews", user="ann"))
    expect(page.locator(".reviews .figure").first).to_have_text("overall4.18/5")
    page.get_by_role("link", name="Open the review").first.click()
    expect(field(page, "overall")).to_have_value("4.18")
    field(page, "rooms").select_option("5")
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("Saved")
    assert ratings(site)["overall"] == 4.17778


def test_a_fine_scale_is_typed_and_the_mean_is_no_field(page, serve, expect, sample):
    fine = sample.drop("overall").with_columns(pl.col("service") * 20 - pl.int_range(pl.len()) % 19)
    site = serve(mc.make_model("bias").fit(fine, overall="none", criteria=list(FULL)))
    page.goto(site.at(**AT_REVIEW))
    field(page, "service").press_sequentially("70.05")
    expect(field(page, "overall")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".news")).to_contain_text("Saved")
    assert ratings(site)["service"] == 70.05


def test_reviews_show_dates_and_criteria_newest_first_and_without_end(page, site, expect):
    many = [REVIEW | {"item": f"inn-{at}", "time": f"{1700 + at}-03-01T23:30:00Z"} for at in range(100, 310)]
    site.client.put("/ratings", json={"ratings": [one | {"user": "zoe"} for one in many]}).raise_for_status()
    page.goto(site.at(view="reviews", user="zoe"))
    rows = page.locator(".reviews > li")
    expect(rows.locator(".title")).to_have_text([f"inn-{at}" for at in range(309, 289, -1)])
    expect(rows.first).to_contain_text("1 Mar 2009")
    expect(rows.first.locator(".criterion")).to_have_text([f"{name}{value}/5" for name, value in FULL.items()])
    page.get_by_role("link", name="Oldest").click()
    expect(rows.locator(".title")).to_have_text([f"inn-{at}" for at in range(109, 99, -1)])


def test_the_docs_examples_store_nothing(page, site, expect):
    page.goto(f"{site.url}/docs")
    for operation in ("put_ratings", "patch_rating", "put_items"):
        block = page.locator(f".opblock[id*={operation}]")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table")).to_contain_text("422")
    assert site.writes == 0
