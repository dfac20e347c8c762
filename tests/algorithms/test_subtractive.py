import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multicrit.algorithms.subtractive import MAX_DISTINCT, subtractive_clusters
from multicrit.errors import MulticritError


def naive_centres(points, radius):
    scaled = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    distance = np.linalg.norm(scaled[:, None] - scaled, axis=2)
    potential = np.exp(-4 * distance**2 / radius**2).sum(axis=1)
    first, centres = potential.max(), []
    while (share := potential.max() / first) > 0.15:
        best = potential.argmax()
        if share > 0.5 or share + distance[best, centres].min() / radius >= 1:
            centres.append(best)
            potential = potential - potential[best] * np.exp(-4 * distance[best] ** 2 / (1.25 * radius) ** 2)
        else:
            potential[best] = 0
    return points[centres]


def test_chius_trip_data(data_dir):
    trips = np.loadtxt(data_dir / "known-answers/chiu-trips.csv", delimiter=",", skiprows=1)
    centres = subtractive_clusters(trips, 0.5)
    assert centres.rows.tolist() == [20, 33, 16]
    np.testing.assert_allclose(centres.widths, [1.1621, 0.4117, 0.6555, 7.6139, 2.8931, 1.4395], atol=5e-5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.3, 1.0))
def test_counting_repeated_rows_equals_visiting_each(seed, radius):
    random = np.random.default_rng(seed)
    points = random.random((25, 3))[random.integers(0, 25, 100)]
    np.testing.assert_array_equal(subtractive_clusters(points, radius).points, naive_centres(points, radius))


def test_a_constant_column_changes_nothing_and_the_limit_keeps_the_densest():
    points = np.random.default_rng(0).random((80, 2))
    rows = subtractive_clusters(points).rows
    assert subtractive_clusters(np.column_stack([points, np.ones(80)]), limit=2).rows.tolist() == rows[:2].tolist()


@pytest.mark.parametrize(
    ("points", "radius", "message"),
    [
        ([[np.nan]], 0.5, "finite"),
        ([], 0.5, "finite"),
        ([[1.0]], 0, "above 0"),
        (np.arange(MAX_DISTINCT + 1)[:, None], 0.5, "Pass a sample"),
    ],
)
def test_bad_input_is_refused(points, radius, message):
    with pytest.raises(MulticritError, match=message):
        subtractive_clusters(points, radius)
