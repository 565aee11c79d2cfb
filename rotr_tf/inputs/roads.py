"""Draws the map and its traffic lights."""

import math

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel
from drivecore.roadmap import Element, Light
from rotr_tf.inputs import canvas, layout, motion
from rotr_tf.inputs.table import GROUP, JOINT_M, MapTable
from rotr_tf.inputs.view import View, to_frame, to_pixel

_LANE_REACH_M = 3.5  # A lane this far from the target, or further, is not the one it is on.
_LANE_ALIGNMENT = 0.7  # Nor is a lane whose direction has a smaller cosine with its heading.


@inner_kernel
def shapes_in_view(maps: MapTable, scene: int, view: View, size_px: tuple[int, int]) -> IntArray:
    """Returns the shapes whose bounding boxes meet the view's, in the order of painting."""
    kinds, found = maps.kinds, find_shapes(maps, scene, view, size_px)
    for index in range(len(found)):
        found[index] += int(kinds[found[index]]) * len(kinds)
    _sort(found)
    for index in range(len(found)):
        found[index] %= len(kinds)
    return found


@inner_kernel
def find_shapes(maps: MapTable, scene: int, view: View, size_px: tuple[int, int]) -> IntArray:
    """Like `shapes_in_view`, in no order."""
    rows, columns = size_px
    ahead_m = ((columns - 1) / 2 - view.column) / view.px_per_m
    x, y = view.x + ahead_m * view.cos, view.y + ahead_m * view.sin
    half_x = (abs(view.cos) * columns + abs(view.sin) * rows + 4) / (2 * view.px_per_m)
    half_y = (abs(view.sin) * columns + abs(view.cos) * rows + 4) / (2 * view.px_per_m)
    window = (x - half_x, y - half_y, x + half_x, y + half_y)
    boxes, group_boxes, members = maps.boxes, maps.group_boxes, maps.members
    found = np.empty((maps.groups[scene, 1] - maps.groups[scene, 0]) * GROUP, np.int64)
    count = 0
    for group in range(maps.groups[scene, 0], maps.groups[scene, 1]):
        if _meets(group_boxes, group, window):
            for member in range(GROUP):
                shape = members[group, member]
                if shape >= 0 and _meets(boxes, shape, window):
                    found[count] = shape
                    count += 1
    return found[:count]


@inner_kernel
def lane_direction(maps: MapTable, scene: int, x: float, y: float) -> tuple[float, float]:
    """Returns the (cos, sin) of the nearest lane, or zeros if a point is on none."""
    around = View(x, y, 1.0, 0.0, 1.0, 1 / _LANE_REACH_M, 0.0, 0.0)
    nearest_m2, direction = _LANE_REACH_M**2, (0.0, 0.0)
    for shape in shapes_in_view(maps, scene, around, (1, 1)):
        if Element.LANE.value <= maps.kinds[shape] <= Element.CONNECTION.value:
            for point in range(maps.offsets[shape], maps.offsets[shape + 1] - 1):
                squared_m2, cos, sin = _offset(maps.xy, point, x, y)
                if squared_m2 < nearest_m2 - 1e-6:  # Of equals the first, wherever the scene is.
                    nearest_m2, direction = squared_m2, (cos, sin)
    return direction


@inner_kernel
def draw_picture(
    image: IntArray, maps: MapTable, scene: int, view: View, palette: IntArray, scratch: FloatArray
) -> IntArray:
    """Draws the paper's RGB road map, and returns the shapes in view."""
    shapes = shapes_in_view(maps, scene, view, (image.shape[0], image.shape[1]))
    points, cuts = scratch[:, :2], scratch[:, 2]
    for shape in shapes:
        kind = maps.kinds[shape]
        count = _project(maps.xy, maps.offsets, shape, view, points)
        colour = canvas.colour_of(palette, kind)
        if kind <= Element.CROSSWALK.value:
            canvas.fill(image, points, count, layout.ROAD, colour, cuts)
        else:
            canvas.stroke(image, points, count, layout.ROAD, colour)
    return shapes


@inner_kernel
def draw_lanes(
    image: IntArray,
    maps: MapTable,
    scene: int,
    view: View,
    heading: tuple[float, float],
    scratch: FloatArray,
) -> IntArray:
    """Draws centre lines by direction, and returns those that the target can reach."""
    points, xy, offsets, kinds = scratch[:, :2], maps.xy, maps.offsets, maps.kinds
    shapes = shapes_in_view(maps, scene, view, (image.shape[0], image.shape[1]))
    lanes = np.empty(len(shapes), np.int64)
    lane_count = 0
    for shape in shapes:
        kind = kinds[shape]
        if kind == Element.LANE.value or kind == Element.CONNECTION.value:
            lanes[lane_count] = shape
            lane_count += 1
        elif kind == Element.CROSSWALK.value or kind == Element.STOP_LINE.value:
            level = 255.0 if kind == Element.STOP_LINE.value else 128.0
            for point in range(_project(xy, offsets, shape, view, points) - 1):
                canvas.glow(image, points, point, layout.MARKINGS, level)
    lanes = lanes[:lane_count]
    reach, reachable = _reach(xy, offsets, lanes, view, heading), 0
    for lane in range(lane_count):
        for point in range(_project(xy, offsets, lanes[lane], view, points) - 1):
            dx = points[point + 1, 0] - points[point, 0]
            dy = points[point, 1] - points[point + 1, 1]
            level = 255 / max(math.sqrt(dx * dx + dy * dy), 1e-9)
            along = layout.FORWARD if dx > 0 else layout.BACKWARD
            canvas.glow(image, points, point, along, level * abs(dx))
            across = layout.LEFT if dy > 0 else layout.RIGHT
            canvas.glow(image, points, point, across, level * abs(dy))
            if reach[lane] > 0:
                canvas.glow(image, points, point, layout.REACHABLE, 255 * reach[lane])
        if reach[lane] > 0.5:
            shapes[reachable] = lanes[lane]
            reachable += 1
    return shapes[:reachable]


@inner_kernel
def draw_lights(
    image: IntArray,
    maps: MapTable,
    scene: int,
    shapes: IntArray,
    time_s: float,
    view: View,
    scratch: FloatArray,
) -> None:
    """Colours those of `shapes` that a traffic light governs, in the dynamic context."""
    points = scratch[:, :2]
    for shape in shapes:
        state, _ = light_of(maps, scene, shape, time_s)
        if state:
            count = _project(maps.xy, maps.offsets, shape, view, points)
            canvas.stroke(image, points, count, 0, canvas.colour_of(layout.LIGHT_RGB, state))


@inner_kernel
def light_of(maps: MapTable, scene: int, shape: int, time_s: float) -> tuple[int, float]:
    """Returns a shape's `Light`, and the seconds since it changed: infinite if that is unknown."""
    shapes, states, stop = maps.signal_shapes, maps.signal_states, maps.first_signal[scene + 1]
    # The changes are sorted by shape, so the search for a time also finds a shape's.
    first = motion.rows_until(shapes, maps.first_signal[scene], stop, shape - 0.5)
    end = motion.rows_until(shapes, first, stop, shape + 0.5)
    change = motion.rows_until(maps.signal_time_s, first, end, time_s) - 1
    if change < first or states[change] > Light.PROHIBITED.value:
        return Light.UNKNOWN.value, math.inf
    seen = change > first and states[change - 1] != Light.UNKNOWN.value
    return int(states[change]), time_s - maps.signal_time_s[change] if seen else math.inf


@inner_kernel
def _reach(
    xy: FloatArray, offsets: IntArray, lanes: IntArray, view: View, heading: tuple[float, float]
) -> FloatArray:
    """Returns [lane] from 0 to 1: how well the target sits on it, or on a lane that leads to it."""
    reach, unspread = np.empty(len(lanes)), np.empty(len(lanes))
    alignment = _LANE_ALIGNMENT * math.hypot(heading[0], heading[1])
    for lane in range(len(lanes)):
        reach[lane] = 0.0
        for point in range(offsets[lanes[lane]], offsets[lanes[lane] + 1] - 1):
            squared_m2, cos, sin = _offset(xy, point, view.x, view.y)
            if squared_m2 < _LANE_REACH_M**2 and cos * heading[0] + sin * heading[1] >= alignment:
                reach[lane] = max(reach[lane], (1 - squared_m2 / _LANE_REACH_M**2) ** 2)
        unspread[lane] = reach[lane]
    spreading = True
    while spreading:
        spreading = False
        for lane in range(len(lanes)):
            if unspread[lane] == 0:
                continue
            unspread[lane], end = 0.0, offsets[lanes[lane] + 1] - 1
            for other in range(len(lanes)):
                start = offsets[lanes[other]]
                gap = (xy[start, 0] - xy[end, 0]) ** 2 + (xy[start, 1] - xy[end, 1]) ** 2
                if gap < JOINT_M**2 and reach[other] < reach[lane]:
                    reach[other] = unspread[other] = reach[lane]
                    spreading = True
    return reach


@inner_kernel
def _offset(xy: FloatArray, point: int, x: float, y: float) -> tuple[float, float, float]:
    """Returns the squared distance to the segment that starts at `point`, and its direction."""
    dx, dy = xy[point + 1, 0] - xy[point, 0], xy[point + 1, 1] - xy[point, 1]
    x, y = x - xy[point, 0], y - xy[point, 1]
    length = max(math.sqrt(dx * dx + dy * dy), 1e-6)
    cos, sin = dx / length, dy / length
    along = min(max(x * cos + y * sin, 0.0), length)
    return (x - along * cos) ** 2 + (y - along * sin) ** 2, cos, sin


@inner_kernel
def _project(xy: FloatArray, offsets: IntArray, shape: int, view: View, points: FloatArray) -> int:
    """Writes a shape's pixels into `points`, and returns how many there are."""
    first, count = offsets[shape], offsets[shape + 1] - offsets[shape]
    for point in range(count):
        x, y = to_frame(view, xy[first + point, 0], xy[first + point, 1])
        points[point, 0], points[point, 1] = to_pixel(view, x, y)
    return count


@inner_kernel
def _meets(boxes: FloatArray, box: int, window: tuple[float, float, float, float]) -> bool:
    x0, y0, x1, y1 = window
    return (
        (boxes[box, 0] <= x1)
        & (boxes[box, 1] <= y1)
        & (boxes[box, 2] >= x0)
        & (boxes[box, 3] >= y0)
    )


@inner_kernel
def _sort(values: IntArray) -> None:
    """Shell's sort, in place. Numba takes seconds to compile `np.sort`."""
    gap = count = len(values)
    while gap > 1:
        gap = max(1, gap * 4 // 9)
        for index in range(gap, count):
            value, place = values[index], index
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
