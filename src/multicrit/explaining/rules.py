"""The fuzzy rules of any model whose aggregator is ANFIS, as a table."""

import polars as pl

from multicrit.aggregators.anfis import AnfisRules
from multicrit.algorithms.rule_set import RuleSet
from multicrit.errors import MulticritError
from multicrit.explaining.site import FittedModel


def rule_sets(fitted: FittedModel, cluster: int | None = None) -> dict[str, RuleSet]:
    """The whole data's rules, under "all", and each cluster's, from "1"; or only those of `cluster`."""
    if not fitted.schema.criteria:
        raise MulticritError("Rules lead from criteria to the overall rating, and these ratings have no criteria.")
    aggregator = getattr(fitted.method, "aggregator", None)
    if not isinstance(aggregator, AnfisRules):
        raise MulticritError("This model has no fuzzy rules. Fit hosvd-anfis, or a pipeline such as neighbours+anfis.")
    sets = {str(number or "all"): rule_set for number, rule_set in enumerate(aggregator.sets)}
    if cluster is None:
        return sets
    if str(cluster) not in sets:
        choice = f"Choose from 1 to {len(sets) - 1}." if len(sets) > 1 else "This model has one set of rules for all."
        raise MulticritError(f"There is no cluster {cluster}. {choice}")
    return {str(cluster): sets[str(cluster)]}


def rule_table(fitted: FittedModel, cluster: int | None = None) -> pl.DataFrame:
    """A row for each rule. `learnt_on` is "all" also for a cluster that was too small to train rules of its own."""
    return pl.DataFrame(
        {
            "cluster": name,
            "rule": rule.number,
            "if": rule.condition,
            "then": rule.outcome,
            "typical": rule.typical,
            "support": round(rule.support),
            "share": rule.support / max(float(rule_set.support.sum()), 1),
            "formula": rule.formula,
            "learnt_on": name if len(rule_set.curve) else "all",
        }
        for name, rule_set in rule_sets(fitted, cluster).items()
        for rule in rule_set.in_words(fitted.schema.scales, fitted.schema.criteria)
    )
