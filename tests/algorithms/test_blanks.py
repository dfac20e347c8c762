import numpy as np

from multicrit.algorithms.blanks import BlankFiller

MEAN = np.array([3.0, -1.0, 10.0])
COVARIANCE = np.array([[1.0, 0.8, 0.5], [0.8, 2.0, 0.3], [0.5, 0.3, 1.0]])


def with_blanks(count):
    random = np.random.default_rng(0)
    table = random.multivariate_normal(MEAN, COVARIANCE, count)
    return np.where(random.random(table.shape) < 0.3, np.nan, table)


def test_a_blank_gets_its_conditional_mean():
    table = with_blanks(60)
    for row, filled in zip(table, BlankFiller(MEAN, np.linalg.inv(COVARIANCE)).fill(table), strict=True):
        given = ~np.isnan(row)
        expected = MEAN + COVARIANCE[:, given] @ np.linalg.solve(COVARIANCE[given][:, given], (row - MEAN)[given])
        np.testing.assert_allclose(filled, expected)


def test_the_covariance_is_recovered_through_the_blanks():
    filler = BlankFiller.fit(with_blanks(8_000))
    np.testing.assert_allclose(filler.mean, MEAN, atol=0.05)
    np.testing.assert_allclose(np.linalg.inv(filler.precision), COVARIANCE, atol=0.08)


def test_constant_and_empty_columns():
    table = np.array([[2.0, np.nan, 1.0], [2.0, np.nan, 3.0], [np.nan, np.nan, np.nan]])
    np.testing.assert_allclose(BlankFiller.fit(table).fill(table), [[2, 0, 1], [2, 0, 3], [2, 0, 2]])
