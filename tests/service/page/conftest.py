"""Chromium, and a server that a test can stop, hang and start again at one address."""

import shutil
import threading
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import httpx
import pytest

import multicrit as mc
from multicrit.service.guards import Access
from multicrit.service.live import LiveModel
from multicrit.service.server import listen, make_server
from multicrit.service.store import Store


@pytest.fixture(scope="module")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def new_tab(browser):
    """Open a tab in which no script may fail, raise an alert, or load anything from elsewhere."""
    faults = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.on("weberror", lambda failed: faults.append(failed.error))
        context.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("request", lambda one: one.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(one.url))
        yield context.new_page
    assert not faults


@pytest.fixture
def page(new_tab):
    return new_tab()


class Site:
    def __init__(self, model_file, key=None, read_only=False):
        self._file, self._read_only, self._port = model_file, read_only, 0
        self._running = ExitStack()
        self.start(key)

    def start(self, key=None):
        self.stop()
        listener = self._running.enter_context(listen("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        model, store = mc.load(self._file), None
        if not self._read_only:
            store = self._running.enter_context(closing(Store(f"{self._file}.sqlite", model.fitted.schema)))
        server = make_server(LiveModel(model, store), Access(key=key))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        self.client = self._running.enter_context(client)
        self.client.get("/readyz").raise_for_status()

    def stop(self):
        self._running.close()

    def hang(self):
        """Take connections, and answer none."""
        self.stop()
        self._running.enter_context(listen("127.0.0.1", self._port))

    def at(self, **address):
        return f"{self.url}/#{urlencode(address)}"

    def listed(self, **question):
        return self.client.post("/recommend", json=question).raise_for_status().json()["items"]

    def titles(self, **question):
        return [row["title"] for row in self.listed(**question)]

    def reviews(self, user):
        """By item, the newest first."""
        rows = self.client.get("/ratings", params={"user": user, "n": 1000}).raise_for_status().json()["ratings"]
        return {row["item"]: row for row in rows}

    def put(self, **review):
        self.client.put("/ratings", json={"ratings": [review]}).raise_for_status()

    @property
    def writes(self):
        return self.client.get("/model").json()["sequence"]


@pytest.fixture(scope="session")
def on_sample():
    """A model, by name, that is fitted on the sample with its dates and its catalogue."""
    fitted = {}

    def model(name):
        if name not in fitted:
            fitted[name] = mc.make_model(name).fit(mc.sample_ratings(), items=mc.sample_items())
        return fitted[name]

    return model


@pytest.fixture
def serve(on_sample, tmp_path):
    with ExitStack() as stack:

        def served(model="bias", **options):
            (on_sample(model) if isinstance(model, str) else model).save(tmp_path / "model.mcr")
            site = Site(tmp_path / "model.mcr", **options)
            stack.callback(site.stop)
            return site

        yield served


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def show_user(page):
    def show(user):
        page.get_by_role("combobox", name="User").fill(user)
        page.keyboard.press("Enter")

    return show


@pytest.fixture
def type_into_row(page):
    """Open a row of the list and choose ratings in it. Returns its form."""

    def typed(at, **ratings):
        row = page.locator(".list > li").nth(at)
        row.get_by_role("button", name="Explain or rate").click()
        for column, value in ratings.items():
            row.get_by_role("combobox", name=column).select_option(str(value))
        return page.locator("form.review")

    return typed
