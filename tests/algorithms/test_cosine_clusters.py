import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from multicrit.algorithms.cosine_clusters import cosine_clusters, nearest_labels
from multicrit.errors import MulticritError


def test_directions_are_found_whatever_the_lengths_and_numbered_by_size():
    random = np.random.default_rng(0)
    truth = np.repeat([1, 0, 2], [40, 60, 20])
    points = (np.eye(3)[truth] + 0.05 * random.standard_normal((120, 3))) * random.lognormal(0, 2, (120, 1))
    np.testing.assert_array_equal(cosine_clusters(points, 3), truth)


@pytest.mark.parametrize(
    ("points", "labels"),
    [([[0, 0], [0, 0]], [0, 0]), ([[1, 1], [2, 2]], [0, 0]), ([[1, 0], [0, 1], [0, 2]], [1, 0, 0])],
)
def test_fewer_directions_than_clusters(points, labels):
    assert cosine_clusters(points, 5).tolist() == labels


def test_classifier_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    known, points, labels = random.normal(size=(200, 4)), random.normal(size=(90, 4)), random.integers(0, 4, 200)
    expected = KNeighborsClassifier(7, metric="cosine").fit(known, labels).predict(points)
    np.testing.assert_array_equal(nearest_labels(points, known, labels, 7), expected)


def test_bad_input_is_refused():
    with pytest.raises(MulticritError, match="finite"):
        cosine_clusters([[np.nan, 1]], 2)
    with pytest.raises(MulticritError, match="one label for each"):
        nearest_labels([[1, 0]], [[1, 0]], [0, 1])
