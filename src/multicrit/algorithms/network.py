"""A small network that gives a distribution over the levels of a rating.

logits = [relu(x A), x] B Φ + Σⱼ cⱼ × hintⱼ,  where x is the standardised features and a one, the hints are log-odds that
already have a value for each level, and the rows of Φ are polynomials over the levels, the wavier the smaller.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

P = dict(
    hidden=32, batch=256, epochs=12, lo=300, hi=4000, rate=0.01, l2=10.0, l2lin=10.0, l2out=10.0, kappa=0.3, decay=0.5
)
_LIMIT = 6.0  # standard deviations; features are clipped there, so that nothing is extrapolated far


class Network(NamedTuple):
    centre: Array  # (features,)
    scale: Array  # (features,)
    inner: Array  # (features + 1, hidden): A
    outer: Array  # (hidden + features + 1, levels): B Φ
    trust: Array  # (hints,): c

    def chances(self, features: Array, hints: Array) -> Array:
        """(rows, levels) from features (features, rows) and hints (hints, levels, rows)."""
        return _forward(self.inner, self.outer, self.trust, _inputs(features, self.centre, self.scale), hints)[1]


def _inputs(features: Array, centre: Array, scale: Array) -> Array:
    inputs = np.ones((len(features) + 1, features.shape[1]), scale.dtype)
    np.subtract(features, centre[:, None], out=inputs[:-1])
    inputs[:-1] *= scale[:, None]
    return inputs.clip(-_LIMIT, _LIMIT, out=inputs)


def _forward(inner: Array, outer: Array, trust: Array, inputs: Array, hints: Array) -> tuple[Array, Array]:
    hidden = np.maximum(inner.T @ inputs, 0)
    logits = outer[: len(hidden)].T @ hidden + outer[len(hidden) :].T @ inputs + np.einsum("h,hlr->lr", trust, hints)
    logits -= logits.max(axis=0)
    chances = np.exp(logits.clip(-30, out=logits), out=logits)
    chances /= chances.sum(axis=0)
    return hidden, chances


def train(features: Array, hints: Array, targets: Array, levels: Array, seed: int, **over) -> Network:
    """Fit to `targets` (levels, rows), which sum to 1 in each row, by Adam.

    The loss is the squared error of the expected rating, plus some log loss, plus a fixed penalty on the weights. As
    the penalty does not grow with the rows, few rows give a nearly linear model and many rows a flexible one.
    """
    p = P | over
    random = np.random.default_rng(seed)
    count, rows = features.shape
    centre, spread = features.mean(axis=1, dtype=float), features.std(axis=1, dtype=float)
    scale = np.where(spread > 1e-4, 1 / np.maximum(spread, 0.02), 0)
    usual = (targets.sum(axis=1, dtype=float) + 0.1) / (rows + 0.1 * len(levels))
    values = levels - usual @ levels
    values = (values / max(np.sqrt(usual @ values**2), 1e-30)).astype(np.float32)
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, len(levels)), increasing=True))[0].T * np.sqrt(len(levels))
    basis = (basis * np.maximum(p["decay"] ** np.arange(-1.0, len(levels) - 1), 0.1)[:, None])[1:].astype(np.float32)
    base = np.log(usual).astype(np.float32)

    H = p["hidden"]
    shapes = (count + 1, H), (H + count + 1, len(basis)), (len(hints),)
    weights, gradient, penalty, mean, square, average = np.zeros((6, sum(map(np.prod, shapes))), np.float32)
    (inner, outer, trust), slopes, penalties = (_views(flat, shapes) for flat in (weights, gradient, penalty))
    inner[:] = random.normal(0, 0.5 / np.sqrt(count + 1), inner.shape)
    penalties[0][:-1], penalties[1][:H], penalties[1][H:-1], penalties[2][:] = p["l2"], p["l2out"], p["l2lin"], 1
    penalties[1][-1] = 0.1
    penalty /= rows

    batches = max(1, rows // p["batch"])
    order = random.permutation(rows)[: rows // batches * batches].reshape(batches, -1)
    inputs = _inputs(features, centre.astype(np.float32), scale.astype(np.float32))
    data = [
        [np.ascontiguousarray(array[..., batch], np.float32) for array in (inputs, hints, targets)] for batch in order
    ]
    steps = int(np.clip(p["epochs"] * batches, p["lo"], p["hi"]))
    for step in range(steps):
        x, hint, target = data[step % batches]
        full = outer @ basis
        full[-1] += base
        hidden, chances = _forward(inner, full, trust, x, hint)
        expected = values @ chances
        error = (expected - values @ target) * chances * (values[:, None] - expected) + p["kappa"] * (chances - target)
        error /= x.shape[1]
        reduced = basis @ error
        slopes[1][:H], slopes[1][H:] = hidden @ reduced.T, x @ reduced.T
        slopes[2][:] = hint.reshape(len(hint), -1) @ error.ravel()
        slopes[0][:] = x @ ((outer[:H] @ reduced) * (hidden > 0)).T
        gradient += penalty * weights
        mean += 0.1 * (gradient - mean)
        square += max(0.01, 1 / (step + 1)) * (gradient**2 - square)
        weights -= p["rate"] * min(1, 2 - 2 * step / steps) * mean / (np.sqrt(square) + 1e-8)
    full = (outer @ basis).astype(float)
    full[-1] += base
    return Network(centre, scale, inner.astype(float), full, trust.astype(float))


def _views(flat: Array, shapes: tuple[tuple[int, ...], ...]) -> list[Array]:
    pieces = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
