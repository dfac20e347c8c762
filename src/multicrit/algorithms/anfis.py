"""ANFIS (Jang, 1993) as a regressor in the style of scikit-learn, which it does not need."""

import itertools
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

from multicrit.algorithms.blanks import BlankFiller
from multicrit.algorithms.distinct import distinct_rows
from multicrit.algorithms.hybrid_learning import Examples, LeastSquares, learn
from multicrit.algorithms.subtractive import subtractive_clusters
from multicrit.algorithms.sugeno import Indices, Sugeno
from multicrit.compute import Floats
from multicrit.errors import MulticritError

MAX_CLUSTERED_ROWS = 2_000
MAX_COEFFICIENTS = 4_000  # least squares is cubic in rules × (inputs + 1)
MIN_CHECKING_ROWS = 5
UNCHECKED_RIDGE = 1.0
BELL_SLOPE = 2.0
HALF_HEIGHT = np.sqrt(2 * np.log(2))  # a Gaussian falls to 1/2 this many widths out, and a bell one width out


@dataclass(eq=False)
class Anfis:
    """First-order Sugeno rules, trained by hybrid learning. NaN in X is a blank, filled from the rest of its row.

    radius      of the subtractive clustering that gives the rules, as a share of each column's range
    max_rules   that the clustering may give
    grid        instead of clustering, spread this many terms over each input and make a rule of every combination
    start       instead of either, train these rules further, and stay near their consequents
    membership  "gaussian" or "bell"
    epochs      at most; 1 is least squares alone
    patience    stop after this many epochs with no lower checking error
    ridge       pull of the consequents toward one linear regression (or `start`); None lets the checking rows choose
    check_share of the rows, kept aside as the checking set when `fit` is given none; 0 trains on them all

    After `fit`: `rules_` (a `Sugeno`), `curve_` (epochs, 2) of training and checking RMSE, `ridge_` and `filler_`.
    """

    radius: float = 0.5
    max_rules: int = 12
    grid: int | None = None
    start: Sugeno | None = None
    membership: Literal["gaussian", "bell"] = "gaussian"
    epochs: int = 50
    patience: int = 10
    ridge: float | None = None
    check_share: float = 0.2
    seed: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike, check: tuple[ArrayLike, ArrayLike] | None = None) -> Self:
        """Learn y (n,) from X (n, inputs). `check` is a checking set (X, y), which only picks the epoch and ridge."""
        self._check_settings()
        inputs, targets = _checked_examples(X, y, None if self.start is None else len(self.start.premises))
        filler = BlankFiller.fit(inputs)
        inputs = filler.fill(inputs)
        shuffled = np.random.default_rng(self.seed).permutation(len(inputs))
        everything = training = checking = Examples.of(inputs, targets)
        if check is not None:
            check_inputs, check_targets = _checked_examples(*check, inputs.shape[1])
            checking = Examples.of(filler.fill(check_inputs), check_targets)
        elif (kept_aside := int(self.check_share * len(inputs))) >= MIN_CHECKING_ROWS:
            checking, training = (Examples.of(inputs[rows], targets[rows]) for rows in np.split(shuffled, [kept_aside]))

        sample = shuffled[:MAX_CLUSTERED_ROWS]
        start = self._first_rules(inputs[sample], targets[sample], training) if self.start is None else self.start
        ridge = UNCHECKED_RIDGE if self.ridge is None and checking is training else self.ridge
        rules, ridge, curve = learn(start, training, checking, epochs=self.epochs, patience=self.patience, ridge=ridge)
        if training is not everything:  # the rows kept aside have made their choices, and can now teach too
            solved = LeastSquares(everything, start.consequents).solve(
                rules.firing(everything.inputs), np.array([ridge])
            )
            rules = replace(rules, consequents=solved[0])
        self.rules_, self.ridge_, self.curve_, self.filler_ = rules, ridge, curve, filler
        self.n_features_in_ = inputs.shape[1]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        if not hasattr(self, "rules_"):
            raise MulticritError("This Anfis has no rules yet. Call fit(X, y) first.")
        return self.rules_.predict(self.filler_.fill(_checked_inputs(X, self.n_features_in_)))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R², the share of y's variance that the predictions account for."""
        inputs, targets = _checked_examples(X, y)
        error = np.mean((self.predict(inputs) - targets) ** 2)
        return float(1 - error / targets.var() if targets.var() > 0 else np.isclose(error, 0))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params():
            raise MulticritError(f"Anfis has no setting {min(unknown)!r}. It has: {', '.join(self.get_params())}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so multicrit does not depend on it."""
        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def _check_settings(self) -> None:
        demands = {
            "radius must be above 0": self.radius > 0,
            "max_rules, epochs and patience must be 1 or more": min(self.max_rules, self.epochs, self.patience) >= 1,
            "grid must be 2 or more": self.grid is None or self.grid >= 2,
            "membership must be 'gaussian' or 'bell'": self.membership in ("gaussian", "bell"),
            "ridge must be 0 or more": self.ridge is None or self.ridge >= 0,
            "check_share must be at least 0 and below 1": 0 <= self.check_share < 1,
        }
        for demand, met in demands.items():
            if not met:
                raise MulticritError(f"ANFIS cannot use these settings: {demand}.")

    def _first_rules(self, inputs: Floats, targets: Floats, training: Examples) -> Sugeno:
        """Premises from the grid or the clusters, and in every rule the same linear regression."""
        columns = inputs.shape[1]
        if self.grid is None:
            centres, widths, terms = _clustered_terms(inputs, targets, self.radius, self.max_rules)
            _check_size(len(terms), columns)
        else:
            _check_size(self.grid**columns, columns)
            centres, widths, terms = _grid_terms(training.inputs, self.grid)
        widths = np.broadcast_to(np.where(widths > 0, widths, 1)[:, None], centres.shape)
        if self.membership == "bell":
            premises = np.stack([centres, widths * HALF_HEIGHT, np.full(centres.shape, BELL_SLOPE)], axis=-1)
        else:
            premises = np.stack([centres, widths], axis=-1)
        one_rule = LeastSquares(training, np.zeros((1, columns + 1)))
        regression = one_rule.solve(np.ones((len(training.inputs), 1)), np.zeros(1))[0]
        return Sugeno(np.ascontiguousarray(premises), terms, np.repeat(regression, len(terms), axis=0))


def _clustered_terms(inputs: Floats, targets: Floats, radius: float, limit: int) -> tuple[Floats, Floats, Indices]:
    """Gaussian centres (inputs, terms) and widths (inputs,), with a rule for each cluster of inputs and target.

    A repeated row counts once: otherwise the commonest one (in reviews, top marks throughout) leaves room for no other.
    """
    points = np.column_stack([inputs, targets])
    clusters = subtractive_clusters(points[distinct_rows(points)[0]], radius, limit=limit)
    terms = np.repeat(np.arange(len(clusters.rows))[:, None], inputs.shape[1], axis=1)
    return clusters.points[:, :-1].T, clusters.widths[:-1], terms


def _grid_terms(inputs: Floats, count: int) -> tuple[Floats, Floats, Indices]:
    """As `_clustered_terms`, with evenly spaced terms that cross at half height."""
    centres = np.linspace(inputs.min(axis=0), inputs.max(axis=0), count, axis=1)
    terms = np.array(list(itertools.product(range(count), repeat=inputs.shape[1])))
    return centres, (centres[:, 1] - centres[:, 0]) / 2 / HALF_HEIGHT, terms


def _check_size(rules: int, columns: int) -> None:
    if rules * (columns + 1) > MAX_COEFFICIENTS:
        raise MulticritError(
            f"{rules:,} rules of {columns} inputs are over the limit of {MAX_COEFFICIENTS:,} coefficients. "
            "Leave grid unset, or lower max_rules."
        )


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise MulticritError(f"{name} must hold only numbers: {error}") from error


def _checked_inputs(X: ArrayLike, columns: int | None) -> Floats:
    inputs = _numbers(X, "X")
    if inputs.ndim != 2 or inputs.shape[1] == 0 or columns not in (None, inputs.shape[1]):
        raise MulticritError(f"X must have shape (rows, {columns or 'inputs'}), not {inputs.shape}.")
    if np.isinf(inputs).any():
        raise MulticritError("X holds an infinite value. Give a blank as NaN.")
    return inputs


def _checked_examples(X: ArrayLike, y: ArrayLike, columns: int | None = None) -> tuple[Floats, Floats]:
    inputs, targets = _checked_inputs(X, columns), _numbers(y, "y")
    if len(inputs) == 0 or targets.shape != (len(inputs),) or not np.isfinite(targets).all():
        raise MulticritError(
            f"X needs 1 or more rows and y a finite number for each; got {inputs.shape}, {targets.shape}."
        )
    return inputs, targets
