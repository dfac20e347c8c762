import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.aggregators import anfis
from multicrit.algorithms.rule_set import RuleSet, word_for
from multicrit.algorithms.sugeno import Sugeno
from multicrit.data.scales import Scale

FIVE = Scale(1, 5, 1)


def error(result, rows):
    return ((result["overall"] - rows["overall"]) ** 2).mean() ** 0.5


def rule_set(centres, widths=(0.7, 0.7)):
    """Rules over two criteria, measured on one review at each centre."""
    centres = np.array(centres, float)
    premises = np.stack([centres.T, np.broadcast_to(np.array(widths)[:, None], centres.T.shape)], axis=-1)
    terms = np.repeat(np.arange(len(centres))[:, None], 2, axis=1)
    rules = Sugeno(premises, terms, np.tile([0.75, -0.25, 1.5], (len(centres), 1)))
    return RuleSet.of(rules, np.zeros((0, 2)), centres, centres[:, 0])


def test_learns_what_no_weighted_sum_can(sample):
    rows = sample.drop_nulls().with_columns(overall=pl.min_horizontal("service", "rooms"))
    ruled, linear = (mc.make_model(f"biases+{name}").fit(rows[1000:]) for name in ("anfis", "regression"))
    assert error(ruled.complete(rows[:1000]), rows[:1000]) < 0.4 * error(linear.complete(rows[:1000]), rows[:1000])


def test_each_cluster_learns_its_own_rules():
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((200, 60)) < 0.4)
    plot, acting = (
        np.where((user + item) % 2, 1, 4) + random.integers(0, 2, len(user)),
        random.integers(1, 6, len(user)),
    )
    rows = pl.DataFrame(
        {"user": user, "item": item, "overall": np.where(user % 2, plot, acting), "plot": plot, "acting": acting}
    )
    own, shared = (mc.HosvdAnfis(rank=2, clusters=2, min_reviews=least).fit(rows) for least in (500, 10**6))
    assert error(own.complete(rows), rows) < 0.05 < 0.5 < error(shared.complete(rows), rows)
    assert set(own.rules()["learnt_on"]) == {"all", "1", "2"}
    assert set(shared.rules()["learnt_on"]) == {"all"}
    assert [own.importance(user=user, source="model")["weight"].arg_max() for user in (0, 1)] == [1, 0]


def test_calibration_beats_feeding_predictions_to_the_rules(sample):
    noise = np.random.default_rng(0).integers(1, 6, len(sample))
    rows = sample.with_columns(overall=noise, service=noise)
    model = mc.make_model("neighbours+anfis").fit(rows[2000:])
    calibrated = error(model.predict(rows[:2000]), rows[:2000])
    model.fitted.method.aggregator.blend_ = np.array([0.0, 1.0, 0.0])
    assert calibrated < 0.98 * error(model.predict(rows[:2000]), rows[:2000])


@pytest.mark.parametrize("every", [1, 30])
def test_large_data_are_sampled_among_the_rated_reviews_and_support_counts_all(sample, monkeypatch, every):
    monkeypatch.setattr(anfis, "_MOST_REVIEWS", 500)
    rows = sample.with_columns(overall=pl.when(pl.int_range(pl.len()) % every == 0).then("overall"))
    support = mc.make_model("biases+anfis").fit(rows).rules()["support"].sum()
    assert support == pytest.approx(len(rows) / every, abs=3)


def test_five_words_span_any_scale():
    assert [word_for(value, Scale(1, 13)) for value in (-5, 4, 7, 10, 13)] == [
        *("very low", "low", "medium", "high", "very high")
    ]
    assert word_for(3, Scale(3, 3)) == "medium"


def test_a_rule_in_words():
    low, high = rule_set([[1, 2], [5, 4]]).in_words([FIVE] * 3, ["story", "acting"])
    assert str(high) == "IF story is very high AND acting is high THEN overall is very high"
    assert low.formula == "overall = 1.5 + 0.75 × story - 0.25 × acting"
    assert (low.support, low.typical) == pytest.approx((1, 1), abs=1e-3)


def test_a_term_that_always_holds_makes_no_condition():
    low, _ = rule_set([[1, 2], [5, 4]], widths=(0.7, 50)).in_words([FIVE] * 3, ["story", "acting"])
    assert low.condition == "story is very low"


def test_rules_that_would_read_alike_give_their_numbers():
    rules = rule_set([[1, 1], [3.6, 4], [4.4, 4]], widths=(0.1, 0.1)).in_words([FIVE] * 3, ["story", "acting"])
    assert [rule.terms["story"] for rule in rules] == ["very low", "high (about 3.6)", "high (about 4.4)"]


@pytest.mark.parametrize("mirrored", [(True, False, False), (False, True, False), (True, True, True)])
def test_rules_are_shown_in_the_users_numbers_where_lower_is_better(mirrored):
    scales, held = [Scale(1, 5, 1, flag) for flag in mirrored], rule_set([[1, 2], [5, 4]])
    inside = np.random.default_rng(0).uniform(1, 5, (20, 2))
    given = np.column_stack([scales[1].mirror(inside[:, 0]), scales[2].mirror(inside[:, 1])])
    np.testing.assert_allclose(held.as_given(scales).predict(given), scales[0].mirror(held.rules.predict(inside)))
    first = held.in_words(scales, ["noise", "view"])[0]
    assert [first.outcome, first.terms["noise"]] == ["very high" if flag else "very low" for flag in mirrored[:2]]
