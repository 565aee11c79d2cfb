"""The map as vectors: the routes ahead of a target, and the pieces of the map around it."""

import math

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel, lean_kernel
from drivecore.roadmap import Element
from rotr_tf.inputs import layout, motion, roads
from rotr_tf.inputs.table import MapTable
from rotr_tf.inputs.view import View, to_frame, turn

Vector = tuple[float, float]

ROUTE_SPACING = np.linspace(0, 1, layout.ROUTE_POINTS) ** 1.5
"""Where a route's points lie, as shares of its length: closer together near the target."""

_ROUTE_M, _ROUTE_S = 45.0, 6.0  # A route is this long, and this much more at the target's speed.
_START_WITHIN_M = 5.5  # Near enough to change lanes.
_START_ALIGNMENT = 0.3
_MOST_BRANCHES = 64
_MOST_LANES = 100  # On one route, since lanes without length could lead round in a circle.
_FRESH_S = 6.0

_FOCUS_S, _FOCUS_M = 1.5, 20.0  # Pieces are chosen round a point this far ahead, at most.
_PIECES_WITHIN_M = 35.0
_OUTLINE_M = np.array([-8.0, 6.0, 16.0])
# By `Element`: its column, or -1 to leave it out, and how far away a metre makes it seem.
_KIND_COLUMNS = np.array([-1, 0, 1, 2, 3, -1, -1, -1, 4])
_REMOTENESS = np.array([0, 0.4, 1, 1.3, 1, 0, 0, 0, 0.6])

# Columns of a branch that is still to be followed.
_COST, _LANE, _START_M, _PARENT = range(4)


@inner_kernel
def route_distances(spacing: FloatArray, velocity: Vector) -> FloatArray:
    """Returns [point] how far along a route each of its points lies."""
    length_m = _ROUTE_M + _ROUTE_S * math.hypot(velocity[0], velocity[1])
    distances_m = np.empty(len(spacing))
    for point in range(len(spacing)):
        distances_m[point] = spacing[point] * length_m
    return distances_m


@inner_kernel
def list_routes(
    maps: MapTable,
    scene: int,
    now_s: float,
    view: View,
    heading: Vector,
    distances_m: FloatArray,
    routes: FloatArray,
) -> None:
    """Writes [route, column], following the lanes from those that the target is near.

    The branches of its own lane come before the lanes beside it, and early forks before late ones.
    """
    branches = np.empty((_MOST_BRANCHES, 4))
    shapes = roads.shapes_in_view(maps, scene, _around(view.x, view.y, _START_WITHIN_M), (1, 1))
    count = _find_starts(maps, shapes, view, heading, branches)
    for number in range(len(routes)):
        best = 0
        for branch in range(count):
            best = branch if branches[branch, _COST] < branches[best, _COST] - 1e-6 else best
        if count == 0 or branches[best, _COST] == math.inf:
            return
        cost, lane = branches[best, _COST], int(branches[best, _LANE])
        start_m, parent = branches[best, _START_M], int(branches[best, _PARENT])
        branches[best, _COST], route, point = math.inf, routes[number], 0
        if parent >= 0:
            point = _inherit(routes[parent], start_m, distances_m, route)
        route[layout.IN_USE] = 1
        for _ in range(_MOST_LANES):
            _note_controls(maps, scene, lane, now_s, start_m, route)
            end_m = start_m + maps.arc_m[maps.offsets[lane + 1] - 1]
            while point < len(distances_m) and distances_m[point] <= end_m:
                x, y, cos, sin = _along(maps, lane, distances_m[point] - start_m)
                at = layout.FIRST_POINT + point * layout.POINT_COLUMNS
                route[at + layout.POINT_X], route[at + layout.POINT_Y] = to_frame(view, x, y)
                route[at + layout.POINT_COS], route[at + layout.POINT_SIN] = turn(view, cos, sin)
                route[at + layout.POINT_KIND] = 1 if maps.kinds[lane] == Element.LANE.value else -1
                point += 1
            if point == len(distances_m) or maps.successors[lane, 0] < 0:
                break
            for fork in range(1, maps.successors.shape[1]):
                if maps.successors[lane, fork] >= 0:
                    later = cost + 0.3 + 3 * end_m / distances_m[-1]
                    count = _add(branches, count, later, maps.successors[lane, fork], end_m, number)
            lane, start_m = int(maps.successors[lane, 0]), end_m


@inner_kernel
def list_pieces(
    maps: MapTable, scene: int, now_s: float, view: View, velocity: Vector, pieces: FloatArray
) -> None:
    """Writes [piece, column] for the nearest shapes."""
    ahead_m = min(_FOCUS_S * max(velocity[0], 0.0), _FOCUS_M)
    x, y = view.x + ahead_m * view.cos, view.y + ahead_m * view.sin
    shapes = roads.find_shapes(maps, scene, _around(x, y, _PIECES_WITHIN_M), (1, 1))
    ranks, chosen, count = np.empty(len(pieces)), np.empty(len(pieces), np.int64), 0
    for shape in shapes:
        kind = maps.kinds[shape]
        if kind >= len(_KIND_COLUMNS) or _KIND_COLUMNS[kind] < 0:
            continue
        least = 1024 * _box_distance(maps.boxes, shape, x, y) * _REMOTENESS[kind]
        if count == len(pieces) and least > ranks[-1] + 1:
            continue
        distance_m = _nearest(maps, shape, x, y)[0]
        # Equally near shapes keep the order of painting, wherever the scene is.
        painted = (kind + shape / len(maps.kinds)) / len(_KIND_COLUMNS)
        rank = np.rint(1024 * distance_m * _REMOTENESS[kind]) + painted
        if distance_m > _PIECES_WITHIN_M or (count == len(pieces) and rank >= ranks[-1]):
            continue
        count = min(count + 1, len(pieces))
        place = count - 1
        while place and ranks[place - 1] > rank:
            chosen[place], ranks[place] = chosen[place - 1], ranks[place - 1]
            place -= 1
        chosen[place], ranks[place] = shape, rank
    for number in range(count):
        shape, piece = chosen[number], pieces[number]
        _describe_piece(maps, shape, (x, y), view, piece)
        state, _ = roads.light_of(maps, scene, shape, now_s)
        if state:
            piece[layout.PIECE_LIGHT + state - 1] = 1


@lean_kernel
def _around(x: float, y: float, reach_m: float) -> View:
    """Returns a view of one pixel, to which a search adds two on each side."""
    return View(x, y, 1.0, 0.0, 1.0, 2.5 / reach_m, 0.0, 0.0)


@lean_kernel
def _describe_piece(
    maps: MapTable, shape: int, focus: Vector, view: View, piece: FloatArray
) -> None:
    _, at_m, x, y = _nearest(maps, shape, focus[0], focus[1])
    piece[layout.IN_USE] = piece[layout.PIECE_KIND + _KIND_COLUMNS[maps.kinds[shape]]] = 1
    piece[layout.PIECE_XY], piece[layout.PIECE_XY + 1] = to_frame(view, x, y)
    piece[layout.PIECE_DISTANCE] = math.hypot(x - view.x, y - view.y)
    for number in range(len(_OUTLINE_M)):
        if maps.kinds[shape] == Element.CROSSWALK.value:
            other_x, other_y = _landmark(maps, shape, number, x, y)
        else:
            other_x, other_y, _, _ = _along(maps, shape, at_m + _OUTLINE_M[number])
        column = layout.PIECE_OUTLINE + 2 * number
        piece[column], piece[column + 1] = turn(view, other_x - x, other_y - y)


@lean_kernel
def _landmark(maps: MapTable, shape: int, number: int, x: float, y: float) -> Vector:
    """Returns a polygon's nearest corner, its centre, or its furthest corner, by `number`.

    None of them depends on where the outline starts, or on which way round it runs.
    """
    xy, first, end = maps.xy, maps.offsets[shape], maps.offsets[shape + 1]
    best, found, sum_x, sum_y, perimeter_m = math.inf, first, 0.0, 0.0, 1e-9
    for point in range(first, end):
        after = point + 1 if point + 1 < end else first
        side_m = _length(xy[after, 0] - xy[point, 0], xy[after, 1] - xy[point, 1])
        sum_x += side_m * ((xy[point, 0] + xy[after, 0]) / 2 - x)
        sum_y += side_m * ((xy[point, 1] + xy[after, 1]) / 2 - y)
        perimeter_m += side_m
        rank = (1 - number) * _length(xy[point, 0] - x, xy[point, 1] - y)
        if rank < best - 1e-6:
            best, found = rank, point
    if number == 1:
        return x + sum_x / perimeter_m, y + sum_y / perimeter_m
    return xy[found, 0], xy[found, 1]


@lean_kernel
def _box_distance(boxes: FloatArray, shape: int, x: float, y: float) -> float:
    outside_x = max(boxes[shape, 0] - x, x - boxes[shape, 2], 0.0)
    return _length(outside_x, max(boxes[shape, 1] - y, y - boxes[shape, 3], 0.0))


@lean_kernel
def _length(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)  # Several times quicker than `hypot`.


@lean_kernel
def _find_starts(
    maps: MapTable, shapes: IntArray, view: View, heading: Vector, branches: FloatArray
) -> int:
    """Lists the lanes that run beside the target in its direction, and returns how many."""
    count = 0
    for shape in shapes:
        if not Element.LANE.value <= maps.kinds[shape] <= Element.CONNECTION.value:
            continue
        if _box_distance(maps.boxes, shape, view.x, view.y) > _START_WITHIN_M:
            continue
        distance_m, at_m, _, _ = _nearest(maps, shape, view.x, view.y)
        if distance_m > _START_WITHIN_M or at_m > maps.arc_m[maps.offsets[shape + 1] - 1] - 1e-6:
            continue
        x, y, cos, sin = _along(maps, shape, at_m)
        alignment = 1.0 if heading == (0.0, 0.0) else cos * heading[0] + sin * heading[1]
        begins_ahead = at_m < 1e-6 and (x - view.x) * cos + (y - view.y) * sin > 0.9
        if alignment >= _START_ALIGNMENT and not begins_ahead:
            count = _add(branches, count, distance_m + 4 * (1 - alignment), shape, -at_m, -1)
    return count


@lean_kernel
def _add(
    branches: FloatArray, count: int, cost: float, lane: int, start_m: float, parent: int
) -> int:
    if count == len(branches):
        return count
    branches[count, _COST], branches[count, _LANE] = cost, lane
    branches[count, _START_M], branches[count, _PARENT] = start_m, parent
    return count + 1


@lean_kernel
def _inherit(parent: FloatArray, fork_m: float, distances_m: FloatArray, route: FloatArray) -> int:
    """Copies what precedes a fork, and returns the number of points before it."""
    points = motion.rows_until(distances_m, 0, len(distances_m), fork_m)
    for column in range(layout.FIRST_POINT + points * layout.POINT_COLUMNS):
        at = layout.JUNCTION_AT if column <= layout.JUNCTION_AT else layout.LIGHT_AT
        if column >= layout.FIRST_POINT or parent[at] < fork_m - 1e-3:
            route[column] = parent[column]
    return points


@lean_kernel
def _note_controls(
    maps: MapTable, scene: int, lane: int, now_s: float, start_m: float, route: FloatArray
) -> None:
    """Notes a lane's junction and light, unless the route has met one already."""
    if maps.kinds[lane] == Element.CONNECTION.value and not route[layout.HAS_JUNCTION]:
        route[layout.HAS_JUNCTION], route[layout.JUNCTION_AT] = 1, start_m
    light = layout.ROUTE_LIGHT
    state, age_s = roads.light_of(maps, scene, lane, now_s)
    if state and route[light] + route[light + 1] + route[light + 2] == 0:
        route[light + state - 1], route[layout.LIGHT_AT] = 1, start_m
        route[layout.LIGHT_FRESHNESS] = math.exp(-age_s / _FRESH_S)


@lean_kernel
def _nearest(maps: MapTable, shape: int, x: float, y: float) -> tuple[float, float, float, float]:
    """Returns the distance to a shape's outline, and the nearest point's arc length, x and y."""
    xy, arc_m, first, end = maps.xy, maps.arc_m, maps.offsets[shape], maps.offsets[shape + 1]
    nearest_m2, at_m, near_x, near_y = math.inf, 0.0, x, y
    for point in range(first, end if maps.kinds[shape] == Element.CROSSWALK.value else end - 1):
        after = point + 1 if point + 1 < end else first
        dx, dy = xy[after, 0] - xy[point, 0], xy[after, 1] - xy[point, 1]
        off_x, off_y = x - xy[point, 0], y - xy[point, 1]
        share = min(max((off_x * dx + off_y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
        squared_m2 = (off_x - share * dx) ** 2 + (off_y - share * dy) ** 2
        if squared_m2 < nearest_m2 - 1e-6:
            nearest_m2, at_m = squared_m2, arc_m[point] + share * (arc_m[after] - arc_m[point])
            near_x, near_y = xy[point, 0] + share * dx, xy[point, 1] + share * dy
    return math.sqrt(nearest_m2), at_m, near_x, near_y


@lean_kernel
def _along(maps: MapTable, shape: int, at_m: float) -> tuple[float, float, float, float]:
    """Returns x, y, cos and sin at a distance along a shape, or at the end that is nearest."""
    xy, arc_m, first, end = maps.xy, maps.arc_m, maps.offsets[shape], maps.offsets[shape + 1]
    after = min(max(motion.rows_until(arc_m, first, end, at_m), first + 1), end - 1)
    point = max(after - 1, first)
    length_m = max(arc_m[after] - arc_m[point], 1e-6)
    cos, sin = (xy[after, 0] - xy[point, 0]) / length_m, (xy[after, 1] - xy[point, 1]) / length_m
    beyond_m = min(max(at_m - arc_m[point], 0.0), length_m)
    return xy[point, 0] + beyond_m * cos, xy[point, 1] + beyond_m * sin, cos, sin
