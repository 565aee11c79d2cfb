"""Road users as vectors: how each moves, relative to the target and to its routes."""

import math

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import lean_kernel
from rotr_tf.inputs import entities, layout, motion
from rotr_tf.inputs.lanes import Vector
from rotr_tf.inputs.table import TrackTable
from rotr_tf.inputs.view import View, to_frame

_RECENT_S = 1.0
_LOOK_AHEAD_S = 8.0
_BESIDE_ROUTE_M = 12.0
_IN_LANE_M = 1.7


@lean_kernel
def describe_target(state: FloatArray, heading: Vector, row: FloatArray) -> None:
    """Writes what the target is, from its [column] entity."""
    row[layout.IN_USE] = row[layout.NEIGHBOUR_CLASS + int(state[layout.CLASS])] = 1
    row[layout.NEIGHBOUR_LENGTH] = state[layout.LENGTH]
    row[layout.NEIGHBOUR_HEADING], row[layout.NEIGHBOUR_HEADING + 1] = heading


@lean_kernel
def describe_others(
    tracks: TrackTable,
    chosen: IntArray,
    states: FloatArray,
    span_s: tuple[float, float],
    view: View,
    velocity: Vector,
    rows: FloatArray,
) -> None:
    """Writes [entity, column] for the `chosen` tracks after the first, as seen during a span."""
    time_s, xy, offsets = tracks.time_s, tracks.xy, tracks.offsets
    since_s, now_s = span_s
    for entity in range(1, len(states)):
        state, row, track = states[entity], rows[entity], chosen[entity]
        if not state[layout.VALID]:
            continue
        row[layout.IN_USE] = row[layout.NEIGHBOUR_CLASS + int(state[layout.CLASS])] = 1
        row[layout.NEIGHBOUR_LENGTH] = state[layout.LENGTH]
        row[layout.VELOCITY_SPREAD] = math.sqrt(state[layout.VELOCITY_COV])
        for axis in range(2):
            row[layout.NEIGHBOUR_XY + axis] = state[layout.X + axis]
            row[layout.NEIGHBOUR_VELOCITY + axis] = state[layout.VX + axis]
            row[layout.NEIGHBOUR_ACCELERATION + axis] = state[layout.AX + axis]
            row[layout.NEIGHBOUR_HEADING + axis] = state[layout.COS + axis]

        x, y = state[layout.X], state[layout.Y]
        vx, vy = state[layout.VX] - velocity[0], state[layout.VY] - velocity[1]
        row[layout.RELATIVE_VELOCITY], row[layout.RELATIVE_VELOCITY + 1] = vx, vy
        closest_s = min(max(-(x * vx + y * vy) / (vx * vx + vy * vy + 0.01), 0.0), _LOOK_AHEAD_S)
        row[layout.DISTANCE], row[layout.CLOSEST_IN] = math.hypot(x, y), closest_s
        row[layout.CLOSEST_GAP] = math.hypot(x + closest_s * vx, y + closest_s * vy)

        # A trail is the mean velocity since an earlier row. Without a map, trails show the road.
        first, end = entities.seen_rows(time_s, offsets[track], offsets[track + 1], since_s, now_s)
        row[layout.SEEN_FOR] = now_s - time_s[first]
        recent = max(first, motion.rows_until(time_s, first, end, now_s - _RECENT_S) - 1)
        for column, earlier in ((layout.RECENT_TRAIL, recent), (layout.OLDEST_TRAIL, first)):
            then_x, then_y = to_frame(view, xy[earlier, 0], xy[earlier, 1])
            elapsed_s = max(now_s - time_s[earlier], 0.1)
            row[column], row[column + 1] = (x - then_x) / elapsed_s, (y - then_y) / elapsed_s


@lean_kernel
def place_on_routes(
    states: FloatArray,
    velocity: Vector,
    distances_m: FloatArray,
    routes: FloatArray,
    rows: FloatArray,
) -> None:
    """Notes the leader on each route, and where each neighbour is along the route nearest it."""
    for entity in range(1, len(states)):
        state, row, least_m = states[entity], rows[entity], math.inf
        for number in range(len(routes)):
            route = routes[number]
            if not (state[layout.VALID] and route[layout.IN_USE]):
                break
            along_m, across_m, cos, sin = _frenet(route, distances_m, state)
            if abs(across_m) > _BESIDE_ROUTE_M:
                continue
            speed = state[layout.VX] * cos + state[layout.VY] * sin
            # A neighbour counts as near a route only if the target is near it too.
            apart_m = abs(across_m) + 1.5 * abs(route[layout.FIRST_POINT + layout.POINT_Y])
            if apart_m < least_m - 1e-3:
                least_m, row[layout.BY_ROUTE], row[layout.SPEED_ALONG] = apart_m, 1, speed
                row[layout.ALONG_ROUTE], row[layout.ACROSS_ROUTE] = along_m, across_m
                row[layout.SPEED_ACROSS] = state[layout.VY] * cos - state[layout.VX] * sin
            nearer = not route[layout.HAS_LEADER] or along_m < route[layout.LEADER_AT]
            if abs(across_m) < _IN_LANE_M and along_m > 1 and nearer:
                route[layout.HAS_LEADER], route[layout.LEADER_AT] = 1, along_m
                route[layout.LEADER_SPEED] = speed
                route[layout.LEADER_CLOSING] = velocity[0] - speed
                route[layout.LEADER_ACCELERATION] = state[layout.AX] * cos + state[layout.AY] * sin


@lean_kernel
def _frenet(
    route: FloatArray, distances_m: FloatArray, state: FloatArray
) -> tuple[float, float, float, float]:
    """Returns an entity's distance along and left of a route, and the route's (cos, sin) there.

    It follows the tangent at the nearest point, and is infinitely far if the route ends too soon.
    """
    nearest_m2, nearest, x, y = math.inf, 0, state[layout.X], state[layout.Y]
    for point in range(layout.ROUTE_POINTS):
        at = layout.FIRST_POINT + point * layout.POINT_COLUMNS
        squared_m2 = (x - route[at + layout.POINT_X]) ** 2 + (y - route[at + layout.POINT_Y]) ** 2
        if squared_m2 < nearest_m2 and route[at + layout.POINT_KIND]:
            nearest_m2, nearest = squared_m2, point
    at = layout.FIRST_POINT + nearest * layout.POINT_COLUMNS
    cos, sin = float(route[at + layout.POINT_COS]), float(route[at + layout.POINT_SIN])
    dx, dy = x - route[at + layout.POINT_X], y - route[at + layout.POINT_Y]
    across_m = dy * cos - dx * sin if nearest_m2 < (distances_m[-1] / 3) ** 2 else math.inf
    return distances_m[nearest] + dx * cos + dy * sin, across_m, cos, sin
