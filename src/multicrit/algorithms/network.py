"""A small network that gives an expected rating and a distribution over its levels.

outputs = [relu(x A), x] B,  where x is the standardised features and a one. The first output is the rating. The others,
plus  Σⱼ cⱼ × hintⱼ,  are the levels' logits; a hint is log-odds that already have a value for each level.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_HIDDEN = 24
_LIMIT = 6.0  # standard deviations; features are clipped there, so that nothing is extrapolated far
_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _RATE = 512, 10, 100, 2500, 0.004
# Penalties on squared weights against the summed loss, at 30,000 rows. They grow as 1 / √rows.
_HIDDEN_PENALTY, _DIRECT_PENALTY, _HINT_PENALTY, _PENALTY_ROWS = 45.0, 600.0, 10.0, 30_000


class Network(NamedTuple):
    levels: Array  # (levels,)
    centre: Array  # (features,)
    scale: Array  # (features,)
    inner: Array  # (features + 1, hidden): A
    outer: Array  # (hidden + features + 1, 1 + levels): B
    trust: Array  # (hints,): c

    def inputs(self, features: Array) -> Array:
        """x (features + 1, rows) from features (features, rows)."""
        inputs = np.ones((len(features) + 1, features.shape[1]), self.scale.dtype)
        np.subtract(features, self.centre[:, None], out=inputs[:-1])
        inputs[:-1] *= self.scale[:, None]
        return inputs.clip(-_LIMIT, _LIMIT, out=inputs)

    def predict(self, inputs: Array, hints: Array) -> tuple[Array, Array]:
        """The expected ratings (rows,) and the chances (levels, rows), given hints (hints, levels, rows).

        The expected rating is halfway between the first output and the distribution's mean, which err differently.
        """
        _, rating, chances = _forward(self.inner, self.outer, self.trust, inputs, hints)
        return (rating.clip(self.levels[0], self.levels[-1]) + self.levels @ chances) / 2, chances


def _forward(inner: Array, outer: Array, trust: Array, inputs: Array, hints: Array) -> tuple[Array, Array, Array]:
    hidden = inner.T @ inputs
    np.maximum(hidden, 0, out=hidden)
    outputs = outer[:_HIDDEN].T @ hidden + outer[_HIDDEN:].T @ inputs
    logits = outputs[1:] + (trust @ hints.reshape(len(trust), -1)).reshape(hints.shape[1:])
    logits -= logits.max(axis=0)
    chances = np.exp(np.maximum(logits, -30, out=logits), out=logits)
    chances /= chances.sum(axis=0)
    return hidden, outputs[0], chances


def train(features: Array, hints: Array, targets: Array, levels: Array, noise: float, seed: int) -> Network:
    """Fit to `targets` (levels, rows), which sum to 1 in each row, by Adam.

    The loss is the squared error of both ratings, the log loss, and penalties that make the model nearly linear when
    the rows are few. `noise` is roughly the share of the variance that cannot be explained; it scales the last two.
    """
    random, (count, rows) = np.random.default_rng(seed), features.shape
    centre, spread = features.mean(axis=1, dtype=float), features.std(axis=1, dtype=float)
    scale = np.where(spread > 1e-4, 1 / np.maximum(spread, 0.02), 0)
    usual = (targets.sum(axis=1, dtype=float) + 0.1) / (rows + 0.1 * len(levels))
    mean = usual @ levels
    unit = max(np.sqrt(usual @ (levels - mean) ** 2), 1e-30)
    values, basis, base = (a.astype(np.float32) for a in ((levels - mean) / unit, _basis(len(levels)), np.log(usual)))

    shapes = (count + 1, _HIDDEN), (_HIDDEN + count + 1, len(basis)), (len(hints),)
    weights, gradient, penalty, momentum, power = np.zeros((5, sum(map(np.prod, shapes))), np.float32)
    (inner, outer, trust), slopes, penalties = (_views(flat, shapes) for flat in (weights, gradient, penalty))
    inner[:] = random.normal(0, 0.5 / np.sqrt(count + 1), inner.shape)
    penalties[0][:-1] = penalties[1][:_HIDDEN] = _HIDDEN_PENALTY * noise
    penalties[1][_HIDDEN:-1], penalties[2][:] = _DIRECT_PENALTY * noise**2, _HINT_PENALTY * noise**2
    penalty *= np.sqrt(_PENALTY_ROWS / rows) / rows

    def outer_on_levels() -> Array:
        full = outer @ basis
        full[-1, 1:] += base
        return full

    network = Network(levels, centre.astype(np.float32), scale.astype(np.float32), inner, outer, trust)
    order, pieces = random.permutation(rows), max(1, rows // _BATCH)
    shuffled = network.inputs(features.take(order, -1)), hints.take(order, -1), targets.take(order, -1)
    batches = list(
        zip(*(map(np.ascontiguousarray, np.array_split(part, pieces, -1)) for part in shuffled), strict=True)
    )
    steps = int(np.clip(_EPOCHS * len(batches), _FEWEST_STEPS / noise, _MOST_STEPS))
    for step in range(steps):
        inputs, hint, target = batches[step % len(batches)]
        hidden, rating, chances = _forward(inner, outer_on_levels(), trust, inputs, hint)
        expected, actual = values @ chances, values @ target
        by_level = (expected - actual) * (values[:, None] - expected) * chances + noise * (chances - target)
        error = (basis[:, 1:] @ by_level + basis[:, :1] * (rating - actual)) / len(actual)
        slopes[0][:] = inputs @ ((outer[:_HIDDEN] @ error) * (hidden > 0)).T
        slopes[1][:_HIDDEN], slopes[1][_HIDDEN:] = hidden @ error.T, inputs @ error.T
        slopes[2][:] = hint.reshape(len(hint), -1) @ by_level.ravel() / len(actual)
        gradient += penalty * weights
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / (step + 1)) * (gradient**2 - power)
        weights -= _RATE * min(1, 2 - 2 * step / steps) * momentum / (np.sqrt(power) + 1e-8)
        weights[np.abs(weights) < 1e-9] = 0  # idle weights would decay into subnormal numbers, which are slow
    full = outer_on_levels().astype(float)
    full[:, 0] *= unit
    full[-1, 0] += mean
    return Network(levels, centre, scale, inner.astype(float), full, trust.astype(float))


def _basis(levels: int) -> Array:
    """B is learnt as B' × this (levels, 1 + levels): the rating, then polynomials on the levels, smaller if wavier."""
    polynomials = np.linalg.qr(np.vander(np.linspace(-1, 1, levels), increasing=True))[0].T * np.sqrt(levels)
    basis = np.zeros((levels, 1 + levels))
    basis[0, 0], basis[1:, 1:] = 1, polynomials[1:] * np.maximum(0.5 ** np.arange(levels - 1), 0.1)[:, None]
    return basis


def _views(flat: Array, shapes: tuple[tuple[int, ...], ...]) -> list[Array]:
    pieces = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
