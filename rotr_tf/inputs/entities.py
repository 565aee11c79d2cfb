"""Lists the road users around a target, and draws their boxes."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S
from rotr_tf.inputs import canvas, kalman, layout, motion
from rotr_tf.inputs.table import TrackTable
from rotr_tf.inputs.view import View, to_frame, to_pixel, turn

_USUAL_SIZE_M = np.array([(4.6, 1.9), (1.8, 0.7), (0.7, 0.7), (1.0, 1.0)], np.float32)
_MARGIN_M = 6.0  # A bus whose centre is this far outside the raster still shows.
_AHEAD_WEIGHT = 0.1  # For nearness, a metre ahead counts as a third of a metre sideways.


@inner_kernel
def choose_entities(
    tracks: TrackTable,
    target: int,
    frame_s: FloatArray,
    view: View,
    size_px: tuple[int, int],
    chosen: IntArray,
) -> int:
    """Fills `chosen` with the target and then the nearest tracks in view; returns how many."""
    time_s, xy, offsets = tracks.time_s, tracks.xy, tracks.offsets
    start_s, end_s, scene = tracks.start_s, tracks.end_s, tracks.scene[target]
    margin = _MARGIN_M * view.px_per_m
    nearness = np.empty(len(chosen))
    chosen[0], nearness[0], count = target, -1.0, 1
    for track in range(tracks.first_track[scene], tracks.first_track[scene + 1]):
        gone = end_s[track] < frame_s[0] - LONGEST_GAP_S
        if gone or start_s[track] > frame_s[-1] + SAME_TIME_S or track == target:
            continue
        best = np.inf
        for when_s in frame_s:
            last = motion.rows_until(time_s, offsets[track], offsets[track + 1], when_s) - 1
            if last < offsets[track] or when_s - time_s[last] > LONGEST_GAP_S:
                continue
            x, y = to_frame(view, xy[last, 0], xy[last, 1])
            column, row = to_pixel(view, x, y)
            if -margin < row < size_px[0] + margin and -margin < column < size_px[1] + margin:
                # Rounded, so that equally near tracks keep their order wherever the scene is.
                best = min(
                    best, np.rint(4096 * (x * x * (_AHEAD_WEIGHT if x > 0 else 0.5) + y * y))
                )
        if best == np.inf or (count == len(chosen) and best >= nearness[-1]):
            continue
        count = min(count + 1, len(chosen))
        place = count - 1
        while nearness[place - 1] > best:
            chosen[place], nearness[place] = chosen[place - 1], nearness[place - 1]
            place -= 1
        chosen[place], nearness[place] = track, best
    return count


@inner_kernel
def list_entities(
    tracks: TrackTable,
    chosen: IntArray,
    since_s: float,
    frame_s: FloatArray,
    view: View,
    entities: FloatArray,
) -> None:
    """Writes [frame, entity, column] states in the target's frame, from rows after `since_s`."""
    time_s, xy, offsets, heading_rad = tracks.time_s, tracks.xy, tracks.offsets, tracks.heading_rad
    size_m, classes, row_classes = tracks.size_m, tracks.classes, tracks.row_classes
    states = np.empty((len(frame_s), layout.ENTITY_COLUMNS))
    rows, longest = np.empty((len(chosen), 2), np.int64), 0
    for entity, track in enumerate(chosen):
        first, end = seen_rows(time_s, offsets[track], offsets[track + 1], since_s, frame_s[-1])
        rows[entity, 0], rows[entity, 1], longest = first, end, max(longest, end - first)
    schedule = kalman.new_schedule(longest)
    for entity, track in enumerate(chosen):
        first, end = rows[entity, 0], rows[entity, 1]
        kind = row_classes[end - 1] if len(row_classes) else classes[track]
        length, width = size_m[track, 0], size_m[track, 1]
        kalman.filter_track(time_s, xy, heading_rad, first, end, frame_s, schedule, states)
        if end == offsets[track] + 1:
            states[-1, layout.VX], states[-1, layout.VY] = tracks.first_velocity[track]
        if entity == 0:  # The target is at the origin, however old its last observation.
            states[-1, layout.X], states[-1, layout.Y], states[-1, layout.VALID] = view.x, view.y, 1
        for frame in range(len(frame_s)):
            if not states[frame, layout.VALID]:
                continue
            states[frame, layout.X] -= view.x
            states[frame, layout.Y] -= view.y
            for x in (layout.X, layout.VX, layout.AX, layout.COS):
                states[frame, x], states[frame, x + 1] = turn(
                    view, states[frame, x], states[frame, x + 1]
                )
            states[frame, layout.LENGTH] = length if length > 0 else _USUAL_SIZE_M[kind, 0]
            states[frame, layout.WIDTH] = width if width > 0 else _USUAL_SIZE_M[kind, 1]
            states[frame, layout.CLASS] = kind
            for column in range(layout.ENTITY_COLUMNS):
                entities[frame, entity, column] = states[frame, column]


@inner_kernel
def seen_rows(
    time_s: FloatArray, first: int, end: int, since_s: float, now_s: float
) -> tuple[int, int]:
    """Narrows a track that began by `now_s` to the rows since `since_s`.

    It keeps the latest row however old, and the one before if a velocity can be had from them.
    """
    end = motion.rows_until(time_s, first, end, now_s)
    pair = end - first > 1 and time_s[end - 1] - time_s[end - 2] <= LONGEST_GAP_S
    return min(
        motion.rows_until(time_s, first, end, since_s - 2 * SAME_TIME_S), end - 1 - pair
    ), end


@inner_kernel
def draw_boxes(image: IntArray, entities: FloatArray, view: View) -> None:
    """Draws [entity, column] as oriented boxes coloured by class, the nearest on top."""
    for entity in range(len(entities) - 1, -1, -1):
        if not entities[entity, layout.VALID]:
            continue
        x, y = float(entities[entity, layout.X]), float(entities[entity, layout.Y])
        cos, sin = entities[entity, layout.COS], entities[entity, layout.SIN]
        length, width = entities[entity, layout.LENGTH], entities[entity, layout.WIDTH]
        if cos == 0 and sin == 0:  # Without a heading, a square claims none.
            cos, length = 1.0, width
        colour = canvas.colour_of(layout.CLASS_RGB, int(entities[entity, layout.CLASS]))
        size_px = length * view.px_per_m, width * view.px_per_m
        canvas.box(image, to_pixel(view, x, y), (float(cos), -float(sin)), size_px, colour)
