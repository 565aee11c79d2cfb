"""Turns (track, moment) requests into network inputs and labels, in the target's frame."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivecore.arrays import Arrays, BoolArray, FloatArray, IntArray
from drivecore.compiled import inner_kernel, kernel
from drivecore.scene import SAME_TIME_S
from rotr_tf.config import InputConfig
from rotr_tf.inputs import entities, lanes, layout, motion, neighbours, roads
from rotr_tf.inputs.table import MapTable, SceneTable, TrackTable
from rotr_tf.inputs.view import View, to_frame, turn

Requests = NDArray[np.void]

_REQUEST = np.dtype(
    [
        ("table", np.int64),
        ("track", np.int64),
        ("now_s", np.float64),
        ("history_s", np.float64),
        ("mirror", np.bool_),
        ("others", np.bool_),
        ("road_map", np.bool_),
        ("first_sight", np.bool_),
    ],
    align=True,
)

# A track with one row and a known velocity is shown with this much steady history, since the
# network has only ever met a velocity together with a history.
_STEADY_START_S = 0.2

INPUTS = ("raster", "entities", "history", "velocity", "pixel_m")
VECTOR_INPUTS = ("neighbours", "routes", "pieces", "history", "velocity")
LABELS = ("classes", "future", "future_valid")

_SURROUNDINGS_M = 200.0  # Without a raster, neighbours come from up to this far on every side.


class Examples(NamedTuple):
    """A batch. Lengths are metres in each target's frame, and what is not valid is zero.

    Attributes:
        raster: [batch, frame, row, column, channel] uint8, as `layout.CHANNEL_NAMES` says. For a
            network that sees only vectors it has no frames.
        entities: [batch, frame, entity, column]; the first entity is the target.
        neighbours: [batch, entity, column] the same road users as vectors.
        routes: [batch, route, column] ways ahead along the lanes.
        pieces: [batch, piece, column] of the map nearby. These three have no rows for a network
            that sees only a raster.
        history: [batch, point, (x, y, valid)] at `history_times`, the present first.
        velocity: [batch, xy] over the last half second.
        pixel_m: [batch] size of a pixel.
        classes: [batch] the target's `AgentClass`.
        future: [batch, step, xy].
        future_valid: [batch, step].
        pose: [batch, (x, y, heading)] of the frame in the world, float64.
    """

    raster: IntArray
    entities: FloatArray
    neighbours: FloatArray
    routes: FloatArray
    pieces: FloatArray
    history: FloatArray
    velocity: FloatArray
    pixel_m: FloatArray
    classes: IntArray
    future: FloatArray
    future_valid: BoolArray
    pose: FloatArray

    def select(self, rows: slice | BoolArray) -> "Examples":
        """Returns some of the examples."""
        return Examples._make(array[rows] for array in self)

    def pick(self, names: Sequence[str] | None = None) -> Arrays:
        """Returns some arrays by name; by default those that the network reads."""
        if names is None:
            names = INPUTS * bool(self.raster.shape[1]) + VECTOR_INPUTS * bool(self.routes.shape[1])
        return {name: getattr(self, name) for name in names}

    def hide_map(self) -> None:
        """Blanks the raster and the map's vectors, and where the neighbours are on those."""
        self.raster[:] = self.routes[:] = self.pieces[:] = 0
        self.neighbours[..., layout.BY_ROUTE : layout.SPEED_ACROSS + 1] = 0


class _Settings(NamedTuple):
    frames_back_s: FloatArray
    history_back_s: FloatArray
    t_s: FloatArray
    origin_px: tuple[float, float]
    pixel_m: float
    zoom_per_mps: float
    warm_up_s: float
    turn_to_heading: bool


def history_times(config: InputConfig) -> FloatArray:
    """Returns [point] seconds before the present. Histories up to 2.5 s share one spacing."""
    return np.linspace(0.0, max(2.5, config.history_s), layout.HISTORY_POINTS)


def make_requests(
    config: InputConfig, tracks: ArrayLike, now_s: ArrayLike, tables: ArrayLike = 0
) -> Requests:
    """Returns plain requests, whose fields training may then vary.

    Args:
        config: Gives `history_s`, `others` and `road_map`.
        tracks: [batch] index into a table's tracks. Each must have begun by its `now_s`.
        now_s: [batch], or one value for all.
        tables: [batch] index into the tables given to `draw`, or one value for all.
    """
    requests = np.zeros(np.shape(tracks), _REQUEST)
    requests["table"], requests["track"], requests["now_s"] = tables, tracks, now_s
    for name in ("history_s", "others", "road_map"):
        requests[name] = getattr(config, name)
    return requests


def blank_examples(config: InputConfig, count: int) -> Examples:
    """Returns examples that show nothing."""
    channels, steps = len(layout.CHANNEL_NAMES[config.map_style]), len(config.t_s)
    rasters, vectors = config.frames * (config.form != "vectors"), config.form != "raster"

    def rows(number: int, columns: int) -> FloatArray:
        return np.zeros((count, number * vectors, columns), np.float32)

    return Examples(
        raster=np.zeros((count, rasters, config.rows, config.columns, channels), np.uint8),
        entities=np.zeros((count, config.frames, config.entities, layout.ENTITY_COLUMNS), "f"),
        neighbours=rows(config.entities, layout.NEIGHBOUR_COLUMNS),
        routes=rows(config.routes, layout.ROUTE_COLUMNS),
        pieces=rows(config.pieces, layout.PIECE_COLUMNS),
        history=np.zeros((count, layout.HISTORY_POINTS, 3), np.float32),
        velocity=np.zeros((count, 2), np.float32),
        pixel_m=np.full(count, config.pixel_m, np.float32),
        classes=np.zeros(count, np.int32),
        future=np.zeros((count, steps, 2), np.float32),
        future_valid=np.zeros((count, steps), bool),
        pose=np.zeros((count, 3)),
    )


def draw(
    tables: Sequence[SceneTable], requests: Requests, config: InputConfig, threads: int = 1
) -> Examples:
    """Draws one example for each request."""
    examples = blank_examples(config, len(requests))
    back_s = history_times(config)
    if config.form != "raster":
        # The oldest moment is known only if a row falls exactly on it. That is usual in recordings,
        # but never happens in a scene whose pace was varied, so a network could not learn it.
        back_s = back_s[back_s < config.history_s - SAME_TIME_S]
    settings = _Settings(
        frames_back_s=np.linspace(0.0, config.history_s, config.frames)[::-1].copy(),
        history_back_s=back_s,
        t_s=np.array(config.t_s, float),
        origin_px=config.origin_px,
        pixel_m=float(config.pixel_m),
        zoom_per_mps=1 / config.zoom_speed_mps if config.zoom_speed_mps else 0.0,
        warm_up_s=float(config.warm_up_s),
        turn_to_heading=config.turn_to_heading,
    )
    palette = layout.ELEMENT_RGB if config.map_style == "picture" else None
    spacing = None if config.form == "raster" else lanes.ROUTE_SPACING

    def draw_share(share: int) -> None:
        rows = np.arange(share, len(requests), threads)
        for number, table in enumerate(tables):
            mine = rows[requests["table"][rows] == number]
            if len(mine):
                points = table.maps.most_points
                scratch = None if config.form == "vectors" else np.empty((points, 3))
                _draw_rows(*table, requests, mine, settings, palette, scratch, spacing, examples)

    if threads == 1:
        draw_share(0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(draw_share, range(threads)))
    return examples


@kernel
def _draw_rows(
    tracks: TrackTable,
    maps: MapTable,
    requests: Requests,
    rows: IntArray,
    settings: _Settings,
    palette: IntArray | None,
    scratch: FloatArray | None,
    spacing: FloatArray | None,
    out: Examples,
) -> None:
    """Draws rasters if there is `scratch`, and vectors if there is a `spacing` for routes.

    Numba compiles only the branches that the types of such arguments take.
    """
    size_px = out.raster.shape[2], out.raster.shape[3]
    chosen = np.empty(out.entities.shape[2], np.int64)
    frame_s = np.empty(len(settings.frames_back_s))
    for row in rows:
        request = requests[row]
        target, now_s = request["track"], request["now_s"]
        if not 0 <= target < len(tracks.scene) or tracks.start_s[target] > now_s + SAME_TIME_S:
            raise ValueError("a request names a track that does not exist at its time")
        view, heading = _describe_target(tracks, maps, request, settings, out, row)
        for frame, back_s in enumerate(settings.frames_back_s):
            frame_s[frame] = now_s - back_s
        chosen[0], count = target, 1
        if request["others"]:
            within = view if spacing is None else _surroundings(view, size_px)
            count = entities.choose_entities(tracks, target, frame_s, within, size_px, chosen)
        since_s = now_s - request["history_s"] - settings.warm_up_s
        entities.list_entities(tracks, chosen[:count], since_s, frame_s, view, out.entities[row])
        states, scene = out.entities[row, :, :count], tracks.scene[target]
        out.classes[row] = states[-1, 0, layout.CLASS]
        if spacing is not None:
            velocity = float(out.velocity[row, 0]), float(out.velocity[row, 1])
            routes, others = out.routes[row], out.neighbours[row]
            if request["road_map"]:
                lanes.list_pieces(maps, scene, now_s, view, velocity, out.pieces[row])
                distances_m = lanes.route_distances(spacing, velocity)
                lanes.list_routes(maps, scene, now_s, view, heading, distances_m, routes)
                neighbours.place_on_routes(states[-1], velocity, distances_m, routes, others)
            neighbours.describe_target(states[-1, 0], turn(view, *heading), others[0])
            neighbours.describe_others(
                tracks, chosen, states[-1], (since_s, now_s), view, velocity, others
            )
        if scratch is not None:
            raster = out.raster[row]
            shapes: IntArray = chosen[:0]
            if request["road_map"]:
                if palette is None:
                    shapes = roads.draw_lanes(raster[0], maps, scene, view, heading, scratch)
                else:
                    shapes = roads.draw_picture(raster[0], maps, scene, view, palette, scratch)
            for frame in range(len(frame_s) - 1, -1, -1):
                if frame:
                    _copy(raster[0], raster[frame])
                roads.draw_lights(raster[frame], maps, scene, shapes, frame_s[frame], view, scratch)
                entities.draw_boxes(raster[frame], states[frame], view)


@inner_kernel
def _surroundings(view: View, size_px: tuple[int, int]) -> View:
    """Returns the same frame, with a raster that reaches far to every side."""
    rows, columns = size_px
    px_per_m = min(rows, columns) / (2 * _SURROUNDINGS_M)
    return View(view.x, view.y, view.cos, view.sin, view.flip, px_per_m, columns / 2, rows / 2)


@inner_kernel
def _describe_target(
    tracks: TrackTable,
    maps: MapTable,
    request: np.void,
    settings: _Settings,
    out: Examples,
    row: int,
) -> tuple[View, tuple[float, float]]:
    """Writes the target's pose, history and future. Returns its view and world heading."""
    time_s, xy, now_s = tracks.time_s, tracks.xy, request["now_s"]
    start, stop = tracks.offsets[request["track"]], tracks.offsets[request["track"] + 1]
    first, end = entities.seen_rows(time_s, start, stop, now_s - request["history_s"], now_s)
    if request["first_sight"]:
        first = end - 1
    vx, vy = motion.recent_velocity(time_s, xy, first, end)
    steady_s = 0.0
    if end == start + 1:
        vx, vy = tracks.first_velocity[request["track"]]
        steady_s = _STEADY_START_S if vx or vy else 0.0
    heading = motion.direction(time_s, xy, tracks.heading_rad, first, end)
    if heading == (0.0, 0.0) and request["road_map"]:  # A waiting car faces along its lane.
        scene = tracks.scene[request["track"]]
        heading = roads.lane_direction(maps, scene, xy[end - 1, 0], xy[end - 1, 1])
    cos, sin = heading if settings.turn_to_heading and heading != (0.0, 0.0) else (1.0, 0.0)
    pixel_m = settings.pixel_m * (1 + math.hypot(vx, vy) * settings.zoom_per_mps)
    last_s = time_s[end - 1]
    x, y = xy[end - 1, 0] + vx * (now_s - last_s), xy[end - 1, 1] + vy * (now_s - last_s)
    column, pixel_row = settings.origin_px
    view = View(x, y, cos, sin, -1.0 if request["mirror"] else 1.0, 1 / pixel_m, column, pixel_row)

    out.pose[row, 0], out.pose[row, 1], out.pose[row, 2] = x, y, math.atan2(sin, cos)
    out.pixel_m[row] = pixel_m
    out.velocity[row, 0], out.velocity[row, 1] = turn(view, vx, vy)
    history, future = out.history[row], out.future[row]
    for point, back_s in enumerate(settings.history_back_s):
        late_s = now_s - back_s - last_s
        if late_s >= -steady_s - SAME_TIME_S:  # Mostly, between the last row and the present.
            x, y, valid = xy[end - 1, 0] + vx * late_s, xy[end - 1, 1] + vy * late_s, True
        else:
            x, y, valid = motion.position_at(time_s, xy, first, end, now_s - back_s)
        if valid:
            history[point, 0], history[point, 1] = to_frame(view, x, y)
            history[point, 2] = 1
    for step, ahead_s in enumerate(settings.t_s):
        x, y, valid = motion.label_at(time_s, xy, start, stop, now_s + ahead_s)
        if valid:
            future[step, 0], future[step, 1] = to_frame(view, x, y)
            out.future_valid[row, step] = True
    return view, heading


@inner_kernel
def _copy(source: IntArray, destination: IntArray) -> None:
    """Numba turns this loop into a block copy; it does not do so for slice assignment."""
    for index in range(source.size):
        destination.flat[index] = source.flat[index]
