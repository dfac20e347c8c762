"""The web page and the API's docs, in Chromium."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

import multicrit as mc

pytestmark = pytest.mark.system

MARKUP = "<img src=x onerror=alert(1)>"
KEY = "a-key-for-the-tests"


@pytest.fixture(scope="module")
def playwright():
    from playwright import sync_api

    sync_api.expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def expect(playwright):
    from playwright.sync_api import expect

    return expect


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH. On Debian: apt-get install chromium"
    with playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"]) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab in which no script may fail, raise an alert, or load anything from elsewhere."""
    page, faults = browser.new_page(reduced_motion="reduce"), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (dialog.type == "confirm" or faults.append(dialog), dialog.accept()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def serve(spawn, model_file, tmp_path):
    """A server on the sample, in which ann's best item and all that she has reviewed have markup for a title."""

    def served(name, *options, **variables):
        best = mc.load(model_file(name)).recommend("ann")["item"][0]
        items = [best, *mc.sample_ratings().to_polars().filter(user="ann")["item"]]
        pl.DataFrame({"item": items, "title": MARKUP}).write_csv(tmp_path / "items.csv")
        files = ["--items", tmp_path / "items.csv", "--store", tmp_path / "store.sqlite"]
        return spawn("serve", model_file(name), *files, *options, **variables)

    return served


def titles_for(server, **question):
    return [row["title"] or row["item"] for row in server.client.post("/recommend", json=question).json()["items"]]


def rate_first(page, overall):
    card = page.locator("#list > li").first
    card.locator("summary").click()
    card.get_by_label("overall").select_option(overall)
    card.get_by_role("button").click()


@pytest.mark.parametrize("name", ["auto", "rough"])
def test_a_whole_visit_by_keyboard(page, serve, expect, name):
    server = serve(name)
    titles, first, keys = page.locator("#list .title"), page.locator("#list > li").first, page.keyboard

    def tab_to(target):
        for _ in range(100):
            keys.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab does not get there")

    page.goto(server.url)
    expect(titles).to_have_text(titles_for(server))
    tab_to(page.get_by_label("User"))
    keys.type("ann")
    keys.press("Enter")
    plain = titles_for(server, user="ann")
    expect(titles).to_have_text(plain)
    expect(titles.first).to_have_text(MARKUP)
    expect(first.locator(".bar .name")).to_have_text(["service", "rooms", "value", "location"])
    expect(first.locator(".interval")).to_be_visible(visible=name == "auto")

    tab_to(page.get_by_role("slider", name="value"))
    keys.press("End")
    steered = titles_for(server, user="ann", weights={"value": 5})
    assert steered != plain
    expect(titles).to_have_text(steered)
    tab_to(page.get_by_role("button", name="Reset"))
    keys.press("Enter")
    expect(titles).to_have_text(plain)

    item = server.client.get("/recommend?user=ann").json()["items"][0]["item"]
    tab_to(first.locator("summary"))
    keys.press("Enter")
    why = server.client.get("/explain", params={"user": "ann", "item": item}).json()
    expect(first.locator(".reasons li")).to_have_text(why["reasons"])
    for digit in "21":
        keys.press("Tab")
        keys.press(digit)
    tab_to(first.get_by_role("button"))
    keys.press("Enter")
    expect(page.locator("#status")).to_contain_text(f"Rated {MARKUP}")
    expect(page.locator("#heading")).to_be_focused()
    expect(titles).to_have_text(titles_for(server, user="ann"))
    stored = {row["item"]: row for row in server.client.get("/ratings?user=ann").json()["ratings"]}
    assert (stored[item]["overall"], stored[item]["criteria"]["service"]) == (2, 1)
    expect(page.locator("#reviews li")).to_have_count(len(stored))
    assert page.locator("main img").count() == 0

    tab_to(page.locator("#reviews button").first)
    keys.press("Enter")
    expect(page.locator("#reviews li")).to_have_count(len(stored) - 1)


def test_a_newcomer_on_a_phone(page, serve, expect):
    server = serve("auto")
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{server.url}/#user=ann")
    titles = page.locator("#list .title")
    expect(titles.first).to_have_text(MARKUP)
    titles.first.click()
    expect(page.locator("#list table").first).to_contain_text("overall")
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.get_by_role("button", name="Start as a newcomer").click()
    expect(titles).to_have_text(before := titles_for(server))
    item = server.client.post("/recommend", json={}).json()["items"][0]["item"]
    rate_first(page, "5")
    expect(titles).to_have_text(titles_for(server, history=[{"item": item, "overall": 5}]))
    assert "multicrit_sequence 0" in server.client.get("/metrics").text
    page.get_by_role("button", name="Remove").click()
    expect(titles).to_have_text(before)
    page.go_back()
    expect(page.locator("#heading")).to_have_text("Best for ann")


def test_a_key_a_read_only_server_and_one_that_is_gone(page, serve, expect):
    server = serve("bias", "--read-only", MULTICRIT_API_KEY=KEY)
    page.goto(f"{server.url}/#user=ann")
    for key in ("wrong", KEY):
        expect(page.get_by_label("API key")).to_be_focused()
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_visible(visible=key != KEY)
    expect(page.locator("#list .title").first).to_have_text(MARKUP)
    rate_first(page, "3")
    expect(page.locator("#reviews button")).to_have_count(1)
    server.process.kill()
    server.process.wait()
    page.get_by_label("Rank by").select_option("rating")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_the_docs_work_and_a_page_elsewhere_is_refused(page, serve, expect):
    server = serve("rough")
    page.goto(f"{server.url}/docs")
    page.get_by_text("/healthz").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("alive")

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{elsewhere.server_port}")
        elsewhere.shutdown()
    page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).then(() => 0)", f"{server.url}/refit")
    assert 'method="POST",route="other",status="403"} 1' in server.client.get("/metrics").text
