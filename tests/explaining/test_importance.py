import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import multicrit as mc
from multicrit.algorithms.incomplete_regression import IncompleteRegression

WEIGHTS = np.array([0.4, 0.1, 0.3, 0.2])
CRITERIA = ["service", "staff", "spa", "value"]


def planted(seed, reviews, weights=WEIGHTS, blank=0.9):
    """Whole stars. Service and staff correlate at 0.8, and spa is mostly blank. Weights may be by item."""
    random = np.random.default_rng(seed)
    user, item = np.divmod(random.choice(reviews * 6, reviews, replace=False), 60)
    covariance = 0.3 + 0.7 * np.eye(4)
    covariance[0, 1] = covariance[1, 0] = 0.88  # rounding takes it down
    criteria = random.multivariate_normal([3.3] * 4, covariance, reviews).round().clip(1, 5)
    overall = (criteria * np.broadcast_to(weights, (60, 4))[item]).sum(axis=1) + random.normal(0, 0.35, reviews)
    criteria[random.random(reviews) < blank, 2] = np.nan
    columns = {"user": user, "item": item, "overall": overall.round().clip(1, 5)}
    return pl.DataFrame(columns | dict(zip(CRITERIA, criteria.T, strict=True))).fill_nan(None)


def fitted(reviews, **options):
    return mc.make_model("bias").fit(reviews, criteria=CRITERIA, **options)


def covers(found, weights):
    return (found["low"].to_numpy() <= weights) & (weights <= found["high"].to_numpy())


@pytest.mark.parametrize("seed", range(10))
def test_planted_weights_come_back_under_blanks_and_correlation(seed):
    reviews = planted(seed, 10_000)
    assert reviews.select(pl.corr("service", "staff")).item() == pytest.approx(0.8, abs=0.02)
    found = fitted(reviews).importance()
    assert found.columns == ["criterion", "weight", "low", "high", "count"]
    assert found["weight"].to_numpy() == pytest.approx(WEIGHTS, abs=0.05)
    assert found["count"].to_list() == [reviews[name].count() for name in CRITERIA]


def test_intervals_of_the_whole_data_cover_at_their_rate():
    covered = np.mean([covers(fitted(planted(seed, 2000)).importance(), WEIGHTS) for seed in range(200)], axis=0)
    assert covered.min() > 0.9
    assert covered.mean() == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("side", ["item", "user"])
def test_intervals_of_an_item_or_a_user_cover_at_their_rate(side):
    covered, errors = [], []
    for seed in range(6):
        weights = np.random.default_rng(seed).dirichlet(20 * WEIGHTS, 60)
        reviews = planted(seed, 5000, weights)
        model = fitted(reviews if side == "item" else reviews.rename({"user": "item", "item": "user"}))
        for one in range(60):
            found = model.importance(**{side: one})
            covered.append(covers(found, weights[one]))
            errors.append([found["weight"].to_numpy() - weights[one], WEIGHTS - weights[one]])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)
    own, whole = np.square(errors).mean(axis=(0, 2))
    assert own < 0.7 * whole


def test_a_rarely_rated_criterion_does_not_come_first_by_chance():
    weights = [0.45, 0.15, 0.05, 0.35]
    model = fitted(planted(0, 5100, weights))  # an item has about 85 reviews, and 8 of them rate the spa
    assert all(model.importance(item=item)["weight"].arg_max() != 2 for item in range(60))
    firsts = [fitted(planted(seed, 400, weights, 0.98)).importance()["weight"].arg_max() for seed in range(40)]
    assert firsts.count(2) <= 1


def test_twin_criteria_share_their_credit():
    reviews = planted(0, 3000, [0.5, 0, 0.3, 0.2]).with_columns(staff="service")
    found = fitted(reviews).importance()
    assert found["weight"].to_numpy() == pytest.approx([0.25, 0.25, 0.3, 0.2], abs=0.05)


@pytest.mark.parametrize("name", ["auto", "rough", "total-reg"])
def test_a_criterion_that_nobody_rates_gets_nothing_until_somebody_does(name):
    reviews = planted(0, 1500, blank=0)
    unrated = reviews.with_columns(spa=pl.lit(None, pl.Float64))
    model = mc.make_model(name).fit(unrated, criteria=CRITERIA, scale=(1, 5))
    for of in ({}, {"user": 3}, {"item": 3}):
        found = model.importance(**of)
        assert (found["weight"][2], found["count"][2], found["weight"].sum()) == (0, 0, pytest.approx(1))
    model.update(reviews)
    assert_frame_equal(model.importance(item=3, source="reviews"), fitted(reviews).importance(item=3))


def test_weights_do_not_depend_on_a_scale_or_its_direction():
    reviews = planted(0, 2000)
    changed = reviews.with_columns(service=(pl.col("service") - 1) * 25 + 1, value=6 - pl.col("value"))
    assert_frame_equal(
        fitted(changed, lower_is_better=["value"], scale={"service": (1, 101)}).importance(),
        fitted(reviews).importance(),
    )


def test_reviews_that_cannot_tell_give_even_weights_and_the_widest_interval():
    found = fitted(planted(0, 200).with_columns(overall=4)).importance()
    assert found["weight", "low", "high"].unique().rows() == [(0.25, 0, 1)]


def test_a_method_that_states_weights_reports_them_unless_asked_to_measure():
    reviews = planted(0, 1500, blank=0)
    rough = mc.RoughMCCF().fit(reviews)
    own = rough.importance(item=3)  # every review of an item gets the same weights
    assert np.ptp(own["low", "weight", "high"].to_numpy(), axis=1) == pytest.approx(0, abs=1e-6)
    assert_frame_equal(rough.importance(item=3), rough.importance(item=3, source="model"))
    assert_frame_equal(rough.importance(source="reviews"), fitted(reviews).importance())
    with pytest.raises(mc.MulticritError, match="no weights of its own"):
        fitted(reviews).importance(source="model")


def test_the_covariance_is_the_one_that_a_general_optimiser_finds():
    random = np.random.default_rng(0)
    rows = random.multivariate_normal([0, 0, 0], [[1, 0.7, 0.5], [0.7, 1, 0.4], [0.5, 0.4, 1]], 200)
    rows[rows[:, 1] > 0.3, 2] = np.nan  # not at random
    blank = np.isnan(rows[:, 2])

    def unpacked(numbers):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = numbers[3:]
        return numbers[:3], root @ root.T

    def loss(numbers):
        mean, covariance = unpacked(numbers)
        whole, part = multivariate_normal(mean, covariance), multivariate_normal(mean[:2], covariance[:2, :2])
        prior = np.sqrt(3) * np.r_[np.eye(3), -np.eye(3)]  # a third of these stands for two rows of unrelated columns
        return -whole.logpdf(rows[~blank]).sum() - part.logpdf(rows[blank, :2]).sum() - whole.logpdf(prior).sum() / 3

    mean, covariance = unpacked(minimize(loss, [0, 0, 0, 1, 0, 1, 0, 0, 1]).x)
    found = IncompleteRegression.fit(rows)
    assert found.mean == pytest.approx(mean, abs=0.01)
    assert found.covariance == pytest.approx(covariance, abs=0.01)
