"""Our own lossless scene files, `*.scenes`: Parquet with one row per scene."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from drivecore import storage
from drivecore.arrays import IntArray
from drivecore.arrow import to_numpy
from drivecore.errors import InputError
from drivecore.formats.common import parquet_file
from drivecore.formats.common.guards import one_line, require_at_most
from drivecore.formats.tracks.table import text_array
from drivecore.roadmap import Element, Light, RoadMap, Signals
from drivecore.scene import AgentClass, Scene, Tracks

SUFFIX = ".scenes"
FORMAT_VERSION = 2
MAX_SCENES = 100_000

_PARTS = {"tracks": Tracks, "road_map": RoadMap, "signals": Signals}
_SCALARS = {
    **dict.fromkeys(("scene_id", "place", "crs"), pa.string()),
    **dict.fromkeys(("present_s", "origin_s"), pa.float64()),
    "geographic": pa.bool_(),
}
# Version 1 lacks these, and its scenes get their defaults.
_SINCE_VERSION_2 = ("crs", "geographic", "origin_s", "row_classes", "dropped_tracks", "dropped_s")
# A file of either version may lack these, which only scoring by a challenge reads.
_OPTIONAL = ("focal", "speed_mps")
_PAIRS = ("xy", "size_m")
_TYPES: dict[str, np.dtype[Any]] = {
    **dict.fromkeys(("time_s", "xy", "dropped_s"), np.dtype(np.float64)),
    **dict.fromkeys(
        ("size_m", "first_speed_mps", "speed_mps", "heading_rad"), np.dtype(np.float32)
    ),
    **dict.fromkeys(("offsets", "shapes", "dropped_tracks"), np.dtype(np.int64)),
    **dict.fromkeys(("classes", "row_classes", "kinds", "states"), np.dtype(np.uint8)),
    **dict.fromkeys(("marked", "focal"), np.dtype(bool)),
}


def write_scenes(path: storage.PathLike, scenes: Sequence[Scene], *, level: int = 1) -> None:
    """Writes scenes to one file. A map object that several scenes share is stored once.

    Args:
        path: Where to write; should end in `SUFFIX`.
        scenes: From one to `MAX_SCENES`.
        level: Zstandard level. Positions rounded to a binary fraction compress best.
    """
    columns = {
        name: pa.array([getattr(scene, name) for scene in scenes], kind)
        for name, kind in _SCALARS.items()
    }
    first_with: dict[RoadMap, int] = {}
    map_rows = [first_with.setdefault(scene.road_map, row) for row, scene in enumerate(scenes)]
    columns["map_row"] = pa.array(map_rows)
    no_map = RoadMap.from_shapes()
    stored = [
        scene if map_rows[row] == row else dataclasses.replace(scene, road_map=no_map)
        for row, scene in enumerate(scenes)
    ]
    for part, kind in _PARTS.items():
        for field in _array_fields(kind, FORMAT_VERSION):
            arrays = [getattr(getattr(scene, part), field.name).ravel() for scene in stored]
            offsets = np.cumsum([0, *map(len, arrays)])
            values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
            values = values.astype(_TYPES.get(field.name, values.dtype), copy=False)
            columns[f"{part}_{field.name}"] = pa.LargeListArray.from_arrays(offsets, values)
    table = pa.table(columns, metadata={"format_version": str(FORMAT_VERSION)})
    split = ("tracks_xy", "road_map_xy", "tracks_heading_rad")
    with storage.writing(path) as file:
        pq.write_table(
            table,
            file,
            compression="zstd",
            compression_level=level,
            use_dictionary=False,
            use_byte_stream_split=[f"{name}.list.element" for name in split],
            write_statistics=False,
            write_page_checksum=True,
        )


def read_scenes(path: storage.PathLike) -> list[Scene]:
    """Reads the scenes of one file."""
    try:
        with UPath(path).open("rb") as file:
            parquet = parquet_file.open_table(file)
            version = int(parquet.schema_arrow.metadata[b"format_version"])
            storage.require_version(path, version, FORMAT_VERSION)
            scalars = _read_scalars(parquet, version)
            parts = {part: _read_part(parquet, part, version) for part in _PARTS}
        scenes = (
            Scene(
                tracks=parts["tracks"][row],
                road_map=parts["road_map"][values.pop("map_row")],
                signals=parts["signals"][row],
                **values,
            )
            for row, values in enumerate(scalars)
        )
        return list(map(_check, scenes))
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        pa.ArrowException,
    ) as error:
        raise InputError(path, one_line(f"is not a whole scene file ({error})")) from error


def _array_fields(kind: Any, version: int) -> list[dataclasses.Field[Any]]:
    fields = (field for field in dataclasses.fields(kind) if field.name not in _SCALARS)
    return [field for field in fields if version > 1 or field.name not in _SINCE_VERSION_2]


def _read_scalars(parquet: pq.ParquetFile, version: int) -> list[dict[str, Any]]:
    kinds = {k: kind for k, kind in _SCALARS.items() if version > 1 or k not in _SINCE_VERSION_2}
    table = parquet.read([*kinds, "map_row"], use_threads=False)
    if not len(table):
        raise ValueError("it has no scene")
    require_at_most(len(table), MAX_SCENES, "scenes")
    columns = {
        name: _texts(table[name].combine_chunks())
        if kind == pa.string()
        else table[name].cast(kind).to_pylist()
        for name, kind in (kinds | {"map_row": pa.uint32()}).items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _texts(values: pa.Array) -> list[str]:
    """Rows share the text that they repeat, however long it is."""
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary.cast(pa.string()).to_pylist()
    return [distinct[index] for index in encoded.indices.to_pylist()]


def _read_part(parquet: pq.ParquetFile, part: str, version: int) -> list[Any]:
    """Reads column by column, so that decoding needs memory for one at a time."""
    fields = {}
    for field in _array_fields(_PARTS[part], version):
        if field.name in _OPTIONAL and f"{part}_{field.name}" not in parquet.schema_arrow.names:
            continue
        lists = parquet.read([f"{part}_{field.name}"], use_threads=False).column(0)
        lists = lists.combine_chunks() if lists.num_chunks > 1 else lists.chunk(0)
        if field.name == "ids":
            values = text_array(lists.values)
        else:
            values = to_numpy(lists.values)
            values = values.astype(_TYPES[field.name], casting="same_kind")
        pieces = np.split(values, to_numpy(lists.offsets)[1:-1])
        fields[field.name] = [p.reshape(-1, 2) for p in pieces] if field.name in _PAIRS else pieces
        del lists
        pa.default_memory_pool().release_unused()
    rows = zip(*fields.values(), strict=True)
    return [_PARTS[part](**dict(zip(fields, arrays, strict=True))) for arrays in rows]


def _check(scene: Scene) -> Scene:
    """Compiled kernels trust offsets and codes, so a file's are checked here."""
    tracks, road_map, signals = scene.tracks, scene.road_map, scene.signals
    same_length = [
        (tracks.ids, tracks.classes, tracks.size_m, tracks.marked, tracks.offsets[1:]),
        (tracks.ids, tracks.first_speed_mps, *filter(len, [tracks.focal])),
        (tracks.time_s, tracks.xy, tracks.heading_rad),
        (tracks.time_s, *filter(len, [tracks.row_classes, tracks.speed_mps])),
        (tracks.dropped_tracks, tracks.dropped_s),
        (road_map.kinds, road_map.offsets[1:]),
        (signals.shapes, signals.time_s, signals.states),
    ]
    below = [
        (tracks.classes, len(AgentClass)),
        (tracks.row_classes, len(AgentClass)),
        (tracks.dropped_tracks, len(tracks)),
        (road_map.kinds, len(Element)),
        (signals.states, len(Light)),
        (signals.shapes, len(road_map)),
    ]
    times = (tracks.time_s, tracks.dropped_s, signals.time_s, scene.present_s or 0, scene.origin_s)
    finite = (*times, tracks.xy, road_map.xy)
    finite_or_unknown = (tracks.size_m, tracks.first_speed_mps, tracks.heading_rad)
    sound = (
        all(len(set(map(len, arrays))) == 1 for arrays in same_length)
        and all(((codes >= 0) & (codes < limit)).all() for codes, limit in below)
        and all(np.isfinite(values).all() for values in finite)
        and not any(np.isinf(values).any() for values in finite_or_unknown)
        and all(_spans(part.offsets, len(part.xy)) for part in (tracks, road_map))
        and _rises(tracks)
    )
    if not (sound and len(tracks)):
        raise ValueError(f"the columns of scene {scene.scene_id} contradict each other")
    return scene


def _rises(tracks: Tracks) -> bool:
    """Returns whether each track's times rise, from zero or later."""
    rising = tracks.time_s[1:] > tracks.time_s[:-1]
    rising[tracks.offsets[1:-1] - 1] = True
    return bool(rising.all() and (tracks.start_s >= 0).all())


def _spans(offsets: IntArray, count: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == count and (np.diff(offsets) > 0).all())
