import numpy as np
import pytest
from scipy.optimize import nnls

from multicrit.algorithms import links, votes
from multicrit.data.scales import Scale
from multicrit.data.table import Table

UNIT = 0.1


def linked(reviewed):
    """The links, and every together(i, j)."""
    user, item = (codes.astype(np.int32) for codes in np.nonzero(reviewed))
    table = Table.of(user, item, np.ones((len(user), 1), np.float32), reviewed.shape, [Scale(1, 5, 1)])
    weights = votes.user_weights(table.user_count), votes.item_weights(table.item_count)
    found = links.no_links(table.n_items)
    graph = votes.Graph(table.by_user, table.by_item, *weights, table.span)
    links.relink(graph, UNIT, np.arange(table.n_items, dtype=np.int32), found)
    return found, (reviewed.T * weights[0] / UNIT) @ reviewed


def dense(found, values):
    matrix = np.zeros((len(values), len(values)))
    np.add.at(matrix, (np.arange(len(values))[:, None], found.source), values)
    return matrix


def test_sources_are_the_most_often_reviewed_together():
    found, together = linked(np.random.default_rng(0).random((300, 80)) < np.linspace(0.3, 0, 80))
    assert found.mass == pytest.approx(np.diag(together), rel=1e-5)
    damping = np.sqrt(np.diag(together) + links.MASS_DAMPING)
    np.fill_diagonal(together, 0)
    stored = dense(found, found.together)
    assert stored == pytest.approx(np.where(stored > 0, together, 0), rel=1e-5)
    best, expected = (np.sort(matrix / damping)[:, -links.LINKS :] for matrix in (stored, together))
    assert best == pytest.approx(expected, rel=1e-5)


def test_pulls_are_a_non_negative_ridge_regression():
    random = np.random.default_rng(0)
    reviewed = random.random((200, 20)) < np.where(np.arange(200)[:, None] % 4 == np.arange(20) % 4, 0.5, 0.03)
    found, together = linked(reviewed)
    gram = together + np.diag(links.RIDGE * np.sqrt(np.diag(together) + links.MASS_DAMPING))
    for item, pulls in enumerate(dense(found, found.pull)):
        others = np.arange(20) != item
        root = np.linalg.cholesky(gram[others][:, others])
        expected, _ = nnls(root.T, np.linalg.solve(root, together[item, others]))
        assert pulls[others] == pytest.approx(expected, abs=1e-3)
        assert pulls[item] == 0
