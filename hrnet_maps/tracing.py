"""What tracing one sweep gives. Needs no TensorFlow."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from drivecore.arrays import BoolArray, FloatArray
from drivecore.labels import LineType


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tracing:
    """Lane boundaries, and how the model came by them.

    Positions are metres in the sensor's frame: x forward, y left. Each boundary is drawn from a
    start, which is listed with the `attention` that chose it.

    Attributes:
        boundaries: From left to right, each [point, xy] from its end with the lower x.
        confidences: [boundary] the chance that it is real. A recurrent network's only ranks them.
        attention: [boundary, row, column] probability of each starting region. The regions tile
            the levelled bird's-eye image evenly: row 0 is the farthest, column 0 the leftmost.
        starts_xy: [boundary, xy] centres of the regions that were chosen.
        sweep_id: Of the sweep that was traced.
        view_m: How far the model looked ahead, and to each side.
        types: Of each boundary: `solid`, `dashed`, `double` or `road_edge`. A model that has not
            learned them says `unknown`.
        seen: For each boundary, [segment] whether returns show it between two vertices. They do
            not between dashes, in shadows, or between the far rings of a scan.
        omitted: How many more lines were found than the model keeps. It keeps the nearest.
    """

    boundaries: list[FloatArray]
    confidences: FloatArray
    attention: FloatArray
    starts_xy: FloatArray
    sweep_id: str = ""
    view_m: tuple[float, float] = (48.0, 24.0)
    types: list[LineType] = dataclasses.field(default_factory=list)
    seen: list[BoolArray] = dataclasses.field(default_factory=list)
    omitted: int = 0

    def __post_init__(self) -> None:
        if not self.types:
            object.__setattr__(self, "types", ["unknown"] * len(self.boundaries))
        if not self.seen:
            everywhere = [np.ones(len(line) - 1, bool) for line in self.boundaries]
            object.__setattr__(self, "seen", everywhere)

    @property
    def painted(self) -> Self:
        """The same without its road edges."""
        return self.select([i for i, kind in enumerate(self.types) if kind != "road_edge"])

    @property
    def edges(self) -> Self:
        """The same with only its road edges."""
        return self.select([i for i, kind in enumerate(self.types) if kind == "road_edge"])

    def select(self, indices: Sequence[int]) -> Self:
        """Returns the same with only some boundaries."""
        chosen = list(indices)
        return dataclasses.replace(
            self,
            boundaries=[self.boundaries[index] for index in chosen],
            confidences=self.confidences[chosen],
            attention=self.attention[chosen],
            starts_xy=self.starts_xy[chosen],
            types=[self.types[index] for index in chosen],
            seen=[self.seen[index] for index in chosen],
        )

    def __repr__(self) -> str:
        starts = ", ".join(f"{line[0, 1]:+.1f}" for line in self.boundaries)
        found = (
            f"{len(self.boundaries)} boundaries, from y = {starts} m" if starts else "no boundary"
        )
        return f"<Tracing of {self.sweep_id or 'an image'}: {found}>"
