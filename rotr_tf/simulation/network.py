"""The carriageways, junctions and permitted movements that a plan implies."""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from rotr_tf.simulation import curves
from rotr_tf.simulation.curves import Points
from rotr_tf.simulation.plan import RING_RANK, Control, Node, Plan, Road, Street

CROSSWALK_M = 3.5

_STRAIGHT_RAD = 0.65
_FLAT_CORNER_RAD = 2.6
_DRIVEWAY_M = 2.5  # kerb radius
_U_TURN_M = 8.0  # the narrowest that a car can make


@dataclasses.dataclass(frozen=True, eq=False)
class Carriageway:
    """One direction of a road, between its junctions. Lane 0 is the outermost.

    Attributes:
        road: What it is part of.
        street: The road's, drawn in the direction of travel.
        axis: The road's, likewise.
        lane_width_m: Of every lane.
        turn_lane_m: Length of an extra, innermost lane before the end; 0 if there is none.
    """

    road: Road
    street: Street
    axis: Points
    lane_width_m: float
    turn_lane_m: float = 0.0

    @functools.cached_property
    def tangents(self) -> Points:
        return curves.tangents(self.axis)

    @functools.cached_property
    def samples(self) -> tuple[Points, Points]:
        """The axis and its tangents at every metre."""
        return curves.every_metre(self.axis)

    def left_m(self, lane: float) -> float:
        """Returns how far to the left of the axis a lane's centre lies."""
        return (lane + 0.5 - self.street.lanes) * self.lane_width_m - self.street.median_m / 2

    def beside(self, left_m: float) -> Points:
        """Returns a line parallel to the axis."""
        return self.axis + 1j * left_m * self.tangents

    def pose(self, lane: float, end: int) -> tuple[complex, complex]:
        """Returns the position and direction of a lane at its start (0) or its end (-1)."""
        ahead = complex(self.tangents[end])
        return complex(self.axis[end]) + 1j * self.left_m(lane) * ahead, ahead


@dataclasses.dataclass(eq=False)
class Arm:
    """A road as seen from one of its nodes. `street` and `axis` lead away from the node.

    Attributes:
        kerb_m: From the axis to the kerb on its right.
        setback_m: How much of the axis belongs to the junction.
        crosswalk: Whether one is painted across its mouth.
        far: The same road, seen from its other node.
    """

    node: Node
    road: Road
    street: Street
    axis: Points
    kerb_m: float
    setback_m: float = 0.0
    crosswalk: bool = False
    leaving: Carriageway | None = None
    far: "Arm" = dataclasses.field(init=False, repr=False)

    @functools.cached_property
    def heading_rad(self) -> float:
        return float(np.angle(self.axis[1] - self.axis[0]))

    @functools.cached_property
    def samples(self) -> tuple[Points, Points]:
        """The axis and its tangents at every metre."""
        return curves.every_metre(self.axis)

    def at_kerb(self, side: int, along_m: float, beyond_m: float = 0.0) -> complex:
        """Returns a point on the left (1) or right (-1) kerb, or so far beyond it."""
        axis, tangents = self.samples
        at = min(max(int(along_m), 0), len(axis) - 1)
        left_m = side * ((self.far if side > 0 else self).kerb_m + beyond_m)
        return complex(axis[at] + tangents[at] * complex(along_m - at, left_m))

    @property
    def crosswalk_m(self) -> float:
        """Distance from the node at which people cross."""
        return max(0.0, self.setback_m - CROSSWALK_M / 2 - 1)


@dataclasses.dataclass(frozen=True, eq=False)
class Movement:
    """A way through a junction.

    Attributes:
        origin: The arm that it comes from.
        source: Its carriageway there.
        target: The carriageway that it leads to.
        side: 1 for a left turn, -1 for a right turn, 0 for straight on.
        lanes: Those of `source` that may take it.
        shift: Added to one of `lanes`, gives its lane in `target`.
    """

    origin: Arm
    source: Carriageway
    target: Carriageway
    side: int
    lanes: range
    shift: int

    @property
    def is_u_turn(self) -> bool:
        return self.source.road is self.target.road

    @property
    def turns_back(self) -> bool:
        """Whether it is a U-turn, or nearly as sharp."""
        return (self.target.tangents[0] / self.source.tangents[-1]).real < -0.6

    def curve(self, lane: float, onto: float) -> Points:
        """Returns the line from a lane of the source to one of the target."""
        return curves.turn(*self.source.pose(lane, -1), *self.target.pose(onto, 0))


@dataclasses.dataclass(frozen=True)
class Junction:
    """A node with its arms, anticlockwise, and the movements between them."""

    node: Node
    arms: list[Arm]
    movements: list[Movement]


@dataclasses.dataclass(frozen=True)
class Network:
    """A plan, worked out."""

    plan: Plan
    junctions: list[Junction]
    arms: list[Arm]

    @functools.cached_property
    def movements(self) -> dict[Movement, int]:
        """The number of each movement."""
        listed = (movement for junction in self.junctions for movement in junction.movements)
        return {movement: number for number, movement in enumerate(listed)}


def build_network(plan: Plan, rng: Generator) -> Network:
    """Cuts the roads back from their junctions, and connects their lanes."""
    at: dict[Node, list[Arm]] = {node: [] for node in plan.nodes}
    for road in plan.roads:
        street, back, width_m = road.street, road.street.reversed(), plan.lane_width_m
        near = Arm(road.start, road, street, road.axis, street.kerb_m(width_m))
        far = Arm(road.end, road, back, road.axis[::-1], back.kerb_m(width_m))
        near.far, far.far = far, near
        at[road.start].append(near)
        at[road.end].append(far)
    inner = {node: arms for node, arms in at.items() if node.control is not Control.END}
    for arms in inner.values():
        arms.sort(key=lambda arm: arm.heading_rad)
        _set_back(arms, plan, rng)
    every_arm = [arm for arms in at.values() for arm in arms]
    for arm in every_arm:
        if arm.street.lanes:
            arm.leaving = _carriageway(arm, at[arm.far.node], plan, rng)
    junctions = [
        Junction(node, arms, [m for arm in arms for m in _movements(arm, arms, plan, rng)])
        for node, arms in inner.items()
    ]
    return Network(plan, junctions, every_arm)


def _set_back(arms: list[Arm], plan: Plan, rng: Generator) -> None:
    """Leaves room for the kerb's curve between each two neighbours, and for crosswalks."""
    for right, left in zip(arms, arms[1:] + arms[:1], strict=True):
        angle_rad = (left.heading_rad - right.heading_rad) % (2 * np.pi)
        if plan.mainline or angle_rad > _FLAT_CORNER_RAD:
            continue
        widths_m = [right.far.kerb_m, left.kerb_m]
        radius_m = plan.kerb_radius_m if right.street.rank and left.street.rank else _DRIVEWAY_M
        curve_m = radius_m * min(1.0, 1 / np.tan(angle_rad / 2))
        for arm, (own_m, other_m) in ((right, widths_m), (left, widths_m[::-1])):
            corner_m = (other_m + own_m * np.cos(angle_rad)) / np.sin(angle_rad)
            arm.setback_m = max(arm.setback_m, corner_m + curve_m)
    painted = 0.9 if arms[0].node.control is Control.SIGNALS else rng.choice([0.0, 0.5, 1.0])
    painted *= plan.sidewalks and all(arm.street.rank for arm in arms)
    for arm in arms:
        arm.crosswalk = bool(rng.random() < painted)
        if arm.crosswalk:
            arm.setback_m += CROSSWALK_M + 1 - rng.uniform(0.2, 0.7) * min(plan.kerb_radius_m, 8)
        arm.setback_m = min(max(arm.setback_m, 3.0), 0.42 * curves.distances(arm.axis)[-1])


def _carriageway(arm: Arm, arms_ahead: list[Arm], plan: Plan, rng: Generator) -> Carriageway:
    end_m = curves.distances(arm.axis)[-1] - arm.far.setback_m
    axis, length_m = curves.section(arm.axis, arm.setback_m, end_m), end_m - arm.setback_m
    turns = [np.sin(arm.far.heading_rad - a.heading_rad) for a in arms_ahead if a.street.lanes]
    turn_lane_m = 0.0
    if arm.street.median_m >= plan.lane_width_m and length_m > 50 and max(turns, default=0) > 0.7:
        # Less than half of the median, as the other direction may need the rest.
        turn_lane_m = min(0.45 * length_m, rng.uniform(30, 70))
    return Carriageway(arm.road, arm.street, axis, plan.lane_width_m, turn_lane_m)


def _movements(origin: Arm, arms: list[Arm], plan: Plan, rng: Generator) -> Iterator[Movement]:
    if (source := origin.far.leaving) is None:
        return
    targets = [arm.leaving for arm in arms if arm.leaving and arm is not origin]
    turns_rad = [np.angle(target.tangents[0] / source.tangents[-1]) for target in targets]
    lanes, ahead_rad = source.street.lanes, min(turns_rad, key=abs, default=np.pi)
    on_ring = source.street.rank == RING_RANK
    innermost = lanes - 1 + bool(source.turn_lane_m)
    for target, turn_rad in zip(targets, turns_rad, strict=True):
        count = min(lanes, target.street.lanes)
        goes_on = abs(turn_rad) < _STRAIGHT_RAD or (on_ring and target.street.rank == RING_RANK)
        if plan.mainline or (turn_rad == ahead_rad and goes_on):
            yield _straight_on(origin, source, target)
        elif abs(turn_rad) < _FLAT_CORNER_RAD:
            if len(targets) > 1 and not on_ring:
                count = min(count, 1 + (lanes > 1 and rng.random() < 0.15))
            if turn_rad > ahead_rad or (turn_rad == ahead_rad and turn_rad > 0):
                inside = range(innermost + 1 - count, innermost + 1)
                yield Movement(origin, source, target, 1, inside, target.street.lanes - inside.stop)
            else:
                yield Movement(origin, source, target, -1, range(count), 0)
    back = origin.leaving
    if back and len(arms) > 2 and -back.left_m(0) - source.left_m(innermost) > _U_TURN_M:
        yield Movement(origin, source, back, 1, range(innermost, innermost + 1), -innermost)


def _straight_on(origin: Arm, source: Carriageway, target: Carriageway) -> Movement:
    """Joins the lanes that line up best."""
    (start, ahead), (end, onward) = source.pose(0, -1), target.pose(0, 0)
    along = (ahead + onward) / abs(ahead + onward)
    spare = target.street.lanes - source.street.lanes
    aligned = round(((start - end) / along).imag / source.lane_width_m)
    shift = min(max(aligned, min(spare, 0)), max(spare, 0))
    lanes = range(max(0, -shift), min(source.street.lanes, target.street.lanes - shift))
    return Movement(origin, source, target, 0, lanes, shift)
