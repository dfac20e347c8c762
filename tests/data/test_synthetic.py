import numpy as np
import polars as pl
import pytest

import multicrit as mc


def test_the_seed_decides_everything():
    first, again, other = (mc.synthetic_ratings(500, seed=seed).to_polars() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(("reviews", "users", "items"), [(1, 1, 1), (100, 10, 10), (20_000, 2000, 500)])
def test_the_size_is_exact_and_pairs_are_distinct(reviews, users, items):
    frame = mc.synthetic_ratings(reviews, users, items, criteria=3, levels=7).to_polars()
    assert frame.shape == (reviews, 6)
    assert frame.n_unique(["user", "item"]) == reviews
    assert np.isin(frame.drop("user", "item").to_numpy(), range(1, 8)).all()


def test_activity_and_popularity_are_long_tailed():
    frame = mc.synthetic_ratings(50_000).to_polars()
    for side in ("user", "item"):
        counts = frame[side].value_counts(sort=True)["count"]
        assert counts.head(len(counts) // 5).sum() > 0.45 * len(frame)


def test_weights_and_blanks_are_planted():
    frame = mc.synthetic_ratings(20_000, criteria=3, levels=13, weights=[6, 3, 1], blanks=0.2).to_polars()
    assert frame["c1"].null_count() / len(frame) == pytest.approx(0.2, abs=0.01)
    whole = frame.drop_nulls().select("c1", "c2", "c3", pl.lit(1), "overall").to_numpy()
    assert np.linalg.lstsq(whole[:, :4], whole[:, 4])[0][:3] == pytest.approx([0.6, 0.3, 0.1], abs=0.02)


def test_an_impossible_size_is_refused():
    with pytest.raises(mc.MulticritError, match="users × items"):
        mc.synthetic_ratings(101, 10, 10)


def test_every_hotel_of_the_sample_has_a_title_of_its_own(sample):
    titles = dict(mc.sample_items().frame.select("item", "title").iter_rows())
    assert set(sample["item"]) == set(titles)
    assert len(set(titles.values())) == len(titles)
