"""The posterior of each user's (or item's) biases and factors, given the other side's.

With every column standardised, a review is  y = a + b + W (p ∘ q) + noise,  where a and p are the row's own biases and
factors, b and q the other side's, and the noise is normal with covariance Σ / (the two rows' weights).

q was itself fitted to the review, so using it as it stands would count the review twice. To first order, taking the
review out of q adds  −surprise × (give ∘ p + lean)  to the gradient for p. The surprise is the review's squared
standardised residual; `give` and `lean` say how far q moves for one review, and come from its posterior covariance.

A row's state is float32: biases (columns), factors, give and lean (rank each), the variance of its biases' mean, and
its weight.
"""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms import lanes
from multicrit.algorithms.symmetric import add_outer, invert, padded
from multicrit.compute import Array, inner_kernel, kernel
from multicrit.data.table import Rows

VARIANCE, WEIGHT = -2, -1
_CAUTION = 1.1  # the first-order correction falls a little short
_MOST_WEIGHT = 5.0


class Likelihood(NamedTuple):
    """How biases and factors give ratings. `size` is columns + rank."""

    centre: Array  # (columns,)
    unit: Array  # (columns,): y = (rating − centre) / unit
    loadings: Array  # (columns, rank): W
    information: Array  # (size, size): [I W]ᵀ Σ⁻¹ [I W]
    gauge: Array  # (columns,): from a review's residuals to one number with unit variance
    usual_reviews: float  # how many reviews' worth of belief there is that a row's weight is 1


class Totals(NamedTuple):
    """Sums over rows, from which the shared parameters are learnt. Each is the lower triangle of (size, size)."""

    covariance: Array  # of the posteriors
    blur: Array  # the covariance of (a, p ∘ q) that comes of this side's doubt, over the reviews
    scatter: Array  # of (residuals, p ∘ q), over the reviews
    unseen: Array  # the information that blanks withhold


class _Work(NamedTuple):
    """What one row's reviews come to, and scratch space. Every side is padded to whole lanes."""

    gram: Array  # the weighted sum of outer products of (residuals, q, 1)
    unseen: Array  # the information that their blanks withhold
    echo: Array  # (2 × rank,): the other side's give and lean, weighted by surprise
    review: Array  # (residuals, q, 1)
    own_loadings: Array  # (rank, columns): (W ∘ p)ᵀ
    scratch: Array  # (columns + 1, size)
    blanks: Array  # (columns,)


def solve_rows(
    rows: Rows, state: Array, other: Array, prior_mean: Array, prior_precision: Array, model: Likelihood
) -> tuple[Array, Array]:
    """Replace each row's `state` by its posterior. Returns how much each row's reviews told, and `Totals`, stacked.

    With x = (1, …, 1, q) for a review, the precision is  prior + Σ weight × information ∘ x xᵀ,  and one Newton step
    from the old state gives the mean. The row's weight is 1 over its mean surprise, drawn toward 1.
    """
    columns, rank = model.loadings.shape
    size = columns + rank
    side, wider = padded(size), padded(size + 1)
    shapes = (wider, wider), (side, side), (padded(2 * rank),), (wider,), (rank, padded(columns)), (columns + 1, side)
    work = _Work(*(np.zeros(shape) for shape in shapes), np.zeros(columns, np.int64))  # type: ignore[call-arg]
    told, totals = np.zeros(len(state)), np.zeros((4, size, size))
    _solve_rows(rows, state, other, prior_mean, prior_precision, model, work, Totals(*totals), told)
    return told, totals


@kernel
def _solve_rows(
    rows: Rows,
    state: Array,
    other: Array,
    prior_mean: Array,
    prior_precision: Array,
    model: Likelihood,
    work: _Work,
    totals: Totals,
    told: Array,
) -> None:
    size = len(prior_precision)
    for row in range(len(state)):
        own, count = state[row], rows.stop[row] - rows.start[row]
        misfit = _sum_reviews(rows, row, own, other, model, work)
        own[WEIGHT] = min(1 / (1 + misfit / (model.usual_reviews + count)), _MOST_WEIGHT)
        _newton_system(own, count, work, prior_mean[row], prior_precision, model, totals, work.review)
        invert(work.unseen, size, work.scratch[0])
        told[row] = _adopt(own, work.unseen, work.review, prior_precision, model)
        for at in range(size if count else 0):
            for second in range(at + 1):
                totals.covariance[at, second] += work.unseen[at, second]
                totals.blur[at, second] += own[WEIGHT] * work.unseen[at, second] * work.gram[at, second]


@inner_kernel(fastmath={"contract", "reassoc", "arcp"})
def _sum_reviews(rows: Rows, row: int, own: Array, other: Array, model: Likelihood, work: _Work) -> float:
    """Fill `work` from one row's reviews, and return by how much their surprises exceed 1 each."""
    columns, rank = model.loadings.shape
    size, width, review = columns + rank, other.shape[1], work.review
    work.gram.fill(0)
    work.unseen.fill(0)
    work.echo.fill(0)
    gauge_total, misfit = 0.0, 0.0
    for column in range(columns):
        gauge_total += model.gauge[column]
        for factor in range(rank):
            work.own_loadings[factor, column] = model.loadings[column, factor] * own[columns + factor]
    for position in range(rows.start[row], rows.stop[row]):
        code, blank_count, gauged = rows.other[position], 0, 0.0
        weight = other[code, WEIGHT]
        for first in range(0, columns, lanes.WIDTH):
            match = lanes.repeat(0.0)
            for factor in range(rank):
                loadings = lanes.load(work.own_loadings, factor * work.own_loadings.shape[1] + first)
                match = match + loadings * lanes.repeat(np.float64(other[code, columns + factor]))
            lanes.store(review, first, match)
        for column in range(columns):
            rating = (rows.values[position, column] - model.centre[column]) / model.unit[column]
            review[column] = rating - own[column] - other[code, column] - review[column]
            if np.isnan(rating):
                work.blanks[blank_count], review[column] = column, 0
                blank_count += 1
        if blank_count == columns:
            continue
        for at in range(columns, size):
            review[at] = other[code, at]
        review[size] = 1
        if blank_count:
            _fill_blanks(review, work.blanks, blank_count, model.information, weight, work.unseen, work.scratch)
        for column in range(columns):
            gauged += model.gauge[column] * review[column]
        misfit += weight * gauged**2 - 1
        surprise = lanes.repeat(_CAUTION * weight * weight * own[WEIGHT] * gauged**2)
        for first in range(0, 2 * rank, lanes.WIDTH):  # may read the state's last two numbers too
            give_and_lean = lanes.load(other, code * width + size + first)
            lanes.store(work.echo, first, lanes.load(work.echo, first) + surprise * give_and_lean)
        add_outer(work.gram, review, weight)
    # The biases were fitted to these reviews, so the residuals understate the noise.
    return misfit + 2 * work.gram[size, size] * own[VARIANCE] * gauge_total**2


@inner_kernel(fastmath=True)
def _fill_blanks(
    review: Array, blanks: Array, count: int, information: Array, weight: float, unseen: Array, scratch: Array
) -> None:
    """Give each blank its expected residual, and add the information that the blanks withhold to `unseen`.

    The rows of `scratch` become the columns of the Cholesky factor of `information` that belong to the blanks.
    """
    size, columns = len(information), len(blanks)
    for blank in range(count):
        column = blanks[blank]
        for at in range(size):
            scratch[blank, at] = information[column, at]
            for earlier in range(blank):
                scratch[blank, at] -= scratch[earlier, column] * scratch[earlier, at]
        scale = 1 / np.sqrt(scratch[blank, column])
        for at in range(size):
            scratch[blank, at] *= scale
            scratch[columns, at] = scratch[blank, at] * (1 if at < columns else review[at])
        add_outer(unseen, scratch[columns], weight)
    for blank in range(count - 1, -1, -1):
        pull = 0.0
        for column in range(columns):
            pull += scratch[blank, column] * review[column]
        review[blanks[blank]] = -pull / scratch[blank, blanks[blank]]


@inner_kernel(fastmath=True)
def _newton_system(
    own: Array,
    count: int,
    work: _Work,
    prior_mean: Array,
    prior_precision: Array,
    model: Likelihood,
    totals: Totals,
    gradient: Array,
) -> None:
    """Write the gradient at the old state. `work.gram` becomes Σ weight × x xᵀ, and `work.unseen` the precision."""
    columns, rank = model.loadings.shape
    size, weight, gram, precision = columns + rank, own[WEIGHT], work.gram, work.unseen
    unweighted = count / max(gram[size, size], 1e-30)  # a blank's variance is Σ / weight, so its weight cancels
    for at in range(size):
        is_bias = at < columns
        give = 0 if is_bias else work.echo[at - columns]
        pull = 0 if is_bias else -give * own[at] - work.echo[at - columns + rank]
        for column in range(columns):
            pull += model.information[at, column] * gram[size if is_bias else at, column]
        pull *= weight
        for second in range(size):
            pull += prior_precision[at, second] * (prior_mean[second] - own[second])
        gradient[at] = pull
        scale = weight * (1 if is_bias else own[at])
        for second in range(at + 1):
            totals.scatter[at, second] += scale * gram[at, second] * (1 if second < columns else own[second])
            totals.unseen[at, second] += unweighted * precision[at, second]
            if second < columns:
                gram[at, second] = gram[size, size if is_bias else at]
            told = model.information[at, second] * gram[at, second] - precision[at, second]
            precision[at, second] = prior_precision[at, second] + weight * told
        precision[at, at] += weight * give


@inner_kernel(fastmath=True)
def _adopt(own: Array, covariance: Array, gradient: Array, prior_precision: Array, model: Likelihood) -> float:
    """Take the Newton step, and return how many of the row's numbers rest on its reviews rather than on the prior."""
    columns, rank = model.loadings.shape
    size = columns + rank
    told, own[VARIANCE] = float(size), 0
    for at in range(size):
        step, with_biases = 0.0, 0.0
        for second in range(size):
            step += covariance[at, second] * gradient[second]
            told -= covariance[at, second] * prior_precision[at, second]
        own[at] += step
        for column in range(columns):
            with_biases += covariance[at, column] * (1 if at < columns else model.information[at, column])
        if at < columns:
            own[VARIANCE] += with_biases / columns**2
        else:
            own[at + rank], own[at + 2 * rank] = covariance[at, at] * model.information[at, at], with_biases
    return max(told, 0.0)
