"""A map of lines and lanes, as it is traced from a drive. Positions are metres in the world."""

import collections
import dataclasses
from typing import Literal

from drivecore.arrays import BoolArray, FloatArray
from drivecore.labels import LineType

WayType = LineType | Literal["virtual"]


@dataclasses.dataclass(frozen=True, eq=False)
class Line:
    """A painted line or an edge of the road, whole.

    Attributes:
        xyz: [point, xyz] about a metre apart.
        types: [segment] how it is marked there.
        seen: [segment] whether returns show it there.
        confidence: The mean over the views that held it, a miss counting 0.
    """

    xyz: FloatArray
    types: list[LineType]
    seen: BoolArray
    confidence: float

    @property
    def type(self) -> LineType:
        """Its commonest type."""
        return collections.Counter(self.types).most_common(1)[0][0]

    def part(self, segments: slice) -> "Line":
        """Returns a stretch of it."""
        xyz = self.xyz[segments.start : segments.stop + 1]
        return Line(xyz, self.types[segments], self.seen[segments], self.confidence)

    def reversed(self) -> "Line":
        """Returns it from its other end."""
        return Line(self.xyz[::-1], self.types[::-1], self.seen[::-1], self.confidence)


@dataclasses.dataclass(eq=False)
class Way:
    """A stretch of boundary. Ways meet where their ends are the very same point.

    Attributes:
        xyz: [point, xyz].
        type: `virtual` if nothing marks it, and it was inferred.
        line: The index of the line that it is part of, unless it is virtual.
        crossed: Whether the car changed lanes over it.
    """

    xyz: FloatArray
    type: WayType = "virtual"
    line: int | None = None
    crossed: bool = False


@dataclasses.dataclass(eq=False)
class Lanelet:
    """A stretch of one lane. Neighbours share a way.

    Attributes:
        left: The way on a driver's left.
        right: The other.
        against: Whether traffic runs against the order of their points.
        driven: Whether the car drove along this lane. Otherwise its direction was inferred.
        two_way: Whether traffic may run the other way too.
    """

    left: Way
    right: Way
    against: bool = False
    driven: bool = False
    two_way: bool = False

    @property
    def sides(self) -> tuple[FloatArray, FloatArray]:
        """The left and the right [point, xyz], in the direction of travel."""
        step = -1 if self.against else 1
        return self.left.xyz[::step], self.right.xyz[::step]

    @property
    def is_marked(self) -> bool:
        """Whether both its sides were traced."""
        return "virtual" not in (self.left.type, self.right.type)

    def gate(self, end: int) -> bytes:
        """Identifies its start (0) or end (-1). A lanelet's end is its successor's start."""
        return b"".join(side[end].tobytes() for side in self.sides)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LaneMap:
    """The map of one drive.

    Attributes:
        lines: Painted lines and the road's edges. None crosses another on its own level.
        lanelets: The first is where the drive starts, and the last is where that lane leads.
        loose_ways: The stretches of lines that bound no lanelet.
        path: [point, xyz] the ground under the car.
    """

    lines: list[Line]
    lanelets: list[Lanelet]
    loose_ways: list[Way]
    path: FloatArray

    @property
    def painted(self) -> list[Line]:
        """The lines that are not road edges."""
        return [line for line in self.lines if line.type != "road_edge"]

    @property
    def ways(self) -> list[Way]:
        """Every way, once."""
        bounds = (way for lanelet in self.lanelets for way in (lanelet.left, lanelet.right))
        return [*dict.fromkeys(bounds), *self.loose_ways]

    def __repr__(self) -> str:
        return f"<LaneMap: {len(self.lines)} lines, {len(self.lanelets)} lanelets>"
