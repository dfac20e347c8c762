"""A small multilayer perceptron whose output is a softmax over the levels of a rating.

logits = x D + relu(x A) B + Σⱼ cⱼ × offsetⱼ,  where x is the standardised features and a one, and an offset is
log-odds that already have a value for each level. Arrays have a column for each example.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_HIDDEN = 24
LIMIT = 6.0  # standard deviations; features are clipped there, so that nothing is extrapolated far
_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _RATE = 512, 10, 100, 800, 0.004
# Penalties on squared weights against the summed loss, at 30,000 rows. They grow as 1 / √rows.
_HIDDEN_PENALTY, _DIRECT_PENALTY, _OFFSET_PENALTY, _PENALTY_ROWS = 45.0, 600.0, 10.0, 30_000


class Weights(NamedTuple):
    first: Array  # (hidden + levels, features + 1): A and D, transposed
    second: Array  # (levels, hidden): B, transposed
    trust: Array  # (offsets,): c

    def forward(self, inputs: Array, offsets: Array | None = None) -> tuple[Array, Array]:
        """The hidden units and the chances, from inputs (features + 1, rows) and offsets (offsets × levels, rows)."""
        outputs, units = self.first @ inputs, self.second.shape[1]
        hidden, logits = np.maximum(outputs[:units], 0), outputs[units:]
        logits += self.second @ hidden
        if offsets is not None:
            logits += (self.trust @ offsets.reshape(len(self.trust), logits.size)).reshape(logits.shape)
        logits -= logits.max(axis=0)
        chances = np.exp(np.maximum(logits, -30, out=logits), out=logits)
        chances /= chances.sum(axis=0)
        return hidden, chances

    def gradient(self, inputs: Array, offsets: Array, targets: Array, values: Array, noise: float) -> Weights:
        """Of the mean over rows of  ½ (expected − actual value)² + noise × log loss,  by backpropagation."""
        hidden, chances = self.forward(inputs, offsets)
        expected = values @ chances
        error = (expected - values @ targets) * (values[:, None] - expected) * chances + noise * (chances - targets)
        error /= len(expected)
        first = np.concatenate([(self.second.T @ error) * (hidden > 0), error]) @ inputs.T
        return Weights(first, error @ hidden.T, offsets.reshape(len(self.trust), error.size) @ error.ravel())


class Standardiser(NamedTuple):
    centre: Array  # (features + 1, 1)
    scale: Array

    @classmethod
    def of(cls, features: Array) -> Standardiser:
        """From features (features + 1, rows), the last of which is a one and stays so."""
        centre, spread = features.mean(axis=1, dtype=float), features.std(axis=1, dtype=float)
        scale = np.where(spread > 1e-4, 1 / np.maximum(spread, 0.02), 0)
        centre[-1], scale[-1] = 0, 1
        return cls(centre[:, None], scale[:, None])

    def apply(self, features: Array) -> Array:
        """In place."""
        features -= self.centre
        features *= self.scale
        return np.minimum(np.maximum(features, -LIMIT, out=features), LIMIT, out=features)


def train(
    inputs: Array, offsets: Array, targets: Array, levels: Array, anchor: Array, noise: float, caution: float, seed: int
) -> Weights:
    """Fit float32 arrays in random order to `targets` (levels, rows), by Adam (Kingma and Ba, 2015).

    `anchor @ inputs` is a first guess at the rating less its mean. It tilts the usual chances, and penalties draw the
    model toward that when the rows are few; `caution` multiplies them. `noise` is roughly the share of the variance
    that cannot be explained; it scales them and the log loss.
    """
    count, rows = inputs.shape
    usual = (targets.sum(axis=1, dtype=float) + 0.1) / (rows + 0.1 * len(levels))
    values = levels - usual @ levels
    spread = max(np.sqrt(usual @ values**2), 1e-30)
    values, basis = (values / spread).astype(np.float32), _basis(len(levels))
    start = np.outer(values, anchor / spread)
    start[:, -1] += np.log(usual)

    shapes = (_HIDDEN + basis.shape[1], count), (basis.shape[1], _HIDDEN), (len(offsets) // len(levels),)
    flat, gradient, penalty, momentum, power = np.zeros((5, sum(map(np.prod, shapes))), np.float32)
    learnt, slopes, penalties = (_views(one, shapes) for one in (flat, gradient, penalty))
    learnt.first[:_HIDDEN] = np.random.default_rng(seed).normal(0, 0.5 / np.sqrt(count), (_HIDDEN, count))
    penalties.first[:_HIDDEN, :-1] = penalties.second[:] = _HIDDEN_PENALTY * noise
    penalties.first[_HIDDEN:, :-1], penalties.trust[:] = _DIRECT_PENALTY * noise**2, _OFFSET_PENALTY * noise**2
    penalty *= caution * np.sqrt(_PENALTY_ROWS / rows) / rows

    def on_levels() -> Weights:
        first = np.concatenate([learnt.first[:_HIDDEN], basis @ learnt.first[_HIDDEN:] + start], dtype=np.float32)
        return Weights(first, basis @ learnt.second, learnt.trust)

    pieces = (np.array_split(part, max(1, rows // _BATCH), axis=1) for part in (inputs, offsets, targets))
    batches = [tuple(map(np.ascontiguousarray, batch)) for batch in zip(*pieces, strict=True)]
    steps = int(np.clip(_EPOCHS * len(batches), _FEWEST_STEPS / noise, _MOST_STEPS))
    for step in range(steps):
        some_inputs, some_offsets, some_targets = batches[step % len(batches)]
        first, second, slopes.trust[:] = on_levels().gradient(some_inputs, some_offsets, some_targets, values, noise)
        slopes.first[:_HIDDEN], slopes.first[_HIDDEN:] = first[:_HIDDEN], basis.T @ first[_HIDDEN:]
        slopes.second[:] = basis.T @ second
        gradient += penalty * flat
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / (step + 1)) * (gradient**2 - power)
        flat -= _RATE * min(1, 2 - 2 * step / steps) * momentum / (np.sqrt(power) + 1e-8)
        flat[np.abs(flat) < 1e-9] = 0  # idle weights would decay into subnormal numbers, which are slow
    return Weights(*(one.astype(float) for one in on_levels()))


def _basis(levels: int) -> Array:
    """Logits are learnt as sums of these polynomials (levels, levels − 1), which are smaller if wavier."""
    polynomials = np.linalg.qr(np.vander(np.linspace(-1, 1, levels), increasing=True))[0] * np.sqrt(levels)
    return (polynomials[:, 1:] * np.maximum(0.5 ** np.arange(levels - 1), 0.1)).astype(np.float32)


def _views(flat: Array, shapes: tuple[tuple[int, ...], ...]) -> Weights:
    pieces = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return Weights(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))
