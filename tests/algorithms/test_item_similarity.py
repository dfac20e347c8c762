import numpy as np
import pytest

import multicrit as mc
from multicrit.algorithms.item_similarity import adjusted_cosine


def test_adjusted_cosine_agrees_with_the_formula():
    table = mc.RoughMCCF().fit(mc.synthetic_ratings(400, 30, 20, blanks=0.1)).fitted.table
    user, item, values = table.reviews()
    cube = np.full((table.n_users, table.n_items, 5), np.nan)
    cube[user, item] = values
    centred = cube - np.nanmean(cube, axis=1, keepdims=True)
    for other, similarity in enumerate(adjusted_cosine(table, 3)):
        both = ~np.isnan(centred[:, 3] + centred[:, other])
        x, y, raters = centred[:, 3][both], centred[:, other][both], both.any(axis=1).sum()
        assert similarity == pytest.approx(x @ y / np.sqrt((x @ x) * (y @ y)) * raters / (raters + 10))
