"""From what is known of a pair to its expected overall rating and a calibrated distribution over the levels."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.network import Network, train
from multicrit.compute import Array
from multicrit.parts import Part

_COVERAGE = 0.805
_MASSES = np.linspace(0.5, 0.9, 21)
_CALIBRATION_ROWS = 20_000
_CORRECTION_ROWS = 60_000
_CORRECTION_PENALTY = 3000.0


class Clues(NamedTuple):
    """What a head is told of some pairs, with a column for each pair."""

    features: Array  # (features, pairs)
    hints: Array  # (hints, levels, pairs): log-odds of each level

    def take(self, pairs: Array | slice) -> Clues:
        return Clues(self.features[:, pairs], self.hints[:, :, pairs])


class Forecast(NamedTuple):
    rating: Array  # (pairs,)
    chances: Array  # (levels, pairs)
    corrections: Array  # (pairs, columns): to add to the estimates whose errors the head was taught


class OrdinalHead(Part):
    """An `algorithms.network`, the mass that makes its intervals hold four ratings in five, and linear corrections.

    On a scale of few levels an interval overshoots the mass that it is asked for, so that mass is below 0.8.
    """

    def learn(self, levels: Levels, clues: Clues, ratings: Array, errors: Array, noise: float, seed: int) -> None:
        """The clues must come from models that have not seen these ratings.

        `errors` (columns, pairs) are what other estimates of the same reviews left over; NaN where a rating is blank.
        """
        network = train(*clues, levels.spread(ratings), levels.value, noise, seed)
        self.network_ = network._asdict()
        some = _sample(len(ratings), _CORRECTION_ROWS)
        inputs = network.inputs(clues.features[:, some])
        self.corrections_ = np.zeros((len(inputs), len(errors)))
        for column, error in enumerate(errors[:, some]):
            given = inputs[:, ~np.isnan(error)]
            gram = given @ given.T + _CORRECTION_PENALTY * np.eye(len(inputs))
            self.corrections_[:, column] = np.linalg.solve(gram, given @ error[~np.isnan(error)])
        some = _sample(len(ratings), _CALIBRATION_ROWS)
        self.mass_ = _calibrated_mass(levels, self.forecast(clues.take(some)).chances, ratings[some])

    def forecast(self, clues: Clues) -> Forecast:
        network = Network(**self.network_)
        inputs = network.inputs(clues.features)
        return Forecast(*network.predict(inputs, clues.hints), inputs.T @ self.corrections_)


def _sample(count: int, most: int) -> slice:
    return slice(None, None, count // most + 1)


def _calibrated_mass(levels: Levels, chances: Array, ratings: Array) -> float:
    """The least mass whose intervals hold enough of these ratings, with a margin because the head has seen them."""
    wanted, slack = _COVERAGE + 0.5 / np.sqrt(len(ratings)), 1e-6 * np.abs(levels.value).max()

    def enough(mass: float) -> bool:
        _, low, high = levels.summarise(chances, mass)
        return bool(np.mean((low - slack <= ratings) & (ratings <= high + slack)) >= wanted)

    return float(_MASSES[bisect_left(_MASSES.tolist(), True, hi=len(_MASSES) - 1, key=enough)])
