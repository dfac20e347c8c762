"""What a head is told of some pairs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array


class Features(NamedTuple):
    """Named blocks, with a row for each pair. A block may also have logit offsets, each with a value for each level."""

    blocks: dict[str, Array]  # (pairs, features)
    offsets: dict[str, Array]  # (pairs, offsets × levels)

    @classmethod
    def joined(cls, pieces: Sequence[Features]) -> Features:
        """The pairs of all the pieces, in single precision."""

        def join(kind: tuple[dict[str, Array], ...]) -> dict[str, Array]:
            return {name: np.concatenate([one[name] for one in kind], dtype=np.float32) for name in kind[0]}

        return cls(*map(join, zip(*pieces, strict=True)))

    def map(self, change: Callable[[Array], Array]) -> Features:
        return Features(*({name: change(block) for name, block in kind.items()} for kind in self))

    def beside(self, other: Features) -> Features:
        return Features(self.blocks | other.blocks, self.offsets | other.offsets)

    def without(self, *names: str) -> Features:
        return Features(*({name: block for name, block in kind.items() if name not in names} for kind in self))
