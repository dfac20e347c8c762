"""What holds in every view: the keyboard, accessibility, and that text stays text."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.system

MARKUP = "<img src=x onerror=alert(1)> #&=/"


def test_a_whole_visit_by_keyboard(page, serve, expect):
    site = serve("rough")
    titles, first, keys = page.locator(".list .title"), page.locator(".list > li").first, page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(100):
            keys.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab does not get there")

    page.goto(site.url)
    tab_to(page.get_by_role("combobox", name="User"))
    keys.type("ann")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["ann"])
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.get_by_role("heading", name="User ann")).to_be_focused()
    tab_to(page.get_by_role("slider", name="value"))
    keys.press("End")
    steered = site.listed(user="ann", weights={"value": 5})
    expect(titles).to_have_text([row["title"] for row in steered])

    tab_to(first.get_by_role("button", name="Explain or rate"))
    keys.press("Enter")
    for column, digit in (("overall", "2"), ("service", "1")):
        tab_to(first.get_by_role("combobox", name=column))
        keys.press(digit)
    tab_to(first.get_by_role("button", name="Save"))
    keys.press("Enter")
    expect(page.locator(".news")).to_contain_text(f"Saved the review of {steered[0]['title']}")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    stored = site.reviews("ann")
    assert (stored[steered[0]["item"]]["overall"], stored[steered[0]["item"]]["criteria"]["service"]) == (2, 1)

    tab_to(page.get_by_role("link", name="Reviews ("))
    keys.press("Enter")
    for button, left in (("Remove", len(stored) - 1), ("Undo", len(stored))):
        tab_to(page.get_by_role("button", name=button).first)
        keys.press("Enter")
        expect(page.locator(".reviews > li")).to_have_count(left)


@pytest.mark.parametrize(("width", "colours"), [(1280, "light"), (320, "dark")])
def test_axe_finds_no_violation_and_nothing_overflows(page, serve, expect, type_into_row, width, colours):
    from axe_playwright_python.sync_playwright import Axe

    site = serve("auto")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=colours)

    def check(landmark):
        expect(page.locator(landmark).first).to_be_visible()
        expect(page.locator(".waiting, [aria-busy=true]")).to_have_count(0)
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") == width

    page.goto(site.at(user="ann", n=2, where='{"city": ["Paris"]}', cap='{"chain": 1}'))
    type_into_row(0, overall=4)
    if width < 1000:
        page.get_by_role("button", name="Steer and filter").click()
    check(".levels")
    page.goto(site.at(view="reviews", user="ann"))
    page.get_by_role("button", name="Remove").first.click()
    check(".news p")
    page.goto(site.at(view="item", user="ann", item="hotel-7"))
    page.get_by_text("The full account").click()
    page.get_by_role("combobox", name="Item", exact=True).fill("harbour")
    check("[role=listbox] li")
    for address, landmark in (({"view": "review", "item": "hotel-7"}, "form.review"), ({"user": "anm"}, ".unknown")):
        page.goto(site.at(**address))
        check(landmark)
    site.start(key="a-key-for-the-tests")
    check(".unlock")


def test_markup_in_the_data_stays_text(page, site, expect, show_user):
    item = {"item": MARKUP, "title": MARKUP, "attributes": {"city": MARKUP}}
    site.client.put("/items", json={"items": [item]}).raise_for_status()
    site.put(user=MARKUP, item=MARKUP, overall=5)
    page.goto(site.url)
    show_user(MARKUP)
    page.get_by_role("link", name="Reviews (1)").click()
    page.get_by_role("link", name="Open the review").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Review of {MARKUP} by {MARKUP}")
    expect(page.locator(".reasons")).to_be_visible()
    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.locator("#facts")).to_contain_text(f"city {MARKUP}")
    expect(page.locator(".summary")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)


def test_a_page_elsewhere_is_refused(page, site):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{elsewhere.server_port}")
        elsewhere.shutdown()
    page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).then(() => 0)", f"{site.url}/refit")
    assert 'method="POST",route="other",status="403"} 1' in site.client.get("/metrics").text
