import json

import numpy as np
import polars as pl
import pytest

import multicrit as mc

CRITERIA = ["service", "rooms", "value"]
SLOPES = np.array([0.5, 0.3, 0.2])
ITEMS = 40


def planted(seed, crowds=0.0, users=800):
    """Reviews and each item's true ratings. With `crowds`, the first items draw harsh users and the last kind ones."""
    random = np.random.default_rng(seed)
    quality, leniency = random.normal(10, 0.6, (ITEMS, 3)), random.normal(0, 0.7, users)
    leniency -= leniency.mean()
    appeal = crowds * leniency[:, None] * np.linspace(-1, 1, ITEMS) + random.normal(0, 0.7, ITEMS)
    rank = np.argsort(np.argsort(-appeal - random.gumbel(size=appeal.shape), axis=1), axis=1)
    user, item = np.nonzero(rank < random.integers(1, 8, (users, 1)))
    criteria = quality[item] + leniency[user, None] + random.normal(0, 0.7, (len(user), 3))
    overall = criteria @ SLOPES + random.normal(0, 0.3, len(user))
    criteria[random.random(len(user)) < 0.6, 2] = np.nan
    columns = {"user": user, "item": item, "overall": overall} | dict(zip(CRITERIA, criteria.T, strict=True))
    return pl.DataFrame(columns).fill_nan(None), quality


def fitted(reviews, **options):
    return mc.make_model("bias").fit(reviews, scale=(0, 20), **options)


@pytest.mark.parametrize("crowds", [0, 1.5])
def test_intervals_cover_planted_values_at_their_rate(crowds):
    covered = {"rating": [], "rivals": [], "lead": [], "gain": [], "importance": []}
    for seed in range(8):
        reviews, quality = planted(seed, crowds)
        model = fitted(reviews)
        for item in range(ITEMS):
            rivals = [(item + step) % ITEMS for step in (7, 14, 21)]
            for at, row in enumerate(model.scorecard(item, rivals).rows):
                if row["rating"] is not None and row["rivals_count"] == len(rivals):
                    own, theirs = quality[item, at], quality[rivals, at].mean()
                    truth = own, theirs, own - theirs, SLOPES[at] * max(theirs - own, 0), SLOPES[at]
                    for name, value in zip(covered, truth, strict=True):
                        prefix = "" if name == "rating" else f"{name}_"
                        if value:  # where there is nothing to gain, an interval from 0 nearly always covers
                            covered[name].append(row[f"{prefix}low"] <= value <= row[f"{prefix}high"])
    rates = {name: np.mean(hits) for name, hits in covered.items()}
    assert rates == pytest.approx(dict.fromkeys(rates, 0.95), abs=0.03)


def test_ratings_allow_for_a_harsh_crowd():
    reviews, quality = planted(0, crowds=2)
    model, raw = fitted(reviews), reviews.group_by("item").agg(pl.col("service").mean()).sort("item")["service"]
    adjusted = [model.scorecard(item, []).rows[0]["rating"] for item in range(ITEMS)]
    assert np.std(adjusted - quality[:, 0]) < 0.4 * np.std(raw.to_numpy() - quality[:, 0])


def test_a_scale_where_lower_is_better_gives_the_same_card_mirrored():
    reviews, _ = planted(0)
    mirrored = reviews.with_columns(-pl.col("overall", "service") + 20)
    usual, other = fitted(reviews), fitted(mirrored, lower_is_better=["overall", "service"])
    usual, other = (model.scorecard(0, range(1, 9)).rows[0] for model in (usual, other))
    assert (other["rating"], other["low"]) == pytest.approx((20 - usual["rating"], 20 - usual["high"]), abs=1e-4)
    assert (other["lead"], other["gain"]) == pytest.approx((usual["lead"], usual["gain"]), abs=1e-4)


@pytest.fixture(scope="module")
def hotels(sample):
    model = mc.make_model("bias").fit(sample, items=mc.sample_items())
    few = [{"user": f"guest-{guest}", "item": "few", "overall": 5, "service": 5} for guest in range(1, 5)]
    some = [row | {"user": f"guest-{guest}", "item": "some"} for guest, row in enumerate(few * 2, 1)]
    return model.update(few + some, items=[{"item": "unopened", "city": "Paris"}])


def test_rivals_by_similarity_attribute_filter_and_ids(hotels, sample):
    def rivals(given):
        return {rival["item"] for rival in hotels.scorecard("hotel-7", given).rivals}

    counts = sample.group_by("item").len()
    items = hotels.items().join(counts, on="item").filter(pl.col("len") >= 5)
    own, others = items.filter(item="hotel-7").row(0, named=True), items.filter(pl.col("item") != "hotel-7")
    assert rivals("City") == set(others.filter(city=own["city"])["item"])
    assert rivals({"price": {"max": 120}}) == set(others.filter(pl.col("price") <= 120)["item"])
    assert rivals(["hotel-1", "hotel-2", "hotel-7", "few"]) == {"hotel-1", "hotel-2"}
    assert rivals("hotel-1") == {"hotel-1"}
    assert len(rivals(None) & set(hotels.similar_items("hotel-7", 20)["item"])) == 10
    gaps = others.with_columns(gap=(pl.col("price") - own["price"]).abs())
    assert rivals("price") == set(gaps.sort("gap", "item")["item"][:10])
    with pytest.raises(mc.MulticritError, match=r"no item 'town'.*city, price, chain"):
        rivals("town")


def test_the_summary_says_what_the_table_shows(hotels, sample):
    worst = sample.group_by("item").agg(pl.col("overall").mean(), pl.len()).filter(pl.col("len") > 50).sort("overall")
    card = hotels.scorecard(worst["item"][0], "city")
    best = card.criteria.sort("gain").row(-1, named=True)
    assert f"The most to gain is on {best['criterion']}" in str(card)
    assert f"better by {best['gain']:.2f}" in str(card)
    assert "association" in str(card)
    assert card.criteria["count"].to_list() == [sample.filter(item=card.item)[name].count() for name in hotels.criteria]


@pytest.mark.parametrize(
    ("item", "words"),
    [("few", "Too few reviews"), ("unopened", "Too few reviews"), ("some", "rate rooms, value and location")],
)
def test_too_few_reviews_are_said_and_not_scored(hotels, item, words):
    card = hotels.scorecard(item, ["hotel-1"])
    assert words in str(card)
    assert card.enough == (item == "some")
    assert card.criteria["rating", "gain"][1:].null_count().row(0) == (3, 3)
    json.dumps(card.to_dict(), allow_nan=False)


def test_the_plot_names_each_criterion(hotels, tmp_path):
    hotels.scorecard("hotel-7", "city").plot(tmp_path / "card.svg")
    assert all(name in (tmp_path / "card.svg").read_text() for name in hotels.criteria)
    with pytest.raises(mc.MulticritError, match="nothing to plot"):
        hotels.scorecard("few").plot(tmp_path / "none.png")


def test_the_command(hotels, cli, tmp_path):
    hotels.save(path := tmp_path / "hotels.mcr")
    ask = "scorecard", path, "--item", "hotel-7"
    for options, rivals in [
        (("--rivals", "city"), "city"),
        (("--rivals", "hotel-1,hotel-2"), ["hotel-1", "hotel-2"]),
        (("--where", "price<=120"), {"price": {"max": 120}}),
    ]:
        assert json.loads(cli(*ask, *options, "--format", "json").out) == hotels.scorecard("hotel-7", rivals).to_dict()
    run = cli(*ask, "--plot", tmp_path / "card.png")
    assert pl.read_csv(run.out.encode())["criterion"].to_list() == list(hotels.criteria)
    assert "Overall it is rated" in run.err
    assert (tmp_path / "card.png").read_bytes().startswith(b"\x89PNG")
    assert "End its name" in cli(*ask, "--plot", tmp_path / "card.doc").err
