"""Generated road shapes: lanes beside a winding spine, and what happens to them on the way."""

import dataclasses
import math

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from hrnet_maps.simulation.config import AHEAD_M, SimulationConfig
from hrnet_maps.simulation.draws import chance, log_uniform, sign
from hrnet_maps.simulation.road import Line, Mark, Pose, Road

_STEP_M = 2.0
_BEHIND_M = 20.0
_BEYOND_M = 22.0


@dataclasses.dataclass
class _Edge:
    """The side of a lane. Arrays are [station]; offsets are metres left of the spine."""

    offset_m: FloatArray
    marks: IntArray
    painted: BoolArray


class _Plan:
    """A road under construction, in distance along a spine and offset to its left."""

    def __init__(self, random: np.random.Generator, length_m: float, tightest_m: float) -> None:
        self.length_m = length_m
        self.along_m = np.arange(-_BEHIND_M, length_m + _BEYOND_M, _STEP_M)
        heading = np.cumsum(_curvature(random, self.along_m, tightest_m)) * _STEP_M
        car = round(_BEHIND_M / _STEP_M)
        # Points of the plane are complex numbers here, so that turning is multiplying.
        forward = np.exp(1j * (heading - heading[car]))
        spine = np.cumsum(forward) * _STEP_M - forward * _STEP_M / 2
        self.spine, self.left = spine - spine[car], 1j * forward
        self.edges: list[_Edge] = []  # From left to right.
        self.lanes: list[tuple[FloatArray, FloatArray, int]] = []  # Two offsets and a direction.
        self.road = Road([], [], self.xy(0.0))

    def xy(self, offset_m: FloatArray | float) -> FloatArray:
        """Returns [station, xy]."""
        return (self.spine + self.left * offset_m).view(np.float64).reshape(-1, 2)

    def point(self, along_m: float, offset_m: float) -> complex:
        i = min(max(round((along_m + _BEHIND_M) / _STEP_M), 0), len(self.spine) - 1)
        return self.spine[i] + self.left[i] * (offset_m - 1j * (along_m - self.along_m[i]))

    def bar(self, start: tuple[float, float], end: tuple[float, float]) -> FloatArray:
        """Returns [2, xy] for two (along, offset) pairs."""
        return np.array([self.point(*start), self.point(*end)]).view(np.float64).reshape(2, 2)

    def offset_at(self, edge: _Edge, along_m: float) -> float:
        return float(np.interp(along_m, self.along_m, edge.offset_m))

    def edge(self, offset_m: FloatArray | float, mark: Mark, painted: bool = True) -> _Edge:
        count = len(self.along_m)
        return _Edge(np.zeros(count) + offset_m, np.full(count, mark), np.full(count, painted))

    def finish(self) -> Road:
        for edge in self.edges:
            xy = self.xy(edge.offset_m)
            changes = np.flatnonzero(np.diff(edge.painted, prepend=False, append=False))
            for start, end in changes.reshape(-1, 2).tolist():
                if end - start > 1:
                    self.road.lines.append(Line(xy[start:end], edge.marks[start:end]))
        for one_m, other_m, direction in self.lanes:
            lane = np.column_stack([self.xy((one_m + other_m) / 2), np.abs(one_m - other_m) / 2])
            self.road.lanes.append(lane[:: 2 * direction])
        return self.road


def generate_road(
    random: np.random.Generator, config: SimulationConfig, length_m: float = AHEAD_M
) -> Road:
    """Returns a motorway, country road or street that reaches at least `length_m` ahead."""
    kind = random.random()
    motorway, street = kind < 0.3, kind > 0.5
    plan = _Plan(random, length_m, 200.0 if motorway else 35.0)
    _lay_lanes(random, plan, motorway=motorway, street=street)
    if chance(random, 0.22):
        _branch(random, plan)
    if chance(random, 0.3 if street else 0.08):
        _repaint(random, plan)
    if street and chance(random, 0.35):
        _junction(random, plan)
    elif street and chance(random, 0.12):
        _cross(plan, random.uniform(4, length_m))
    if chance(random, config.unpainted_share):
        plan.edges.clear()
        plan.road.lines.clear()
        plan.road.hatching.clear()
    return plan.finish().seen_from(driving_pose(random))


def driving_pose(random: np.random.Generator) -> Pose:
    """Returns a car's pose against its lane's centre: usually close, sometimes changing lane."""
    if chance(random, 0.1):
        return Pose(0.0, random.uniform(-1.8, 1.8), random.normal(0, 0.1))
    return Pose(0.0, random.normal(0, 0.25), random.normal(0, 0.015))


def _curvature(random: np.random.Generator, along_m: FloatArray, tightest_m: float) -> FloatArray:
    """Returns [station] 1 / radius: straights and arcs, joined by clothoids."""
    if chance(random, 0.25) and along_m[-1] < 2 * AHEAD_M:
        return np.zeros_like(along_m)
    knots_m, values = [along_m[0] - random.uniform(0, 60)], []
    while knots_m[-1] < along_m[-1]:
        value = 0.0 if chance(random, 0.25) else sign(random) / log_uniform(random, tightest_m, 3e3)
        arc_m = min(random.uniform(20, 160), 1 / (abs(value) + 1e-9))
        knots_m += [knots_m[-1] + arc_m, knots_m[-1] + arc_m + random.uniform(4, 50)]
        values += [value, value]
    return np.interp(along_m, knots_m[:-1], values)


def _lay_lanes(random: np.random.Generator, plan: _Plan, *, motorway: bool, street: bool) -> None:
    """Lays the car's carriageway and the oncoming one, with the car's lane on the spine."""
    own = random.integers(2, 6) if motorway else (1, 1, 1, 2, 2, 2, 3, 4)[random.integers(8)]
    oncoming = (
        0 if chance(random, 0.5 if motorway else 0.2) else random.integers(1, min(own, 3) + 1)
    )
    usual_m = random.uniform(3.3, 3.9) if motorway else random.uniform(2.7, 3.9)
    divided = oncoming > 0 and (motorway or chance(random, 0.2))
    outer = 0.55 if street else 0.95

    def width_m() -> float:
        return usual_m + random.normal(0, 0.3 if street else 0.06)

    def divider() -> Mark:
        return Mark.DASHED if chance(random, 0.8) else Mark.SOLID

    # Each strip, from the oncoming side across: width, direction, and the edge that closes it.
    centre = Mark.SOLID if divided else Mark(random.integers(4))
    strips = [(width_m(), -1, divider(), True) for _ in range(oncoming - 1)]
    strips += [(width_m(), -1, centre, True)] * bool(oncoming)
    median = len(strips)
    if divided:
        paved = not motorway and chance(random, 0.5)
        strips.append((random.uniform(1.2, 3.5 if paved else 7), int(paved), Mark.SOLID, True))
    car = len(strips) + random.integers(own)
    strips += [(width_m(), 1, divider(), True) for _ in range(own - 1)]
    cycle_lane = street and chance(random, 0.2)
    last = divider() if cycle_lane or chance(random, 0.1) else Mark.SOLID
    strips.append((width_m(), 1, last, cycle_lane or chance(random, outer)))
    if cycle_lane:
        strips.append((random.uniform(1.2, 2.4), 1, Mark.SOLID, chance(random, 0.5)))

    hand = 1 if chance(random, 0.7) else -1  # Traffic keeps right, or left.
    offset_m = sum(strip[0] for strip in strips[:car]) + strips[car][0] / 2
    # Streets widen and narrow; surveyed lines are never quite parallel.
    spread = 1 + random.normal(0, 0.03 if street else 0.004) * np.sin(
        plan.along_m / random.uniform(15, 50) + random.uniform(0, 2 * math.pi)
    )
    plan.edges.append(plan.edge(hand * offset_m * spread, Mark.SOLID, chance(random, outer)))
    for strip_m, direction, mark, painted in strips:
        offset_m -= strip_m
        plan.edges.append(plan.edge(hand * offset_m * spread, mark, painted))
        if direction:
            plan.lanes.append((plan.edges[-2].offset_m, plan.edges[-1].offset_m, direction))
    if divided and strips[median][1] and chance(random, 0.5):
        _hatch(random, plan, plan.edges[median], plan.edges[median + 1])
    plan.edges = plan.edges[::hand]


def _branch(random: np.random.Generator, plan: _Plan) -> None:
    """Adds a lane at one side that opens or closes, or a slip road that leaves or joins."""
    side, way = sign(random), sign(random)
    old = plan.edges[0 if side > 0 else -1]
    past_m = way * (plan.along_m - random.uniform(-5, plan.length_m))
    width_m = random.uniform(2.8, 3.9)
    if chance(random, 0.5):
        share = np.clip(past_m / random.uniform(12, 60), 0, 1)
        inner = old
        outer = plan.edge(old.offset_m + side * width_m * share**2 * (3 - 2 * share), Mark.SOLID)
        outer.painted = old.painted.copy()
        old.painted = share > random.uniform(0, 0.9)
        old.marks[:] = Mark.DASHED if chance(random, 0.7) else Mark.SOLID
        new = [outer]
    else:
        bend_m, slope = random.uniform(5, 40), random.uniform(0.06, 0.4)
        gap_m = slope * (np.hypot(np.maximum(past_m, 0), bend_m) - bend_m)
        inner = plan.edge(old.offset_m + side * gap_m, Mark.SOLID)
        outer = plan.edge(inner.offset_m + side * width_m, Mark.SOLID)
        inner.painted = past_m > 0
        old.painted[:] = True
        old.marks[past_m < 0] = Mark.DASHED
        new = [inner, outer]
        plan.lanes.append((old.offset_m, old.offset_m + side * np.minimum(gap_m, 2.4), 1))
        if chance(random, 0.4):
            _hatch(random, plan, old, inner)
    plan.lanes.append((inner.offset_m, outer.offset_m, 1))
    plan.edges = new[::-1] + plan.edges if side > 0 else plan.edges + new


def _hatch(random: np.random.Generator, plan: _Plan, one: _Edge, other: _Edge) -> None:
    for along_m in np.arange(0, plan.length_m, random.uniform(2, 6)).tolist():
        start_m, end_m = plan.offset_at(one, along_m), plan.offset_at(other, along_m)
        if 0.6 < (gap_m := abs(end_m - start_m)) < 3.6:
            end = (along_m + gap_m, plan.offset_at(other, along_m + gap_m))
            plan.road.hatching.append(plan.bar((along_m, start_m), end))


def _repaint(random: np.random.Generator, plan: _Plan) -> None:
    """Makes one boundary start, end or change its marking in mid-view."""
    edge = plan.edges[random.integers(len(plan.edges))]
    part = sign(random) * (plan.along_m - random.uniform(8, plan.length_m - 8)) > 0
    if chance(random, 0.5):
        edge.painted = edge.painted & part
    else:
        edge.marks[part] = Mark.DASHED if edge.marks[0] == Mark.SOLID else Mark.SOLID


def _junction(random: np.random.Generator, plan: _Plan) -> None:
    """Crosses the road with another. Boundaries end before it, and new ones start beyond."""
    middle_m, half_m = random.uniform(0, plan.length_m + 12), random.uniform(3, 7)
    reach_m = half_m + random.uniform(5, 10)
    inside = np.abs(plan.along_m - middle_m) < reach_m
    side_street = sign(random) if chance(random, 0.35) else 0
    has_priority = side_street and chance(random, 0.6)
    for edge in [plan.edges[0 if side_street > 0 else -1]] if has_priority else plan.edges:
        edge.painted = edge.painted & ~inside
        if not has_priority and chance(random, 0.25):
            edge.painted &= sign(random) * (plan.along_m - middle_m) > 0

    centre = plan.point(middle_m, 0)
    across = (plan.point(middle_m, 1) - centre) * np.exp(1j * random.normal(0, 0.15))
    out_m = np.arange(0, 37, 4.0)
    for side in [side_street] if side_street else [1, -1]:
        arm = centre + side * across * out_m
        for way in (1, -1):
            lane = arm + way * 1j * across * half_m / 2
            table = np.column_stack([lane.real, lane.imag, np.full(len(lane), half_m / 2)])
            plan.road.lanes.append(table[::way])
        clear = out_m > abs(plan.offset_at(plan.edges[0 if side > 0 else -1], middle_m)) + 4
        if clear.sum() > 1 and chance(random, 0.6):
            xy = np.column_stack([arm.real, arm.imag])[clear]
            plan.road.lines.append(Line(xy, np.full(len(xy), random.integers(3))))
    if has_priority:
        return
    for way in (-1, 1):
        if chance(random, 0.6):
            _cross(plan, middle_m + way * (reach_m - 3))
    if chance(random, 0.7):
        stop_m = middle_m - reach_m
        end_m = plan.offset_at(plan.edges[-1], stop_m)
        plan.road.stop_lines.append(plan.bar((stop_m, 1.7), (stop_m, end_m)))


def _cross(plan: _Plan, along_m: float) -> None:
    left_m, right_m = (plan.offset_at(plan.edges[i], along_m) for i in (0, -1))
    plan.road.crossings.append(plan.bar((along_m, left_m), (along_m, right_m)))
