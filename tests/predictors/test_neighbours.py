import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multicrit.data.scales import Scale
from multicrit.data.table import Table
from multicrit.predictors.neighbours import SIMILARITIES, Neighbours

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice", "ignore:Degrees of freedom")


def random_cube(seed, columns, users=9, items=7):
    """Dense ratings (users, items, columns), NaN where a review or one of its ratings is absent."""
    random = np.random.default_rng(seed)
    cube = random.integers(1, 6, (users, items, columns)).astype(np.float32)
    cube[random.random(cube.shape) < 0.1] = np.nan
    cube[random.random((users, items)) < 0.35] = np.nan
    return cube


def predict_all(cube, predictor):
    user, item = np.nonzero(~np.isnan(cube).all(axis=2))
    scales = [Scale(1, 5, 1)] * cube.shape[2]
    table = Table.of(user.astype(np.int32), item.astype(np.int32), cube[user, item], cube.shape[:2], scales)
    predictor.fit(table, 0)
    return predictor.predict(table, table.pairs(*np.indices(cube.shape[:2]).reshape(2, -1))).values.reshape(cube.shape)


def naive_similarities(own, other, kind, shrinkage):
    """One value for each column, from two users' ratings (items, columns)."""
    both = ~np.isnan(own + other)
    if kind in ("manhattan", "euclidean", "chebyshev"):
        order = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}[kind]
        distances = [np.linalg.norm(gap[given], order) for gap, given in zip(own - other, both) if given.any()]  # noqa: B905
        common = len(distances)
        return np.full(own.shape[1], common and 1 / (1 + np.mean(distances)) * common / (common + shrinkage))
    x, y = (np.where(both, ratings - np.nanmean(ratings, axis=0), 0) for ratings in (own, other))
    lengths, common = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0)), both.sum(axis=0)
    pearson = (x * y).sum(axis=0) / np.maximum(lengths, 1e-9) * common / np.maximum(common + shrinkage, 1)
    if kind == "pearson" or not common.any():
        return pearson
    return np.full(len(pearson), {"minimum": np.min, "mean": np.mean}[kind](pearson.astype(np.float32)[common > 0]))


def naive_predictions(cube, k, z_score, shrinkage, similarity):
    cube = cube.astype(float)
    means = np.nanmean(cube, axis=1)
    units = np.nanstd(cube, axis=1) if z_score else np.ones_like(means)
    deviations = (cube - means[:, None]) / np.where(units > 0, units, 1)[:, None]
    alike = np.array([[naive_similarities(own, other, similarity, shrinkage) for other in cube] for own in cube])
    predicted = np.full(cube.shape, np.nan)
    for user, item, column in np.ndindex(cube.shape):
        weight = alike[user, :, column].round(6)
        raters = ~np.isnan(cube[:, item, column]) & (weight > 0) & (np.arange(len(cube)) != user)
        if raters.any():
            weight = weight[raters]
            above, tied = (weight > weight[:, None]).sum(axis=1), (weight == weight[:, None]).sum(axis=1)
            weight = weight * np.clip((k - above) / tied, 0, 1)
            deviation = np.average(deviations[raters, item, column], weights=weight)
            predicted[user, item, column] = means[user, column] + units[user, column] * deviation
    return predicted


@pytest.mark.parametrize("similarity", SIMILARITIES)
@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 12), st.booleans(), st.sampled_from([0, 2.5]))
def test_the_kernel_agrees_with_the_formula(similarity, seed, columns, k, z_score, shrinkage):
    cube = random_cube(seed, columns, users=8, items=5)
    settings = {"k": k, "z_score": z_score, "shrinkage": shrinkage, "similarity": similarity}
    np.testing.assert_allclose(
        predict_all(cube, Neighbours(**settings)), naive_predictions(cube, **settings), atol=1e-3
    )


@pytest.mark.parametrize(("columns", "covered"), [("overall", slice(0, 1)), ("criteria", slice(1, None))])
def test_columns_left_out_are_blank_and_change_nothing(columns, covered):
    cube = random_cube(0, 6)
    expected = np.full(cube.shape, np.nan)
    expected[..., covered] = predict_all(cube, Neighbours())[..., covered]
    np.testing.assert_array_equal(predict_all(cube, Neighbours(columns=columns)), expected)


def test_candidates_bound_the_raters_that_count():
    cube = random_cube(1, 3, users=30)
    exact = predict_all(cube, Neighbours())
    np.testing.assert_array_equal(predict_all(cube, Neighbours(candidates=30)), exact)
    assert np.isnan(predict_all(cube, Neighbours(candidates=1))).sum() > np.isnan(exact).sum()
