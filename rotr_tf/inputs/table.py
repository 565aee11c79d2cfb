"""Scenes joined into flat arrays that compiled kernels can read, with a spatial index."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray, IntArray, offsets_of, owners_of
from drivecore.roadmap import CENTRE_LINES, RoadMap
from drivecore.scene import Scene, Tracks

GROUP = 32
"""Shapes under one bounding box of the index."""

JOINT_M = 0.7
"""Ends of centre lines that lie this close together are one joint."""

_MOST_SUCCESSORS = 8


class TrackTable(NamedTuple):
    """The `Tracks` of all scenes, numbered through.

    Attributes:
        first_track: [scene + 1] offsets into the tracks.
        scene: [track] its scene.
        size_m: [track, 2], NaN where unknown.
        first_velocity: [track, xy] from the source's speed and heading, zero without either.
        identity: [track] equal for the pieces of a split track.
        dropped_tracks: [dropped] sorted by `dropped_s`.
    """

    first_track: IntArray
    scene: IntArray
    classes: IntArray
    marked: BoolArray
    size_m: FloatArray
    first_velocity: FloatArray
    start_s: FloatArray
    end_s: FloatArray
    offsets: IntArray
    time_s: FloatArray
    xy: FloatArray
    heading_rad: FloatArray
    row_classes: IntArray
    identity: IntArray
    dropped_tracks: IntArray
    dropped_s: FloatArray


class MapTable(NamedTuple):
    """The distinct `RoadMap`s and the `Signals` of all scenes.

    Attributes:
        groups: [scene, (first, end)] its map's groups.
        members: [group, GROUP] shapes that lie close together, padded with -1.
        group_boxes: [group, (x0, y0, x1, y1)].
        boxes: [shape, (x0, y0, x1, y1)].
        arc_m: [point] distance along its shape.
        successors: [shape, successor] the centre lines that it leads into, padded with -1.
        first_signal: [scene + 1] offsets into the signal changes.
        most_points: Of any one shape.
    """

    groups: IntArray
    members: IntArray
    group_boxes: FloatArray
    boxes: FloatArray
    kinds: IntArray
    offsets: IntArray
    xy: FloatArray
    arc_m: FloatArray
    successors: IntArray
    first_signal: IntArray
    signal_shapes: IntArray
    signal_time_s: FloatArray
    signal_states: IntArray
    most_points: int


class SceneTable(NamedTuple):
    """Everything that examples are drawn from."""

    tracks: TrackTable
    maps: MapTable


class _Shapes(NamedTuple):
    """The part of a `MapTable` that depends on the maps alone. Its `groups` are by map."""

    groups: IntArray
    members: IntArray
    group_boxes: FloatArray
    boxes: FloatArray
    kinds: IntArray
    offsets: IntArray
    xy: FloatArray
    arc_m: FloatArray
    successors: IntArray
    most_points: int


_INDEXED: weakref.WeakKeyDictionary[RoadMap, _Shapes] = weakref.WeakKeyDictionary()


def tabulate(scenes: Sequence[Scene]) -> SceneTable:
    """Joins one or more scenes. A lone scene's rows are shared, and a lone map is indexed once."""
    return SceneTable(tabulate_tracks(scenes), _tabulate_maps(scenes))


def _join(parts: Sequence[Any], name: str, dtype: type) -> Any:
    arrays = [getattr(part, name) for part in parts]
    return np.require(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), dtype, ["C", "W"])


def _join_offsets(parts: Sequence[Any]) -> IntArray:
    return offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))


def tabulate_tracks(scenes: Sequence[Scene]) -> TrackTable:
    """Joins the tracks alone."""
    parts = [scene.tracks for scene in scenes]
    first_track = offsets_of([len(tracks) for tracks in parts])
    classes, size_m = _join(parts, "classes", np.uint8), _join(parts, "size_m", np.float32)
    offsets, time_s = _join_offsets(parts), _join(parts, "time_s", np.float64)
    heading_rad = _join(parts, "heading_rad", np.float32)
    forward = geometry.rotation(heading_rad[offsets[:-1]])[..., 0]
    row_classes = np.empty(0, np.uint8)
    if any(len(part.row_classes) for part in parts):
        row_classes = np.concatenate([_row_classes(part) for part in parts], dtype=np.uint8)
    new_id = np.concatenate([np.append(True, part.ids[1:] != part.ids[:-1]) for part in parts])
    dropped = [part.dropped_tracks + first for part, first in zip(parts, first_track, strict=False)]
    dropped_s = _join(parts, "dropped_s", np.float64)
    by_time = np.argsort(dropped_s)
    return TrackTable(
        first_track=first_track,
        scene=owners_of(first_track),
        classes=classes,
        marked=_join(parts, "marked", bool),
        size_m=np.where(np.isfinite(size_m) & (size_m > 0), size_m, np.float32(np.nan)),
        first_velocity=np.nan_to_num(
            _join(parts, "first_speed_mps", np.float64)[:, None] * forward
        ),
        start_s=time_s[offsets[:-1]],
        end_s=time_s[offsets[1:] - 1],
        offsets=offsets,
        time_s=time_s,
        xy=_join(parts, "xy", np.float64),
        heading_rad=heading_rad,
        row_classes=row_classes,
        identity=np.cumsum(new_id),
        dropped_tracks=np.concatenate(dropped)[by_time],
        dropped_s=dropped_s[by_time],
    )


def _row_classes(tracks: Tracks) -> IntArray:
    if len(tracks.row_classes):
        return tracks.row_classes
    return np.repeat(tracks.classes, np.diff(tracks.offsets)).astype(np.uint8)


def _tabulate_maps(scenes: Sequence[Scene]) -> MapTable:
    numbers: dict[RoadMap, int] = {}
    map_of = np.array([numbers.setdefault(scene.road_map, len(numbers)) for scene in scenes])
    maps = list(numbers)
    if len(maps) > 1:
        shapes = _index(maps)
    else:
        shapes = _INDEXED.get(maps[0]) or _INDEXED.setdefault(maps[0], _index(maps))
    first_shape = offsets_of([len(road_map) for road_map in maps])
    signals = [scene.signals for scene in scenes]
    first_signal = offsets_of([len(part.shapes) for part in signals])
    return MapTable(
        **shapes._replace(groups=shapes.groups[map_of])._asdict(),
        first_signal=first_signal,
        signal_shapes=_join(signals, "shapes", np.int64)
        + first_shape[map_of[owners_of(first_signal)]],
        signal_time_s=_join(signals, "time_s", np.float64),
        signal_states=_join(signals, "states", np.uint8),
    )


def _index(maps: Sequence[RoadMap]) -> _Shapes:
    first_shape = offsets_of([len(road_map) for road_map in maps])
    offsets, xy = _join_offsets(maps), _join(maps, "xy", np.float64)
    kinds = _join(maps, "kinds", np.uint8)
    boxes = np.hstack([bound.reduceat(xy, offsets[:-1]) for bound in (np.minimum, np.maximum)])

    grouped = [_group(boxes, *first_shape[number : number + 2]) for number in range(len(maps))]
    first_group = offsets_of([len(members) for members in grouped])
    members = np.concatenate(grouped)
    member_boxes = boxes[np.where(members < 0, members[:, :1], members)]
    steps_m = np.hypot(*np.diff(xy, axis=0, prepend=xy[:1]).T)
    steps_m[offsets[:-1]] = 0
    arc_m = np.cumsum(steps_m)
    return _Shapes(
        groups=np.stack([first_group[:-1], first_group[1:]], axis=1),
        members=members,
        group_boxes=np.hstack([member_boxes[..., :2].min(1), member_boxes[..., 2:].max(1)]),
        boxes=boxes,
        kinds=kinds,
        offsets=offsets,
        xy=xy,
        arc_m=arc_m - np.repeat(arc_m[offsets[:-1]], np.diff(offsets)),
        successors=_successors(kinds, xy[offsets[:-1]], xy[offsets[1:] - 1], boxes, first_shape),
        most_points=int(np.diff(offsets).max(initial=0)),
    )


def _successors(
    kinds: IntArray, starts: FloatArray, ends: FloatArray, boxes: FloatArray, first_shape: IntArray
) -> IntArray:
    """Returns [shape, successor] the centre lines of the same map that start where one ends."""
    successors = np.full((len(kinds), _MOST_SUCCESSORS), -1, np.int32)
    lanes = np.flatnonzero(np.isin(kinds, CENTRE_LINES))
    map_of = owners_of(first_shape)[lanes, None]

    def cells(xy: FloatArray) -> IntArray:
        """Hashes [lane, point, xy] by map and by squares twice as wide as a joint."""
        column, row = np.moveaxis((xy / (2 * JOINT_M) // 1 % 2**22).astype(np.int64), -1, 0)
        return (map_of << 44) + (column << 22) + row

    start_cells = cells(starts[lanes, None])[:, 0]
    order = np.argsort(start_cells, kind="stable")
    # The squares of these four corners hold everything within a joint of an end.
    corners = cells(ends[lanes, None] + JOINT_M * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]))
    first, end = (start_cells[order].searchsorted(corners.ravel(), s) for s in ("left", "right"))
    offsets = offsets_of(np.minimum(end - first, 2 * _MOST_SUCCESSORS))
    corner = owners_of(offsets)
    lane, found = lanes[corner // 4], first[corner] + np.arange(len(corner)) - offsets[corner]
    other = lanes[order[found]]
    joined = (np.hypot(*(ends[lane] - starts[other]).T) < JOINT_M) & (lane != other)
    # A two-way lane has a centre line for each direction, and neither leads into the other.
    returns = np.hypot(*(starts[lane] - ends[other]).T) < JOINT_M
    joined &= ~(returns & (np.abs(boxes[lane] - boxes[other]) < JOINT_M).all(axis=1))
    lane, other = np.divmod(np.unique((lane * len(kinds) + other)[joined]), max(1, len(kinds)))
    rank = np.arange(len(lane)) - lane.searchsorted(lane)
    kept = rank < _MOST_SUCCESSORS
    successors[lane[kept], rank[kept]] = other[kept]
    return successors


def _group(boxes: FloatArray, first: int, end: int) -> IntArray:
    """Packs a map's shapes into [group, GROUP] by sort-tile-recursive: strips in x, cut in y."""
    count = end - first
    members = np.full(-(-count // GROUP) * GROUP, -1, np.int64)
    if count:
        x, y = (boxes[first:end, :2] + boxes[first:end, 2:]).T
        per_strip = GROUP * int(np.ceil(np.sqrt(count / GROUP)))
        members[:count] = first + np.lexsort((y, np.argsort(np.argsort(x)) // per_strip))
    return members.reshape(-1, GROUP)
