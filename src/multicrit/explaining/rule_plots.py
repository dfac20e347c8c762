"""One figure of a set of fuzzy rules: membership functions, response surface and learning curve."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from multicrit.aggregators.base import shares
from multicrit.algorithms.rule_set import WORDS, RuleSet
from multicrit.compute import Array
from multicrit.data.scales import Scale
from multicrit.explaining.plots import drawing
from multicrit.explaining.rules import rule_sets
from multicrit.explaining.site import FittedModel

_PANELS_A_ROW = 4
_POINTS = 101


def plot_rules(fitted: FittedModel, path: str | os.PathLike[str], cluster: int | None = None) -> None:
    """Draw the whole data's rules, or one cluster's."""
    rule_set = next(iter(rule_sets(fitted, cluster).values()))
    scales, criteria = fitted.schema.scales, fitted.schema.criteria
    panel_rows = -(-len(criteria) // _PANELS_A_ROW)
    title = f"Fuzzy rules of {'all users' if cluster is None else f'cluster {cluster}'}"
    with drawing(path, title, (12, 5.5 + 2.3 * panel_rows)) as figure:
        grid = figure.add_gridspec(2, 1, height_ratios=[1.1 + 2.3 * panel_rows, 4.4])
        above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        _draw_memberships(above, panel_rows, rule_set, scales, criteria)
        surface, curve = below.subplots(1, 2, gridspec_kw={"wspace": 0.08})
        _draw_surface(surface, rule_set, scales, criteria)
        _draw_curve(curve, rule_set.curve)


def _levels(scales: Sequence[Scale]) -> Array:
    """Evenly spaced values (points, criteria) over each criterion's scale."""
    ends = [(scale.low, scale.high if scale.high > scale.low else scale.low + 1) for scale in scales[1:]]
    return np.column_stack([np.linspace(low, high, _POINTS) for low, high in ends])


def _draw_memberships(
    figure: Any, rows: int, rule_set: RuleSet, scales: Sequence[Scale], criteria: Sequence[str]
) -> None:
    rules, worded = rule_set.as_given(scales), rule_set.in_words(scales, criteria)
    levels, typical = _levels(scales), rule_set.typical_as_given(scales)[:, 1:]
    memberships, at_typical = rules.memberships(levels), rules.memberships(typical)
    for column, name in enumerate(criteria):
        axes = figure.add_subplot(rows, min(len(criteria), _PANELS_A_ROW), column + 1)
        lines = axes.plot(levels[:, column], memberships[:, column, rules.terms[:, column]])
        heights = at_typical[np.arange(len(typical)), column, rules.terms[:, column]]
        axes.scatter(typical[:, column], heights, color=[line.get_color() for line in lines], zorder=3)
        axes.set(xlabel=name, ylim=(0, 1.06), ylabel="" if column % _PANELS_A_ROW else "membership")
        words = axes.secondary_xaxis("top")
        words.set_xticks(
            np.linspace(levels[0, column], levels[-1, column], len(WORDS)), WORDS, fontsize=7, color="dimgrey"
        )
    labels = [f"rule {rule.number}: overall {rule.outcome} ({rule.support:,.0f} reviews)" for rule in worded]
    title = "A dot marks the mean of the reviews that a rule covers, which gives its word"
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False, title=title)


def _draw_surface(axes: Any, rule_set: RuleSet, scales: Sequence[Scale], criteria: Sequence[str]) -> None:
    """The overall rating over the two criteria that move it most, with the others held at their typical values."""
    rules, levels, weights = rule_set.as_given(scales), _levels(scales), shares(rule_set.support)
    if len(criteria) == 1:
        axes.plot(levels, np.clip(rules.predict(levels), scales[0].low, scales[0].high))
        axes.set(title="Response", xlabel=criteria[0], ylabel="overall")
        return
    across, up = np.argsort(-np.abs(weights @ rules.consequents[:, :-1]) * np.ptp(levels, axis=0))[:2]
    points = np.tile(weights @ rule_set.typical_as_given(scales)[:, 1:], (_POINTS, _POINTS, 1))
    points[..., across], points[..., up] = np.meshgrid(levels[:, across], levels[:, up])
    overall = np.clip(rules.predict(points.reshape(-1, len(criteria))), scales[0].low, scales[0].high)
    filled = axes.contourf(levels[:, across], levels[:, up], overall.reshape(_POINTS, _POINTS), levels=12)
    axes.figure.colorbar(filled, ax=axes, label="overall")
    title = "Response surface" + (", other criteria at typical values" if len(criteria) > 2 else "")
    axes.set(title=title, xlabel=criteria[across], ylabel=criteria[up])


def _draw_curve(axes: Any, curve: Array) -> None:
    axes.set(title="Learning curve", xlabel="epoch", ylabel="RMSE")
    if not len(curve):
        axes.text(0.5, 0.5, "Too few reviews to train on.", ha="center", transform=axes.transAxes)
        return
    axes.plot(np.arange(1, len(curve) + 1), curve, marker=".", label=["training", "checking"])
    axes.axvline(curve[:, 1].argmin() + 1, color="grey", linestyle=":", label="epoch kept")
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False)
