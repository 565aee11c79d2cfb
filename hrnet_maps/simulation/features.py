"""What happens to a generated road on the way: forks, merges, junctions and changes of paint."""

import numpy as np

from drivecore.arrays import FloatArray
from hrnet_maps.simulation.config import AHEAD_M
from hrnet_maps.simulation.draws import chance, sign
from hrnet_maps.simulation.plan import Edge, Plan
from hrnet_maps.simulation.road import Line, Mark


def add_branch(random: np.random.Generator, plan: Plan) -> None:
    """Adds a lane at one side that opens or closes, or a slip road that leaves or joins."""
    side, way = sign(random), sign(random)
    old = plan.edges[0 if side > 0 else -1]
    past_m = way * (plan.along_m - random.uniform(-5, plan.length_m))
    width_m = random.uniform(2.8, 3.9)
    if chance(random, 0.5):
        share = _eased(past_m / random.uniform(12, 60))
        inner = old
        outer = plan.edge(old.offset_m + side * width_m * share, Mark.SOLID)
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
            hatch(random, plan, old, inner)
    plan.lanes.append((inner.offset_m, outer.offset_m, 1))
    plan.edges = new[::-1] + plan.edges if side > 0 else plan.edges + new


def hatch(random: np.random.Generator, plan: Plan, one: Edge, other: Edge) -> None:
    """Paints slanted bars where the island between two edges is narrow."""
    for along_m in np.arange(0, plan.length_m, random.uniform(2, 6)).tolist():
        start_m, end_m = plan.offset_at(one, along_m), plan.offset_at(other, along_m)
        if 0.6 < (gap_m := abs(end_m - start_m)) < 3.6:
            end = (along_m + gap_m, plan.offset_at(other, along_m + gap_m))
            plan.road.hatching.append(plan.bar((along_m, start_m), end))


def repaint(random: np.random.Generator, plan: Plan) -> None:
    """Makes one boundary start, end or change its marking in mid-view."""
    edge = plan.edges[random.integers(len(plan.edges))]
    part = sign(random) * (plan.along_m - random.uniform(4, plan.length_m - 4)) > 0
    if chance(random, 0.5):
        edge.painted = edge.painted & part
    else:
        edge.marks[part] = Mark.DASHED if edge.marks[0] == Mark.SOLID else Mark.SOLID


def interrupt(random: np.random.Generator, plan: Plan) -> None:
    """Leaves a long gap in one boundary, or only a short piece of it."""
    edge = plan.edges[random.integers(len(plan.edges))]
    inside = np.abs(plan.along_m - random.uniform(0, plan.length_m)) < random.uniform(4, 13)
    if chance(random, 0.6):
        edge.painted = edge.painted & inside
    elif edge.marks[0] != Mark.DASHED:  # There a gap could not be told from those between dashes.
        edge.painted = edge.painted & ~inside


def split_line(random: np.random.Generator, plan: Plan) -> None:
    """Parts an inner boundary in two, round a painted island or a lane for turning."""
    if len(plan.edges) < 3:
        return
    index, side = int(random.integers(1, len(plan.edges) - 1)), sign(random)
    old, room_m = plan.edges[index], plan.edges[index - side].offset_m - plan.edges[index].offset_m
    past_m = sign(random) * (plan.along_m - random.uniform(0, plan.length_m))
    share = _eased(past_m / random.uniform(8, 35))
    new = plan.edge(old.offset_m + room_m * random.uniform(0.3, 0.6) * share, Mark.SOLID)
    new.painted = old.painted & (share > random.uniform(0, 1) ** 3)
    plan.edges.insert(index + (side < 0), new)
    if chance(random, 0.3):
        hatch(random, plan, old, new)


def add_junction(random: np.random.Generator, plan: Plan) -> None:
    """Crosses the road with another. Boundaries end before it, and new ones start beyond."""
    middle_m, half_m = random.uniform(0, plan.length_m + 12), random.uniform(3, 7)
    skew_rad = random.uniform(-1, 1) if chance(random, 0.4) else 0.0
    reach_m = half_m + random.uniform(3, 10) + 4 * abs(skew_rad)
    inside = np.abs(plan.along_m - middle_m) < reach_m
    side_street = sign(random) if chance(random, 0.35) else 0
    has_priority = side_street and chance(random, 0.6)
    for edge in [plan.edges[0 if side_street > 0 else -1]] if has_priority else plan.edges:
        edge.painted = edge.painted & ~inside
        if not has_priority and chance(random, 0.25):
            edge.painted &= sign(random) * (plan.along_m - middle_m) > 0

    for side in [side_street] if side_street else [1, -1]:
        _add_arm(random, plan, middle_m, half_m, side, skew_rad + random.normal(0, 0.1))
    if not has_priority and middle_m > 10 and chance(random, 0.2):
        plan.end_m = middle_m if plan.length_m <= AHEAD_M else np.inf  # A drive has to go on.
    if has_priority:
        return
    for way in (-1, 1):
        if chance(random, 0.6):
            add_crossing(plan, middle_m + way * (reach_m - 3))
    if chance(random, 0.7):
        stop_m = middle_m - reach_m
        end_m = plan.offset_at(plan.edges[-1], stop_m)
        plan.road.stop_lines.append(plan.bar((stop_m, 1.7), (stop_m, end_m)))


def _add_arm(
    random: np.random.Generator,
    plan: Plan,
    along_m: float,
    half_m: float,
    side: int,
    skew_rad: float,
) -> None:
    """Adds the street that leaves a junction to one side, with lines of its own."""
    centre = plan.point(along_m, 0)
    out_m = np.arange(0, 45, 3.0)
    turn = np.exp(1j * (skew_rad + random.normal(0, 0.008) * out_m))
    outwards = side * (plan.point(along_m, 1) - centre) * turn
    spine = centre + 3.0 * (np.cumsum(outwards) - outwards)
    for way in (1, -1):
        lane = spine + way * 1j * outwards * half_m / 2
        table = np.column_stack([lane.real, lane.imag, np.full(len(lane), half_m / 2)])
        plan.road.lanes.append(table[::way])
    edge_m = abs(plan.offset_at(plan.edges[0 if side > 0 else -1], along_m))
    clear = out_m * np.cos(skew_rad) > edge_m + random.uniform(1, 5)
    for share, probability in ((0, 0.7), (1, 0.3), (-1, 0.3)):
        if clear.sum() > 1 and chance(random, probability):
            line = (spine + 1j * outwards * share * half_m)[clear]
            mark = Mark.SOLID if share else random.integers(3)
            plan.road.lines.append(Line(np.c_[line.real, line.imag], np.full(len(line), mark)))


def add_side_road(random: np.random.Generator, plan: Plan) -> None:
    """Adds a separate road that runs alongside, more or less."""
    side = sign(random)
    gap_m = random.uniform(3, 16) + random.normal(0, 0.2) * (plan.along_m - plan.length_m / 2)
    offset_m = plan.edges[0 if side > 0 else -1].offset_m + side * np.maximum(gap_m, 2)
    width_m, lanes = random.uniform(2.8, 3.8), int(random.integers(1, 4))
    for i in range(lanes + 1):
        inner = 0 < i < lanes
        mark = Mark(int(random.integers(3))) if inner else Mark.SOLID
        edge = plan.edge(offset_m + side * i * width_m, mark, chance(random, 0.9 if inner else 0.5))
        plan.edges.insert(0 if side > 0 else len(plan.edges), edge)
        if i:
            plan.lanes.append((edge.offset_m - side * width_m, edge.offset_m, sign(random)))


def shift_lanes(random: np.random.Generator, plan: Plan) -> None:
    """Widens one lane on the way, which pushes the edges to one side of it outwards."""
    side, first = sign(random), random.integers(len(plan.edges))
    past_m = sign(random) * (plan.along_m - random.uniform(5, plan.length_m))
    shift_m = side * random.uniform(0.5, 3) * _eased(past_m / random.uniform(8, 30))
    shift_m *= abs(np.interp(0, plan.along_m, shift_m)) < 1.2  # The car must stay on the road.
    for edge in plan.edges[: first + 1] if side > 0 else plan.edges[first:]:
        edge.offset_m += shift_m


def _eased(share: FloatArray) -> FloatArray:
    """Rises smoothly from 0 to 1 as `share` does."""
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)


def add_crossing(plan: Plan, along_m: float) -> None:
    """Adds a pedestrian crossing, through which the boundaries continue."""
    left_m, right_m = (plan.offset_at(plan.edges[i], along_m) for i in (0, -1))
    plan.road.crossings.append(plan.bar((along_m, left_m), (along_m, right_m)))
