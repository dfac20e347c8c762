import numpy as np
import pytest

from multicrit.algorithms import directions
from multicrit.algorithms.directions import BROAD, DAMPING, FINE, WIDTH
from multicrit.data.scales import Scale
from multicrit.data.table import Table


def table_of(reviewed):
    user, item = (codes.astype(np.int32) for codes in np.nonzero(reviewed))
    return Table.of(user, item, np.ones((len(user), 1), np.float32), reviewed.shape, [Scale(1, 5, 1)])


@pytest.fixture(scope="module")
def reviewed():
    """Three communities."""
    return np.random.default_rng(0).random((300, 60)) < np.where(
        np.arange(300)[:, None] % 3 == np.arange(60) % 3, 0.4, 0.03
    )


def test_directions_agree_with_a_dense_eigendecomposition(reviewed):
    table = table_of(reviewed)
    found, firmness = directions.item_directions(table.by_user, table.item_count, seed=0)
    scale = (table.item_count + DAMPING) ** -0.5
    normalised = reviewed * scale / np.sqrt(table.user_count + DAMPING)[:, None]
    popularity = table.item_count * scale / np.linalg.norm(table.item_count * scale)
    normalised -= np.outer(normalised @ popularity, popularity)
    _, singular, axes = np.linalg.svd(normalised, full_matrices=False)
    points = axes.T * np.sqrt(singular)
    for half, exact in ((found[:, :BROAD], points[:, :BROAD]), (found[:, BROAD:], points[:, :FINE])):
        exact = exact / np.linalg.norm(exact, axis=1, keepdims=True)
        assert half @ half.T == pytest.approx(exact @ exact.T, abs=0.01)
    lengths = np.linalg.norm(points, axis=1) * scale
    assert firmness == pytest.approx(lengths / lengths.mean(), rel=0.01)


def test_a_folded_item_points_at_its_community_whatever_it_held(reviewed):
    table = table_of(reviewed)
    found, _ = directions.item_directions(table.by_user, table.item_count, seed=0)
    spoilt = found.copy()
    spoilt[0] = 9
    for rows in (found, spoilt):
        directions.fold_in(table.by_user, table.by_item, np.array([0], np.int32), rows)
    assert (found == spoilt).all()
    match = found[1:, :BROAD] @ found[0, :BROAD]
    assert match[2::3].mean() > 0.3 > match[::3].mean()


@pytest.mark.parametrize("reviewed", [np.zeros((2, 3), bool), np.ones((1, 1), bool), np.ones((4, 3), bool)])
def test_data_without_tastes(reviewed):
    table = table_of(reviewed)
    found, firmness = directions.item_directions(table.by_user, table.item_count, seed=0)
    assert found.shape == (table.n_items, WIDTH)
    assert np.isfinite(found).all()
    assert np.isfinite(firmness).all()
