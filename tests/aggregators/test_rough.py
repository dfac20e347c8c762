import itertools

import numpy as np
import polars as pl
import pytest
from scipy.optimize import nnls

import multicrit as mc
from multicrit.algorithms.dominance import pair_sums, solve_weights


def weights_of(model, **side):
    return model.importance(**side)["weight"].to_numpy()


@pytest.fixture(scope="module")
def example(data_dir):
    return pl.read_csv(data_dir / "known-answers" / "rough-example.csv")


@pytest.mark.parametrize(
    ("item", "literals"), [("i1", [0, 0, 1, 1]), ("i2", [1, 0, 0, 0]), ("i6", [2, 2, 2, 1]), ("i7", [1, 1, 2, 1])]
)
def test_weights_of_the_papers_example(example, item, literals):
    model = mc.RoughMCCF().fit(example, overall="none")
    assert weights_of(model, item=item) == pytest.approx(np.divide(literals, sum(literals)))


def three_reviews(**changed):
    columns = {"overall": [1, 3, 5], "a": [1, 2, 5], "b": [1, 1, 5], "c": [1, 1, 5]} | changed
    return pl.DataFrame({"user": ["x", "y", "z"], "item": "i", **columns})


def test_one_rater_or_all_alike_gives_equal_weights():
    assert weights_of(mc.RoughMCCF().fit(three_reviews()), item="i") == pytest.approx([1, 0, 0])
    for frame in (three_reviews()[:1], three_reviews(a=[1, 1, 5])[:2]):
        assert weights_of(mc.RoughMCCF().fit(frame), item="i") == pytest.approx([1 / 3] * 3)


def test_a_blank_discerns_nothing_or_drops_its_review():
    frame = three_reviews(b=[1, None, 5], c=[1, 1, 1])
    assert weights_of(mc.RoughMCCF().fit(frame), item="i") == pytest.approx([1, 0, 0])
    assert weights_of(mc.RoughMCCF(blanks="drop").fit(frame), item="i") == pytest.approx([0.5, 0.5, 0])


def test_user_weights_are_item_weights_with_the_sides_swapped(sample):
    swapped = sample.rename({"user": "item", "item": "user"})
    by_user = weights_of(mc.RoughMCCF(per="user").fit(sample), user="ann")
    assert by_user == pytest.approx(weights_of(mc.RoughMCCF().fit(swapped), item="ann"))


def test_blended_weights_lie_between(sample):
    user, item, both = (
        weights_of(mc.RoughMCCF(per=per, relative=True, blend=0.25).fit(sample), user="ann", item="hotel-7")
        for per in ("user", "item", "both")
    )
    assert both == pytest.approx(0.25 * user + 0.75 * item)


def test_relative_weights_agree_with_least_squares_over_every_pair():
    table = mc.RoughMCCF().fit(mc.synthetic_ratings(200, 60, 4, seed=2)).fitted.table
    _, item, values = table.reviews()
    for code, weights in enumerate(solve_weights(pair_sums(table.by_item, table))):
        pairs = itertools.permutations(values[item == code].astype(float), 2)
        gaps = np.array([(better - worse)[1:] / 4 for better, worse in pairs if better[0] > worse[0]])
        assert weights == pytest.approx(nnls(gaps, np.ones(len(gaps)))[0], abs=1e-4)


def test_relative_weights_recover_planted_ones_where_the_published_ones_are_flat():
    planted = np.random.default_rng(0).dirichlet([2] * 4, 20)
    ratings = mc.synthetic_ratings(20_000, 1000, 20, weights=planted)
    relative, published = (
        np.array([weights_of(model, item=item) for item in range(20)])
        for model in (mc.RoughMCCF(relative=True).fit(ratings), mc.RoughMCCF().fit(ratings))
    )
    assert np.abs(relative - planted).mean() < 0.03
    assert np.corrcoef(relative.ravel(), planted.ravel())[0, 1] > 0.95
    assert published == pytest.approx(0.25)


@pytest.mark.parametrize("name", ["yahoo13", "yahoo5", "tripadvisor", "opentable", "itm", "beer"])
def test_relative_weights_complete_better_than_the_published_ones(clean_split, name):
    train, test = clean_split(name)
    relative, published = (
        ((mc.RoughMCCF(relative=relative).fit(train).complete(test)["overall"] - test["overall"]) ** 2).mean()
        for relative in (True, False)
    )
    assert relative < published
