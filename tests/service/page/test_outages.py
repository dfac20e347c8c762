"""The page while the server is gone, hung or changed by others."""

import pytest

pytestmark = pytest.mark.system


@pytest.fixture
def outage(page):
    return page.get_by_role("alert").filter(has_text="The page keeps trying")


def test_no_rows_of_one_user_stand_under_anothers_name(page, site, expect, show_user, outage):
    ann, guest = site.reviews("ann"), site.reviews("guest-201")
    page.goto(site.at(view="reviews", user="ann"))
    rows = page.locator(".reviews > li")
    expect(rows).to_have_count(len(ann))
    site.stop()
    show_user("guest-201")
    expect(page.get_by_role("heading", level=1)).to_have_text("User guest-201")
    expect(outage).to_be_visible()
    expect(page.locator("main li")).to_have_count(0)

    site.start()
    expect(page.locator(".list .title")).to_have_text(site.titles(user="guest-201"))  # with no action
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name="Reviews (").click()
    first = next(iter(guest.values()))
    rows.first.get_by_role("button", name=f"Remove the review of {first['title']}").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert (site.reviews("ann"), guest.keys() - site.reviews("guest-201").keys()) == (ann, {first["item"]})


def test_a_failed_save_keeps_its_ratings_and_its_error(page, site, expect, show_user, type_into_row, outage):
    page.goto(site.at(user="ann"))
    first = site.listed(user="ann")[0]["item"]
    form = type_into_row(0, overall=2, service=1)
    site.stop()
    form.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_contain_text("This may not be saved")
    expect(outage).to_be_visible()
    site.start()
    expect(outage).to_be_hidden()
    show_user("ann")
    page.get_by_role("button", name="Reset").click()
    page.get_by_role("button", name="Show 10 more").click()
    expect(page.locator(".list > li")).to_have_count(20)
    expect(form.get_by_role("alert")).to_be_visible()
    show_user("guest-1")
    page.locator(".unsaved", has_text="Saving failed").get_by_role("link").click()
    expect(form.get_by_label("service")).to_have_value("1")
    form.get_by_role("button", name="Save").click()
    expect(page.locator(".news")).to_contain_text("Saved")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert site.reviews("ann")[first]["overall"] == 2


def test_a_hung_server_is_noticed_soon_and_the_last_success_goes(page, site, expect, type_into_row, outage):
    page.goto(site.at(user="ann"))
    type_into_row(0, overall=4).get_by_role("button", name="Save").click()
    expect(page.locator(".news")).to_contain_text("Saved")
    site.hang()
    page.get_by_role("slider", name="value").fill("5")
    expect(page.locator(".list")).to_have_attribute("aria-busy", "true")
    expect(outage).to_be_visible(timeout=15_000)
    expect(page.locator(".news")).to_be_empty()
    site.start()
    expect(page.locator(".list")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".list .title")).to_have_text(site.titles(user="ann", weights={"value": 5}))
    expect(outage).to_be_hidden()


def test_the_counts_and_the_list_follow_what_others_write(page, site, expect):
    page.goto(site.at(user="ann"))
    titles, before = page.locator(".list .title"), site.client.get("/model").json()
    expect(titles).to_have_text(site.titles(user="ann"))
    site.put(user="ann", item=site.listed(user="ann")[0]["item"], overall=5)
    site.put(user="zoe", item="hotel-7", overall=5)
    expect(page.locator("#counts")).to_contain_text(f"{before['reviews'] + 2:,} reviews{before['users'] + 1} users")
    expect(titles).to_have_text(site.titles(user="ann"))


def test_a_slow_answer_arrives_on_a_busy_site(page, site, expect):
    held = []
    page.route("**/recommend", lambda route: held.append(route), times=1)
    page.goto(site.at(user="ann"))
    expect(page.get_by_role("slider").first).to_be_visible()
    reviews = site.client.get("/model").json()["reviews"]
    site.put(user="zoe", item="hotel-7", overall=5)
    expect(page.locator("#counts")).to_contain_text(f"{reviews + 1:,}")
    with page.expect_response(lambda response: response.request == held[0].request):
        held[0].continue_()
    expect(page.locator(".list > li")).to_have_count(10)
