"""Which square of the world a panel shows."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from drivecore.arrays import BoolArray, FloatArray

NARROWEST_M = 40.0
WIDEST_M = 150.0
"""In a wider view a car is a speck. Only a single path that is longer widens it further."""

_MARGIN = 1.2


@dataclasses.dataclass(frozen=True, eq=False)
class View:
    """A square with its [xy] centre in the scene's frame."""

    centre: FloatArray
    side_m: float

    @classmethod
    def around(cls, groups: Sequence[FloatArray], narrowest_m: float = NARROWEST_M) -> Self:
        """Frames whole groups of [point, xy]: all if that is readable, else the densest part."""
        lows = np.array([points.min(axis=0) for points in groups])
        highs = np.array([points.max(axis=0) for points in groups])
        # [group, group] the side of the square that holds both.
        joint = (np.maximum(highs[:, None], highs) - np.minimum(lows[:, None], lows)).max(axis=-1)
        seed = np.maximum(1 - joint / (2 * WIDEST_M), 0).sum(axis=1).argmax()
        low, high = lows[seed], highs[seed]
        widest = max(WIDEST_M / _MARGIN, joint[seed, seed])
        for group in np.argsort(joint[seed], kind="stable"):
            wider = np.minimum(low, lows[group]), np.maximum(high, highs[group])
            if (wider[1] - wider[0]).max() <= widest:
                low, high = wider
        return cls((low + high) / 2, max(narrowest_m, _MARGIN * float((high - low).max())))

    @property
    def low(self) -> FloatArray:
        """[xy] the lower left corner."""
        return self.centre - self.side_m / 2

    @property
    def high(self) -> FloatArray:
        """[xy] the upper right corner."""
        return self.centre + self.side_m / 2

    def meets(self, low: FloatArray, high: FloatArray) -> BoolArray:
        """Returns [...] whether boxes with these [..., xy] corners reach into the view."""
        return np.asarray(((low <= self.high) & (high >= self.low)).all(axis=-1))
