"""Scenes joined into flat arrays that compiled kernels can read, with a spatial index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray, IntArray, offsets_of, owners_of
from drivecore.roadmap import RoadMap
from drivecore.scene import Scene, Tracks

GROUP = 32
"""Shapes under one bounding box of the index."""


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
    first_signal: IntArray
    signal_shapes: IntArray
    signal_time_s: FloatArray
    signal_states: IntArray
    most_points: int


class SceneTable(NamedTuple):
    """Everything that examples are drawn from."""

    tracks: TrackTable
    maps: MapTable


def tabulate(scenes: Sequence[Scene]) -> SceneTable:
    """Joins one or more scenes. A lone scene's rows are shared, not copied."""
    return SceneTable(_tabulate_tracks(scenes), _tabulate_maps(scenes))


def _join(parts: Sequence[Any], name: str, dtype: type) -> Any:
    arrays = [getattr(part, name) for part in parts]
    return np.require(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), dtype, ["C", "W"])


def _join_offsets(parts: Sequence[Any]) -> IntArray:
    return offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))


def _tabulate_tracks(scenes: Sequence[Scene]) -> TrackTable:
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
    first_shape = offsets_of([len(road_map) for road_map in maps])
    offsets, xy = _join_offsets(maps), _join(maps, "xy", np.float64)
    boxes = np.hstack([bound.reduceat(xy, offsets[:-1]) for bound in (np.minimum, np.maximum)])

    grouped = [_group(boxes, *first_shape[number : number + 2]) for number in range(len(maps))]
    first_group = offsets_of([len(members) for members in grouped])
    members = np.concatenate(grouped)
    member_boxes = boxes[np.where(members < 0, members[:, :1], members)]
    signals = [scene.signals for scene in scenes]
    first_signal = offsets_of([len(part.shapes) for part in signals])
    return MapTable(
        groups=np.stack([first_group[map_of], first_group[map_of + 1]], axis=1),
        members=members,
        group_boxes=np.hstack([member_boxes[..., :2].min(1), member_boxes[..., 2:].max(1)]),
        boxes=boxes,
        kinds=_join(maps, "kinds", np.uint8),
        offsets=offsets,
        xy=xy,
        first_signal=first_signal,
        signal_shapes=_join(signals, "shapes", np.int64)
        + first_shape[map_of[owners_of(first_signal)]],
        signal_time_s=_join(signals, "time_s", np.float64),
        signal_states=_join(signals, "states", np.uint8),
        most_points=int(np.diff(offsets).max(initial=0)),
    )


def _group(boxes: FloatArray, first: int, end: int) -> IntArray:
    """Packs a map's shapes into [group, GROUP] by sort-tile-recursive: strips in x, cut in y."""
    count = end - first
    members = np.full(-(-count // GROUP) * GROUP, -1, np.int64)
    if count:
        x, y = (boxes[first:end, :2] + boxes[first:end, 2:]).T
        per_strip = GROUP * int(np.ceil(np.sqrt(count / GROUP)))
        members[:count] = first + np.lexsort((y, np.argsort(np.argsort(x)) // per_strip))
    return members.reshape(-1, GROUP)
