"""From what is known of a pair to a calibrated distribution over the overall rating's levels."""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms import network
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array
from multicrit.parts import Part

COVERAGE = 0.8
_MASSES = np.linspace(0.5, 0.9, 21)
_CALIBRATION_ROWS = 20_000


class Clues(NamedTuple):
    """What a head is told of some pairs, with a column for each pair."""

    features: Array  # (features, pairs)
    hints: Array  # (hints, levels, pairs): log-odds of each level


class OrdinalHead(Part):
    """An `algorithms.network`, and the mass that makes its intervals hold four ratings in five.

    On a scale of few levels an interval overshoots the mass that it is asked for, so that mass is below 0.8.
    """

    def learn(self, levels: Levels, clues: Clues, ratings: Array, seed: int) -> None:
        """The clues must come from models that have not seen these ratings."""
        self.network_ = network.train(*clues, levels.spread(ratings), levels.value, seed)._asdict()
        some = slice(None, None, len(ratings) // _CALIBRATION_ROWS + 1)
        chances, ratings = self.chances(Clues(*(part[..., some] for part in clues))), ratings[some]
        # The head has seen these ratings, and the fewer they are the more that flatters it.
        wanted, slack = COVERAGE + 0.005 + 0.5 / np.sqrt(len(ratings)), 1e-6 * np.abs(levels.value).max()
        for mass in _MASSES:
            _, low, high = levels.summarise(chances, mass)
            self.mass_ = float(mass)
            if np.mean((low - slack <= ratings) & (ratings <= high + slack)) >= wanted:
                break

    def chances(self, clues: Clues) -> Array:
        """(levels, pairs)"""
        return network.Network(**self.network_).chances(*clues)
