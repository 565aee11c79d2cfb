"""The static map of a scene, and the traffic lights on it."""

import dataclasses
import enum
import itertools
from collections.abc import Iterable
from typing import Self

import numpy as np

from drivecore.arrays import FloatArray, IntArray, offsets_of

MAX_SIGNAL_CHANGES = 1_000_000


class Element(enum.IntEnum):
    """Kinds of map shape, in the order in which they are painted. The values are stored."""

    ROAD = 0  # polygon: a lane's extent, or any drivable area
    CROSSWALK = 1  # polygon
    LANE = 2  # centre line, in the direction of travel
    CONNECTION = 3  # centre line through a junction, in the direction of travel
    ROAD_EDGE = 4
    DASHED_LINE = 5  # white
    SOLID_LINE = 6  # white
    YELLOW_LINE = 7
    STOP_LINE = 8


POLYGONS = (Element.ROAD, Element.CROSSWALK)
CENTRE_LINES = (Element.LANE, Element.CONNECTION)


class Light(enum.IntEnum):
    """What a traffic light says of the connection that it governs. The values are stored."""

    UNKNOWN = 0
    PERMITTED = 1
    YIELD = 2  # amber, flashing, or green without priority
    PROHIBITED = 3


@dataclasses.dataclass(frozen=True, eq=False)
class RoadMap:
    """Polygons and polylines in the scene's frame.

    One centre line leads into another where it ends at the other's start.

    Attributes:
        kinds: [shape] `Element` values, uint8.
        offsets: [shape + 1] into `xy`.
        xy: [point, xy] metres, float64. Polygons close by themselves.
    """

    kinds: IntArray
    offsets: IntArray
    xy: FloatArray

    @classmethod
    def from_shapes(cls, shapes: Iterable[tuple[Element, FloatArray]] = ()) -> Self:
        """Builds a map from (kind, [point, xy]) pairs, keeping their order.

        Raises:
            ValueError: If a shape has no point, or a point is not finite.
        """
        listed = list(shapes)
        lengths = [len(points) for _, points in listed]
        if 0 in lengths:
            raise ValueError("the map has a shape without points")
        xy = np.concatenate([np.empty((0, 2)), *(points for _, points in listed)])
        if not np.isfinite(xy).all():
            raise ValueError("the map has a point that is not finite")
        return cls(np.array([kind for kind, _ in listed], np.uint8), offsets_of(lengths), xy)

    def __len__(self) -> int:
        return len(self.kinds)

    def points(self, shape: int) -> FloatArray:
        """Returns the [point, xy] of one shape."""
        return self.xy[self.offsets[shape] : self.offsets[shape + 1]]


@dataclasses.dataclass(frozen=True, eq=False)
class Signals:
    """Changes of the traffic lights, sorted by shape and time. A state holds until the next.

    Attributes:
        shapes: [change] index of the governed centre line in the scene's map, int64.
        time_s: [change] on the scene's clock, float64.
        states: [change] `Light` values, uint8.
    """

    shapes: IntArray
    time_s: FloatArray
    states: IntArray

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, float, Light]] = ()) -> Self:
        """Builds signals from (shape, time, state) rows in any order, dropping repeats."""
        listed = sorted(itertools.islice(rows, MAX_SIGNAL_CHANGES + 1))
        if len(listed) > MAX_SIGNAL_CHANGES:
            raise ValueError(f"its lights change over the limit of {MAX_SIGNAL_CHANGES:,} times")
        table = np.array(listed, np.float64).reshape(-1, 3)
        changed = np.diff(table[:, [0, 2]], axis=0, prepend=-1).any(axis=1)
        shapes, time_s, states = table[changed].T
        return cls(shapes.astype(np.int64), time_s.copy(), states.astype(np.uint8))

    def at(self, time_s: float) -> dict[int, Light]:
        """Returns the state at one time of each shape that has had one."""
        past = self.time_s <= time_s
        pairs = zip(self.shapes[past], self.states[past], strict=True)
        return {int(shape): Light(state) for shape, state in pairs}
