"""Where two roads meet: one is cut off, the corners are rounded, and the paint stops short."""

import cmath
import math

import numpy as np

from drivecore.arrays import BoolArray, ComplexArray
from hrnet_maps.simulation import features
from hrnet_maps.simulation.draws import chance, log_uniform
from hrnet_maps.simulation.plan import Plan, as_xy
from hrnet_maps.simulation.road import Line, Mark

_NEAR_M = 35.0  # Farther from its middle, nothing belongs to a junction.
_OVERLAP_M = 2.0  # A lane that ends stops this far short of the far kerb, to hide its round end.
_WIDEST_CORNER_M = 5.0


def join(
    random: np.random.Generator, through: Plan, branch: Plan, along_m: float, ways: tuple[int, ...]
) -> None:
    """Makes a junction of two roads that cross.

    Args:
        random: The source of its details.
        through: The road that goes on.
        branch: The road that may end here.
        along_m: Where on `branch` they cross.
        ways: Which parts of `branch` stay: 1 for that beyond the junction, -1 for that before it.
    """
    centre = branch.point(along_m, 0)
    arms = np.array([branch.point(along_m + 6 * way, 0) for way in ways])
    sides = np.where(through.locate(arms)[0] > 0, 1, -1).tolist()
    usual_m = log_uniform(random, 1.5, 14)
    for side in sides:
        for hand in (1, -1):
            radius_m = usual_m * log_uniform(random, 0.6, 1.6)
            _round_corner(random, through, branch, centre, (side, hand), radius_m)

    setback_m = random.uniform(0.5, 3 + usual_m / 2)
    clear = _clear_paint(branch, through, centre, setback_m)
    has_priority = chance(random, 0.65 if len(ways) == 1 else 0.3)
    if has_priority:
        _open_mouths(random, through, branch, centre, sides, usual_m * random.uniform(0, 0.8))
    else:
        _mark_entries(random, through, _clear_paint(through, branch, centre, setback_m), (1, -1))
    _mark_entries(random, branch, clear, ways)
    if len(ways) == 1:
        _cut(branch, through, along_m, ways[0], sides[0])


def _round_corner(
    random: np.random.Generator,
    through: Plan,
    branch: Plan,
    centre: complex,
    quarter: tuple[int, int],
    radius_m: float,
) -> None:
    """Fills the corner at a side of each road with a lane that turns from one into the other."""
    width_m = min(through.width_at(centre), branch.width_at(centre), _WIDEST_CORNER_M)
    if (corner := _corner(through, branch, centre, quarter, radius_m)) is None:
        return
    # A wider turn would part from the sharp corner, and leave an island.
    widest_m = 0.9 * width_m / (1 / math.cos(corner[2] / 2) - 1 + 1e-6)
    if radius_m > widest_m and chance(random, 0.85):
        corner = _corner(through, branch, centre, quarter, radius_m := widest_m) or corner
    middle, start, turn_rad = corner
    spokes = start * np.exp(1j * np.linspace(0, turn_rad, 12))
    lane = as_xy(middle + spokes * (radius_m + width_m / 2))
    through.road.lanes.append(np.column_stack([lane, np.full(len(lane), width_m / 2)]))
    if through.is_painted and branch.is_painted and chance(random, 0.05):
        guide = as_xy(middle + spokes * (radius_m + random.uniform(3, 8)))
        through.road.lines.append(Line(guide, np.full(len(guide), Mark.DASHED)))


def _corner(
    through: Plan, branch: Plan, centre: complex, quarter: tuple[int, int], radius_m: float
) -> tuple[complex, complex, float] | None:
    """Finds the circle that touches both kerbs.

    Returns:
        Its middle, the direction to where it touches `through`, and the angle on to `branch`.
    """
    side, hand = quarter
    rim = through.spine + through.left * (through.side_m(side) + side * radius_m)
    offset_m, station = branch.locate(rim)
    gap_m = hand * (offset_m - branch.side_m(hand)[station]) - radius_m
    crosses = (gap_m[:-1] * gap_m[1:] < 0) & (np.abs(rim[:-1] - centre) < _NEAR_M)
    if not crosses.any():
        return None
    i = int(np.where(crosses, np.abs(rim[:-1] - centre), np.inf).argmin())
    middle = rim[i] + (rim[i + 1] - rim[i]) * gap_m[i] / (gap_m[i] - gap_m[i + 1])
    start, end = -side * through.left[i], -hand * branch.left[station[i]]
    return middle, start, cmath.phase(end / start)


def _clear_paint(plan: Plan, other: Plan, centre: complex, setback_m: float) -> BoolArray:
    """Stops all of a road's lines short of another road, and returns the [station] gap."""
    gap = np.zeros(len(plan.along_m), bool)
    for side in (1, -1):
        gap |= _is_near(plan.spine + plan.left * plan.side_m(side), other, centre, setback_m)
    stations = np.flatnonzero(gap)
    if len(stations):
        gap[stations[0] : stations[-1]] = True
    for edge in plan.edges:
        edge.painted = edge.painted & ~gap
    return gap


def _open_mouths(
    random: np.random.Generator,
    through: Plan,
    branch: Plan,
    centre: complex,
    sides: list[int],
    setback_m: float,
) -> None:
    """Breaks or dashes the lines at the edges of a road that has priority."""
    for side in sides:
        edge = through.edges[0 if side > 0 else -1]
        mouth = _is_near(through.spine + through.left * edge.offset_m, branch, centre, setback_m)
        if chance(random, 0.65):
            edge.painted = edge.painted & ~mouth
        else:
            edge.marks[mouth] = Mark.DASHED


def _is_near(points: ComplexArray, plan: Plan, centre: complex, setback_m: float) -> BoolArray:
    return (plan.beside_m(points) < setback_m) & (np.abs(points - centre) < _NEAR_M)


def _mark_entries(
    random: np.random.Generator, plan: Plan, gap: BoolArray, ways: tuple[int, ...]
) -> None:
    """Paints crossings and stop lines at the ends of a gap, where some lines end for good."""
    if not gap.any():
        return
    for way in ways:
        end_m = float(plan.along_m[gap][-1 if way > 0 else 0])
        if chance(random, 0.4 if plan.is_painted else 0.06):
            features.add_crossing(plan, end_m - 1.5 * way)
        if chance(random, 0.5 if plan.is_painted else 0.1):
            right_m = plan.offset_at(plan.edges[0 if way > 0 else -1], end_m)
            middle_m = plan.offset_at(plan.edges[len(plan.edges) // 2], end_m)
            stop_m = end_m + 1.5 * way
            plan.road.stop_lines.append(plan.bar((stop_m, middle_m), (stop_m, right_m)))
        for edge in plan.edges:
            if chance(random, 0.08):
                edge.painted = edge.painted & (way * (plan.along_m - end_m) < 0)


def _cut(branch: Plan, through: Plan, along_m: float, way: int, side: int) -> None:
    """Takes away all of `branch` that lies beyond `through`, coming from one `way`."""
    past_m = way * (along_m - branch.along_m)
    far_m = through.side_m(-side)
    for index, (one_m, other_m, direction) in enumerate(branch.lanes):
        offset_m, station = through.locate(branch.spine + branch.left * (one_m + other_m) / 2)
        over = (side * (offset_m - far_m[station]) < _OVERLAP_M) & (past_m > -_NEAR_M)
        gone = past_m >= past_m[over].min(initial=_NEAR_M)
        branch.lanes[index] = (np.where(gone, np.nan, one_m), other_m, direction)
    for edge in branch.edges:
        edge.painted = edge.painted & (past_m < 0)
