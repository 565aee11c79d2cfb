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
from drivecore.errors import InputError
from drivecore.roadmap import Element, Light, RoadMap, Signals
from drivecore.scene import AgentClass, Scene, Tracks

SUFFIX = ".scenes"
FORMAT_VERSION = 1

_PARTS = {"tracks": Tracks, "road_map": RoadMap, "signals": Signals}
_SCALARS = {"scene_id": pa.string(), "present_s": pa.float64(), "place": pa.string()}
_PAIRS = ("xy", "size_m")


def write_scenes(path: storage.PathLike, scenes: Sequence[Scene], *, level: int = 1) -> None:
    """Writes scenes to one file. A map object that several scenes share is stored once.

    Args:
        path: Where to write; should end in `SUFFIX`.
        scenes: At least one.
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
        for field in dataclasses.fields(kind):
            arrays = [getattr(getattr(scene, part), field.name).ravel() for scene in stored]
            offsets = np.cumsum([0, *map(len, arrays)])
            values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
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
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            version = int(parquet.schema_arrow.metadata[b"format_version"])
            storage.require_version(path, version, FORMAT_VERSION)
            scalars = parquet.read([*_SCALARS, "map_row"]).to_pylist()
            parts = {part: _read_part(parquet, part) for part in _PARTS}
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
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(path, f"is not a whole scene file ({error})") from error


def _read_part(parquet: pq.ParquetFile, part: str) -> list[Any]:
    """Reads column by column, so that decoding needs memory for one at a time."""
    fields = []
    for field in dataclasses.fields(_PARTS[part]):
        lists = parquet.read([f"{part}_{field.name}"], use_threads=False).column(0)
        lists = lists.combine_chunks() if lists.num_chunks > 1 else lists.chunk(0)
        values = lists.values.to_numpy(zero_copy_only=False)
        values = values.astype(np.str_) if field.name == "ids" else values.copy()
        pieces = np.split(values, lists.offsets.to_numpy()[1:-1])
        fields.append([p.reshape(-1, 2) for p in pieces] if field.name in _PAIRS else pieces)
        del lists
        pa.default_memory_pool().release_unused()
    return [_PARTS[part](*arrays) for arrays in zip(*fields, strict=True)]


def _check(scene: Scene) -> Scene:
    """Compiled kernels trust offsets and codes, so a file's are checked here."""
    tracks, road_map, signals = scene.tracks, scene.road_map, scene.signals
    same_length = [
        (tracks.ids, tracks.classes, tracks.size_m, tracks.marked, tracks.offsets[1:]),
        (tracks.ids, tracks.first_speed_mps),
        (tracks.time_s, tracks.xy, tracks.heading_rad),
        (road_map.kinds, road_map.offsets[1:]),
        (signals.shapes, signals.time_s, signals.states),
    ]
    below = [
        (tracks.classes, len(AgentClass)),
        (road_map.kinds, len(Element)),
        (signals.states, len(Light)),
        (signals.shapes, len(road_map)),
    ]
    sound = (
        all(len(set(map(len, arrays))) == 1 for arrays in same_length)
        and all(((codes >= 0) & (codes < limit)).all() for codes, limit in below)
        and all(np.isfinite(values).all() for values in (tracks.time_s, tracks.xy, road_map.xy))
        and all(_spans(part.offsets, len(part.xy)) for part in (tracks, road_map))
    )
    if not (sound and len(tracks)):
        raise ValueError(f"the columns of scene {scene.scene_id} contradict each other")
    return scene


def _spans(offsets: IntArray, count: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == count and (np.diff(offsets) > 0).all())
