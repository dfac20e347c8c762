"""Thousands of explanations, each claim checked against the raw reviews by code that shares nothing with them."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from functools import cache

import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.models.registry import MODELS

NAMES = [*MODELS, "factors+regression", "neighbours+anfis"]
PRAISE = {"liked_item", "attribute", "strength", "popular_lately"}
BADLY_WORDED = re.compile(r"(?<![\d.,])1 (\w+ )?(reviews|ratings|items|others|raters)|[-−]0\.0+\b|\bnan\b|None|\w_\w")


def near(value):
    return None if value is None else pytest.approx(value, abs=1e-4)


def assert_numbers(sentence, expected):
    """The sentence has these numbers, in order and rightly rounded, and no other but in names, dates and the scale."""
    bare = re.sub(r"“.*?”|item \d+|\d+ [A-Z][a-z]+ \d{4}|out of \d+|\(\d+ is best\)", "", sentence)
    shown = [text.replace(",", "") for text in re.findall(r"-?\d+(?:,\d{3})*(?:\.\d+)?", bare)]
    assert len(shown) == len(expected), sentence
    for text, value in zip(shown, expected, strict=True):
        assert abs(float(text) - value) <= 0.5 * 10 ** -len(text.partition(".")[2]) + 1e-4, sentence


class Audit:
    """Each method named after a kind checks one fact, and returns the numbers due to the customer and the analyst."""

    def __init__(self, model, reviews, items, like, lower_is_better=()):
        self.model, self.like, self.lower_is_better = model, like, lower_is_better
        self.reviews = reviews.cast({"user": pl.String, "item": pl.String}).with_columns(
            pl.col("overall", *model.criteria).cast(pl.Float64)
        )
        self.items = {} if items is None else {str(row["item"]): row for row in items.iter_rows(named=True)}
        self.site = self.reviews.select("overall", *model.criteria).mean().row(0, named=True)
        self.likes = pl.col("overall") <= like if "overall" in lower_is_better else pl.col("overall") >= like
        self.of = cache(lambda side, wanted: self.reviews.filter(pl.col(side) == wanted))
        self.kinds = Counter()
        # What the model adds for a visitor to the item of every review, of which explanations take a sample.
        mean, ratings = self.site["overall"], pl.col("overall")
        items = self.reviews.group_by("item").agg(pl.len(), term=(ratings - mean).sum() / (ratings.count() + 5))
        visitor = model.predict(items.select("item", user=pl.lit("nobody")))["overall"]
        self.newcomer = next(one for one in model.explain("nobody", "").breakdown if one["term"] == "newcomer")[
            "amount"
        ]
        exact = np.average(visitor - mean - items["term"], weights=items["len"])
        assert self.newcomer == pytest.approx(exact, abs=0.1 * self.reviews["overall"].std())

    def better(self, value, other, column="overall"):
        return value < other if column in self.lower_is_better else value > other

    def check(self, user, item, history=None, **request):
        self.why = why = self.model.explain(user, item, history=history, **request)
        self.request, self.mine, self.its = request, self.of("user", user), self.of("item", item)
        if history is not None:
            self.mine = pl.concat([self.mine, history], how="diagonal_relaxed").unique("item", keep="last")
        json.dumps(why.to_dict(), allow_nan=False)
        assert not BADLY_WORDED.search(re.sub("“.*?”", "", str(why))), str(why)
        for fact in why.facts:
            self.kinds[fact.kind] += 1
            numbers = getattr(self, fact.kind)(fact, **fact.values)
            for sentence, expected in zip((fact.customer, fact.analyst), numbers or (), strict=False):
                if sentence:
                    assert_numbers(
                        sentence.replace(f" {fact.values.get('value')}", "", fact.kind == "attribute"), expected
                    )
        told = {fact.kind for fact in why.facts if fact.customer in why.customer}
        assert 1 <= len(why.customer) <= 3
        assert not ("poor_match" in told and told & PRAISE)
        self.check_criteria()
        self.check_breakdown(user, item, history)
        return why

    def check_criteria(self):
        for row in self.why.criteria.iter_rows(named=True):
            name, own = row["criterion"], self.mine[row["criterion"]].mean()
            assert row["support"] == self.its[name].count()
            assert (row["usual"], row["usual_of"]) == (
                (near(self.site[name]), "site") if own is None else (near(own), "user")
            )

    def check_breakdown(self, user, item, history):
        why, mean, ratings = self.why, self.site["overall"], self.its["overall"].drop_nulls()
        amount = {term["term"]: term["amount"] for term in why.breakdown}
        visitor, theirs = self.model.predict(pl.DataFrame({"user": ["nobody", user], "item": item}))["overall"]
        assert why.average == near(mean)
        assert amount["item"] == near((ratings - mean).sum() / (len(ratings) + 5))
        assert mean + amount["item"] + amount["item_context"] + self.newcomer == near(visitor)
        assert amount["newcomer"] == near(self.newcomer * self.mine.is_empty())
        assert mean + sum(amount.values()) == near(theirs if history is None else why.overall)
        lead = (self.mine["overall"].mean() or mean) - mean
        assert min(lead, 0) - 1e-6 <= amount["user"] <= max(lead, 0) + 1e-6
        if self.mine.is_empty():
            assert amount["user"] == amount["taste"] == 0
        shown = re.search(r"adds up\n(.*?)(\n\n|$)", str(why), re.DOTALL)[1].split("\n")
        *terms, total = (float(line.split()[-1]) for line in shown)
        assert sum(terms) == near(total)

    def cited(self, sentence, item, title, rating):
        assert title == (self.items.get(item, {}).get("title") or item)
        assert title in sentence
        assert self.mine.filter(self.likes, item=item)["overall"].to_list() == [near(rating)]

    def seen(self, fact, rating):
        assert rating == near(self.mine.filter(item=self.why.item)["overall"].item())
        return [rating], [rating]

    def poor_match(self, fact, expected, average):
        assert (expected, average) == (self.why.overall, near(self.site["overall"]))
        assert self.better(average, expected)
        assert self.better(self.like, expected)
        assert abs(self.like - expected) > self.model.fitted.schema.scales[0].step / 2
        return [expected], [expected, average]

    def good_match(self, fact, expected):
        assert expected == self.why.overall
        assert not self.better(self.like, expected)
        return [expected], [expected]

    def ratings_of(self, fact, criterion, count, mean, average):
        assert (count, mean, average) == (
            self.its[criterion].count(),
            near(self.its[criterion].mean()),
            near(self.site[criterion]),
        )
        for sentence in (fact.customer, fact.analyst) if count else ():
            assert ("worse" if self.better(mean, average, criterion) else "better") not in sentence
        return [count, mean, average] if count else []

    def weight(self, fact, **values):
        assert self.request["weights"][values["criterion"]] > 1
        numbers = self.ratings_of(fact, **values)
        return numbers[1:2], numbers

    def strength(self, fact, **values):
        assert self.better(values["mean"], values["average"], values["criterion"]) == (fact.kind == "strength")
        numbers = self.ratings_of(fact, **values)
        return numbers[1:], numbers

    weakness = strength

    def minimum(self, fact, limits, expected, met):
        predicted = {"overall": self.why.overall, **dict(self.why.criteria["criterion", "value"].rows())}
        missed = {
            name: limit for name, limit in self.request["minimum"].items() if self.better(limit, predicted[name], name)
        }
        assert (limits, met) == (missed or self.request["minimum"], not missed)
        assert expected == {name: predicted[name] for name in limits}
        assert all(("meet" if met else "miss") in sentence for sentence in (fact.customer, fact.analyst))
        return list(limits.values()), [*limits.values(), *expected.values()]

    def has(self, item, attribute, value):
        held = self.items.get(item, {}).get(attribute)
        return value in held if isinstance(held, list) else held == value

    def where(self, fact, attributes, met):
        item, where = self.why.item, self.request["where"]
        assert attributes == {name: self.items.get(item, {}).get(name) for name in where}
        assert met == all(self.has(item, name, value) for name, value in where.items())
        assert ("does not" in fact.customer) == ("does not" in fact.analyst) != met

    def liked_item(self, fact, item, title, rating, tried, liked):
        self.cited(fact.customer, item, title, rating)
        theirs = self.its.drop_nulls("overall").join(self.of("item", item).filter(self.likes), on="user", how="semi")
        assert self.why.user not in theirs["user"]
        assert (tried, liked) == (len(theirs), len(theirs.filter(self.likes)))
        assert liked > tried / 2
        return [rating, liked], [rating, tried, liked]

    def attribute(self, fact, attribute, is_tag, value, rated, liked, item, title, rating):
        self.cited(fact.customer, item, title, rating)
        assert all(self.has(one, attribute, value) for one in (item, self.why.item))
        alike = self.mine.filter([self.has(one, attribute, value) for one in self.mine["item"]]).drop_nulls("overall")
        assert (rated, liked) == (len(alike), len(alike.filter(self.likes)))
        assert liked > rated / 2
        assert value in fact.customer
        return [rating if liked == 1 else liked - 1], [rated, liked, rating]

    def lately(self, fact, since):
        start = datetime.fromisoformat(since).replace(tzinfo=UTC)
        assert f"{start.day} {start:%B %Y}" in fact.customer
        return pl.col("time") >= start

    def popular_lately(self, fact, since, recent, dated, site_share):
        lately = self.lately(fact, since)
        assert (recent, dated) == (len(self.its.filter(lately)), self.its["time"].count())
        in_its_time = self.reviews.filter(pl.col("time").dt.date() >= self.its["time"].min().date())
        assert site_share == near(in_its_time.select(lately.mean()).item())
        assert recent / dated >= 2 * site_share
        return [recent], [recent, dated, 100 * site_share]

    def rating_trend(self, fact, since, recent, mean, earlier, mean_before):
        after, before = (self.its.filter(self.lately(fact, since) == side)["overall"] for side in (True, False))
        assert (recent, mean, earlier, mean_before) == (
            after.count(),
            near(after.mean()),
            before.count(),
            near(before.mean()),
        )
        assert ("improved" if self.better(mean, mean_before) else "slipped") in fact.customer
        return [mean, mean_before], [recent, mean, earlier, mean_before]

    def item_reviews(self, fact, reviews, count, mean):
        assert (reviews, count, mean) == (len(self.its), self.its["overall"].count(), near(self.its["overall"].mean()))
        numbers = [count, mean] if count > 1 else [mean] * count
        return numbers, numbers

    def user_reviews(self, fact, reviews, count, mean):
        assert (reviews, count, mean) == (
            len(self.mine),
            self.mine["overall"].count(),
            near(self.mine["overall"].mean()),
        )
        return None, [count, mean] if count > 1 else [mean] if count else [reviews] * bool(reviews)

    def criterion(self, fact, criterion, value, usual, usual_of, count):
        own = self.mine[criterion]
        assert value == self.why.criteria.filter(criterion=criterion)["value"].item()
        assert (count, usual) == (own.count(), near(own.mean() if count else self.site[criterion]))
        side = "better" if self.better(value, usual, criterion) else "worse"
        assert f"{side} than {'this user' if count else 'the site'}'s mean" in fact.analyst
        assert criterion in self.why.details["lifting" if side == "better" else "lowering"]
        return None, [value, usual, count] if count else [value, usual]

    def pick(self, fact, items):
        for one in items:
            self.cited(fact.analyst, **one)
        return None, [one["rating"] for one in items]

    def fallback(self, fact):
        assert self.why.basis == "fallback"

    def method(self, fact, sentence):
        """A part's own sentence is checked by that part's tests."""
        assert fact.customer is None

    def draw(self, users, requests):
        """For some users, a newcomer and a visitor with a history: listed items, a seen one, any, and a new one."""
        random = np.random.default_rng(0)
        drawn = self.reviews[random.choice(len(self.reviews), users)]
        history = drawn.head(8).select("item", "overall", *self.model.criteria).unique("item", maintain_order=True)
        people = [*((user, None) for user in drawn["user"]), ("nobody", None), ("visitor", history)]
        people.append((drawn["user"][0], history.reverse().with_columns(history["item"])))
        for at, (user, given) in enumerate(people):
            request = requests[at % len(requests)]
            listed = self.model.recommend(user, 3, history=given, reasons=True, **request)
            for item, sentences in listed["item", "reasons"].rows():
                assert sentences == " ".join(self.check(user, str(item), given, **request).customer)
            others = drawn["item"][at % users], random.choice(drawn["item"]), "nothing"
            for item in others[: 3 if at % 10 == 0 or given is not None or user == "nobody" else 2]:
                self.check(user, str(item), given, **request)


@pytest.fixture(scope="module")
def site():
    """Dated reviews with blanks, a criterion where lower is better, and a catalogue with tags."""
    criteria = ["seat_legroom_rating", "cabinNoise", "value"]
    ratings = mc.synthetic_ratings(3000, 400, 60, criteria, blanks=0.3, one_review=0.3, attributes=True, times=True)
    row, number = pl.int_range(pl.len()), pl.col("item").cast(pl.Int64)
    reviews = ratings.to_polars().with_columns(
        cabinNoise=6 - pl.col("cabinNoise"),
        overall=pl.when((row % 50 > 0) | pl.col("value").is_null()).then("overall"),
        time=pl.when(row % 20 > 0).then("time"),
    )
    items = ratings.catalogue.frame.with_columns(
        title=pl.when(number % 5 > 0).then(pl.format("Hotel {}", number)),
        amenities=pl.concat_list(
            (number % 3).replace_strict({0: "pool", 1: "spa", 2: "gym"}),
            (number % 2).replace_strict({0: "bar", 1: "garden"}),
        ),
    )
    where = {"city": items["city"].mode().sort()[0], "amenities": "bar"}
    steered = {"weights": {"cabinNoise": 3, "value": 2}}, {"minimum": {"cabinNoise": 3, "overall": 3.2}}
    return reviews, items, [{}, *steered, {"where": where}]


@pytest.mark.parametrize("name", NAMES)
def test_every_claim_of_every_model_is_true(name, site):
    reviews, items, requests = site
    model = mc.make_model(name).fit(reviews, items=items, lower_is_better=["cabinNoise"])
    audit = Audit(model, reviews, items, 4, ["cabinNoise"])
    audit.draw(20, requests)
    assert set(audit.kinds) >= PRAISE | {"seen", "weight", "minimum", "where", "weakness", "criterion", "poor_match"}


def test_claims_are_true_where_a_lower_overall_is_better_and_after_updates(site):
    reviews, items, _ = site
    reviews = reviews.with_columns(overall=6 - pl.col("overall"))
    model = mc.Auto(like=1).fit(reviews[:2000], items=items, lower_is_better=["overall", "cabinNoise"])
    model.explain(0, 0)
    dated = reviews[2000:].drop_nulls("time")
    model.update(dated, delete=reviews[:100]).forget(reviews["user"][500])
    left = pl.concat([reviews[100:2000], dated]).filter(pl.col("user") != reviews["user"][500])
    audit = Audit(model, left, items, 1, ["overall", "cabinNoise"])
    audit.draw(30, [{}, {"minimum": {"overall": 2.5}}])
    assert set(audit.kinds) >= {"liked_item", "attribute", "poor_match", "minimum"}


@pytest.mark.parametrize(
    ("path", "like", "requests", "kinds"),
    [
        (
            "catalogue/hotels.csv.gz",
            4,
            [{"where": {"city": "Paris Ile de France"}}, {"weights": {"business": 2}}],
            {"rating_trend", "popular_lately"},
        ),
        ("catalogue/ratebeer.csv", 15, [{"minimum": {"taste": 7}}], {"attribute", "strength"}),
        ("catalogue/movies.csv.gz", 4, [{"where": {"genres": "Comedy"}}], {"attribute"}),
        ("no-copies/tripadvisor.csv", 4, [{"weights": {"checkin": 2}}], {"strength", "weakness"}),
    ],
    ids=["hotels", "ratebeer", "movies", "tripadvisor"],
)
def test_every_claim_on_real_reviews_is_true(path, like, requests, kinds, data_dir):
    reviews = mc.read_ratings(data_dir / path).to_polars()
    listing = data_dir / re.sub(r"\.csv.*", "-items.csv", path)
    items = mc.read_items(listing).frame if listing.exists() else None
    audit = Audit(mc.Auto().fit(reviews, items=items), reviews, items, like)
    audit.draw(50, [{}, *requests])
    assert set(audit.kinds) >= kinds | {"liked_item"}
