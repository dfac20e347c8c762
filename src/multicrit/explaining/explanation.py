"""Why a user and an item have their predicted rating."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.frames import to_library
from multicrit.data.table import Pairs, row_totals
from multicrit.explaining import facts
from multicrit.explaining.breakdown import TERMS, breakdown
from multicrit.explaining.display import Displayed, Section, figure
from multicrit.explaining.facts import Fact
from multicrit.explaining.importance import shares_of, slopes
from multicrit.explaining.item_facts import NOTABLE
from multicrit.explaining.reasons import Options, reasons
from multicrit.explaining.site import Site, means_of
from multicrit.explaining.words import called, signed
from multicrit.parts import Names
from multicrit.predictors.base import Estimate

_CITED = 3  # criteria, and past items
_COLUMNS: dict[str, Any] = {
    "criterion": pl.String,
    **dict.fromkeys(("value", "weight", "contribution"), pl.Float64),
    "support": pl.Int64,
    "usual": pl.Float64,
    "usual_of": pl.String,
}


@dataclass(frozen=True)
class Explanation(Displayed):
    """`overall` is `average`, the site's mean, plus the amounts of `breakdown`.

    `facts` are the reasons as data. `customer` words up to three of them for the user, and `reasons` all of them for an
    analyst. `details` depend on the model: neighbours and reducts, fired rules, or the past items behind a pick.
    """

    user: str
    item: str
    title: str
    overall: float
    basis: str
    average: float
    breakdown: list[dict[str, Any]]
    rows: list[dict[str, Any]]
    customer: list[str]
    facts: list[Fact]
    details: dict[str, Any]
    library: str = "polars"

    @property
    def reasons(self) -> list[str]:
        return [fact.analyst for fact in self.facts]

    @property
    def base(self) -> float:
        """The overall rating without the criteria's contributions."""
        return round(self.overall - sum(float(row["contribution"]) for row in self.rows), 12) + 0.0

    @property
    def criteria(self) -> Any:
        """A frame of criterion, value, weight, contribution, support (the item's ratings of it), usual and usual_of."""
        return to_library(pl.DataFrame(self.rows, _COLUMNS), self.library)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        held = asdict(self)
        del held["library"]
        return {"criteria": held.pop("rows"), "base": self.base, "reasons": self.reasons} | held

    @property
    def headline(self) -> str:
        item = called(self.item, self.title).removeprefix("item ")
        return f"User {self.user}, item {item}: predicted {self.overall:z.2f} ({self.basis})"

    def sections(self) -> list[Section]:
        # Rounding the running total, and not each term, makes the figures shown add up too.
        totals = np.cumsum([self.average, *(term["amount"] for term in self.breakdown)])
        steps = np.diff([round(total, 2) for total in [*totals[:-1].tolist(), self.overall]])
        terms = [(term["label"], signed(step)) for term, step in zip(self.breakdown, steps, strict=True) if step]
        criteria = [
            (
                *(row["label"], figure(row["value"]), figure(row["usual"]), row["usual_of"] or "–"),
                *(figure(row["weight"]), signed(row["contribution"]), f"{row['support']:,}"),
            )
            for row in self.rows
        ]
        head = "criterion", "expected", "usual", "whose", "weight", "contribution", "ratings"
        start, end = ("the site's average", figure(self.average)), ("predicted", figure(self.overall))
        return [
            Section("For the customer", self.customer),
            Section("How the rating adds up", table=[start, *terms, end]),
            Section("Criteria", table=[head, *criteria]),
            Section("In full", self.reasons),
        ]


def explain_pair(site: Site, pair: Pairs, estimate: Estimate, predicted: pl.DataFrame, options: Options) -> Explanation:
    """`predicted` is the estimate as a row of results, with ids as text. The model need not know them."""
    fitted, table, words = site.fitted, site.table, site.words
    shown, values, code = predicted.row(0, named=True), estimate.values[0], int(pair.item[0])
    item_totals = np.concatenate(fitted.method.totals(table, pair.item)) * (code >= 0)
    reviews, counts, means = _user_ratings(site, pair)
    usual = np.where(np.isnan(means), site.means, means)

    lead = None if counts is None else float(np.nan_to_num(means[0] - site.means[0]))
    average, amounts = breakdown(site, pair, values[0], item_totals[:, 0], lead)
    weights, contributions = _contributions(site, pair, values[1:], usual[1:])
    sign = -1 if table.scales[0].lower_is_better else 1
    terms = dict(zip(TERMS, (sign * amounts + 0.0).tolist(), strict=True))
    rows = [
        {
            "criterion": name,
            "label": words.label[name],
            "value": shown[name],
            "usual": site.shown(at, usual[at]),
            "usual_of": None if np.isnan(usual[at]) else "site" if np.isnan(means[at]) else "user",
            "weight": float(weights[at - 1]),
            "contribution": float(sign * contributions[at - 1] + 0.0),
            "support": int(item_totals[0, at]),
        }
        for at, name in enumerate(fitted.schema.criteria, 1)
    ]
    gaps = np.nan_to_num((values - usual) / table.span)[1:]
    notable = [at for at in np.argsort(-np.abs(gaps), kind="stable") if abs(gaps[at]) >= NOTABLE]

    def name_of(item: int) -> tuple[str, str]:
        return site.named(np.array([item]))[0]

    names = Names(fitted.schema.criteria, lambda item: name_of(item)[0], lambda item: name_of(item)[1])
    notes = fitted.method.notes(table, pair, estimate, names)
    (found,) = reasons(site, pair, {name: np.array([shown[name]]) for name in fitted.schema.columns}, options)
    for_analysts = [
        facts.user_reviews(
            words, reviews=reviews, count=None if counts is None else int(counts[0]), mean=site.shown(0, means[0])
        ),
        *(
            facts.criterion(
                words,
                **{key: rows[at][key] for key in ("criterion", "value", "usual", "usual_of")},
                count=None if counts is None else int(counts[at + 1]),
            )
            for at in sorted(notable, key=lambda at: -weights[at] * abs(gaps[at]))[:_CITED]
        ),
        *_picks(site, pair, notes.details.get("past_items", [])),
        *([facts.fallback(words)] if shown["basis"] == "fallback" else []),
        *(facts.method(words, sentence=sentence) for sentence in notes.sentences),
    ]
    details = {name: shown[name] for name in estimate.extras if name in shown} | {
        "user_reviews": reviews,
        "item_reviews": int(table.item_count[code]) if code >= 0 else 0,
        "lifting": [rows[at]["criterion"] for at in notable if gaps[at] > 0],
        "lowering": [rows[at]["criterion"] for at in notable if gaps[at] < 0],
    }
    return Explanation(
        shown["user"],
        shown["item"],
        name_of(code)[1] if code >= 0 else site.titles.get(shown["item"], shown["item"]),
        shown["overall"],
        shown["basis"],
        float(table.scales[0].mirror(average)),
        [{"term": term, "label": TERMS[term], "amount": amount} for term, amount in terms.items()],
        rows,
        found.customer,
        [*found.leading, *found.others, *for_analysts],
        details | notes.details,
        fitted.library,
    )


def _user_ratings(site: Site, pair: Pairs) -> tuple[int, Array | None, Array]:
    """The user's number of reviews, and each column's count and mean: None and NaN if the model does not hold them."""
    table, (code, rows, _) = site.table, pair.profiles
    if not table.holds_reviews and code[0] >= 0 and table.user_count[code[0]]:
        return int(table.user_count[code[0]]), None, np.full(len(table.scales), np.nan)
    (counts,), (sums,) = row_totals(rows)
    return int(rows.stop[0] - rows.start[0]), counts, means_of(counts, sums)


def _contributions(site: Site, pair: Pairs, criteria: Array, usual: Array) -> tuple[Array, Array]:
    """Each criterion's weight, and its part in the overall rating.

    That is its term in the model's own weighted mean, or else its slope times its distance from the usual.
    """
    table = site.table
    if table.n_criteria and site.fitted.method.states_weights(table):
        own = site.fitted.method.weights(table, pair, criteria[None])
        return own[0], own[0] * table.on_overall_scale(criteria)
    slope, _ = slopes(site, pair.profiles.rows, int(pair.item[0]))
    return shares_of(site, slope * table.span[1:]), slope * np.nan_to_num(criteria - usual)


def _picks(site: Site, pair: Pairs, past_items: list[dict[str, Any]]) -> Iterator[Fact]:
    """Those of the items that the ranker credits which the user liked."""
    rows = pair.profiles.rows
    _, position = rows.entries()
    position = position[rows.values[position, 0] >= site.liking]
    liked = dict(zip(rows.other[position].tolist(), rows.values[position, 0].tolist(), strict=True))
    codes = [code for code in site.fitted.items.codes([one["item"] for one in past_items]).tolist() if code in liked]
    if codes := codes[:_CITED]:
        named = zip(codes, site.named(np.array(codes)), strict=True)
        cited = [{"item": item, "title": title, "rating": site.shown(0, liked[code])} for code, (item, title) in named]
        yield facts.pick(site.words, items=cited)
