"""Whatever happens in whatever order, the service ends where a plain model of the rule of times does."""

import itertools
import math
import os
import random
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import polars as pl
import pytest
from fastapi.testclient import TestClient

import multicrit as mc
from multicrit.service.app import make_app
from multicrit.service.guards import Access
from multicrit.service.live import LiveModel
from multicrit.service.source import WatchedSource
from multicrit.service.store import Store

USERS, ITEMS, YEARS = ["user-ann", "user-bob", "user-cy"], ["inn", "lodge"], [2020, 2021, 2022, 2023]


class Rule:
    """Of equal times a write beats the export, and the last write beats the others."""

    def __init__(self):
        self.export, self.writes, self.erasures, self._now = {}, [], [], itertools.count(3000)

    def write(self, user, item, overall, year):
        self.writes.append((year or next(self._now), len(self.writes), user, item, overall))

    def erase(self, user, year):
        self.erasures.append((user, year or next(self._now)))

    def reviews(self):
        exported = [(year or -math.inf, -1, *pair, overall) for pair, (overall, year) in self.export.items()]
        latest = {(user, item): (time, overall) for time, _, user, item, overall in sorted(exported + self.writes)}
        return {
            (user, item): overall
            for (user, item), (time, overall) in latest.items()
            if overall and not any(user == erased and time <= when for erased, when in self.erasures)
        }


def stamp(year):
    return year and datetime(year, 1, 1, tzinfo=UTC).isoformat()


class Site:
    def __init__(self, cli, folder, location, wait_until, seed):
        self.cli, self.folder, self.location, self.wait_until = cli, folder, location, wait_until
        self.draw, self.rule, self.model, self.running = random.Random(seed), Rule(), folder / "m.mcr", ExitStack()
        self.rule.export["anchor", "inn"] = 3, 2019
        self.client = None
        self.nightly_fit()
        self.restart()

    def run(self, *arguments):
        run = self.cli(*arguments, "--store", self.location)
        assert run.status == 0, run.err

    def change_file(self, *arguments):
        swaps = self.client and self.client.live.refits["done"]
        self.run(*arguments)
        if self.client:
            self.wait_until(lambda: self.client.live.refits["done"] > swaps or self.client.live.refits["failed"])

    def any_review(self):
        return *map(self.draw.choice, (USERS, ITEMS)), self.draw.randint(1, 5), self.draw.choice([*YEARS, None])

    def rows(self, reviews):
        rows = [(user, item, overall, stamp(year)) for user, item, overall, year in reviews]
        types = {"user": pl.String, "item": pl.String, "overall": pl.Int8, "time": pl.String}
        pl.DataFrame(rows, types, orient="row").write_csv(path := self.folder / "rows.csv")
        return path

    def nightly_fit(self):
        """A site's own copy of a review only gets newer. One that nothing was written to may also just go."""
        export, written = self.rule.export, {write[2:4] for write in self.rule.writes}
        for user, item, overall, year in (self.any_review() for _ in range(3)):
            if overall == 1 and (user, item) not in written:
                export.pop((user, item), None)
            elif (year or 0) >= (export.get((user, item), (0, 0))[1] or 0):
                export[user, item] = overall, year
        rows = self.rows([(*pair, *review) for pair, review in export.items()])
        self.change_file("fit", rows, "-o", self.model, "--model", "bias", "--scale", "1-5")

    def fit_again(self):
        self.change_file("fit", self.model, "-o", self.model)

    def update(self):
        self.rule.write(*(review := self.any_review()))
        self.change_file("update", self.model, self.rows([review]))

    def update_delete(self):
        user, item, _, year = review = self.any_review()
        self.rule.write(user, item, None, year)
        self.change_file("update", self.model, "--delete", self.rows([review]))

    def forget(self):
        user, *_, year = self.any_review()
        if year or any(user == owner for owner, _ in self.rule.reviews()):  # or else an unknown id is refused
            self.rule.erase(user, year)
            self.change_file("forget", self.model, "--user", user, *(["--time", stamp(year)] if year else []))
            if not year:
                assert user.encode() not in b"".join(file.read_bytes() for file in self.folder.glob("*.[ms][cq]*"))

    def put(self):
        self.rule.write(*(review := self.any_review()))
        row = dict(zip(("user", "item", "overall", "time"), (*review[:3], stamp(review[3])), strict=True))
        self.client.put("/ratings", json={"ratings": [row]}).raise_for_status()

    def delete(self):
        user, item, _, year = self.any_review()
        self.rule.write(user, item, None, year)
        self.send_delete("/ratings", user=user, item=item, time=stamp(year))

    def erase(self):
        user, *_, year = self.any_review()
        self.rule.erase(user, year)
        self.send_delete("/users", user=user, time=stamp(year))

    def send_delete(self, path, **query):
        self.client.delete(path, params={name: one for name, one in query.items() if one}).raise_for_status()

    def refit(self):
        self.client.post("/refit").raise_for_status()
        self.wait_until(lambda: not self.client.live.refitting)

    def restart(self):
        self.running.close()
        model = (source := WatchedSource([self.model], lambda: mc.load(self.model))).open()
        store = self.running.enter_context(closing(Store(self.location, model.fitted.schema)))
        live = LiveModel(model, store, source=source)
        self.client = self.running.enter_context(TestClient(make_app(live, Access()), "http://localhost"))
        self.client.live = live

    def backup(self):
        self.run("backup", self.model, "-o", self.folder / "backup")
        assert self.cli("export", self.folder / "backup" / "m.mcr", "-o", path := self.folder / "all.csv").status == 0
        assert {(user, item): overall for user, item, overall, _ in pl.read_csv(path).rows()} == self.rule.reviews()

    def served(self):
        pages = {user: self.client.get("/ratings", params={"user": user}).json() for user in ["anchor", *USERS]}
        return {(user, row["item"]): row["overall"] for user, page in pages.items() for row in page["ratings"]}


STEPS = [
    *("nightly_fit", "fit_again", "update", "update", "update_delete", "forget"),
    *("put", "put", "put", "delete", "erase", "refit", "restart", "backup"),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MULTICRIT_TEST_SEEDS", 6))))
def test_any_order_ends_where_the_rule_does(cli, tmp_path, location, wait_until, monkeypatch, seed):
    monkeypatch.setattr("multicrit.service.live._POLL_SECONDS", 0.02)
    site, steps = Site(cli, tmp_path, location, wait_until, seed), []
    with site.running:
        for step in [*site.draw.choices(STEPS, k=40), "backup", "restart"]:
            steps.append(step)
            getattr(site, step)()
            assert site.served() == site.rule.reviews(), steps
            assert not site.client.live.refits["failed"]
