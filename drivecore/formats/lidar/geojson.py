"""Lane boundaries as a GeoJSON FeatureCollection of LineStrings."""

import contextlib
import json
import math
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from drivecore import accounts, storage
from drivecore.arrays import BoolArray, FloatArray
from drivecore.errors import InputError
from drivecore.formats.common import json_file
from drivecore.formats.common.guards import FARTHEST_M, MAX_DOCUMENT_BYTES, reading, require_at_most
from drivecore.labels import LINE_TYPES, Labels, LineType

FORMAT_VERSION = 2
MAX_LINES, MAX_POINTS = 1000, 100_000
"""In the file of one sweep. A map may have any number."""

Frame = Literal["sensor", "world", "wgs84"]
Author = Literal["model", "simulator", "person"]

_DECIMALS = {"sensor": 3, "world": 3, "wgs84": 9}  # A millimetre or less.


class _Content(NamedTuple):
    lines: list[FloatArray]
    confidences: FloatArray
    types: list[LineType]
    edges_known: bool


def read_labels(path: str | os.PathLike[str], frame: Frame = "sensor") -> Labels:
    """Returns the lines of a file with their types. A `type` that is not one of ours is unknown.

    The road's edges count as labelled if the file has one, or says `"road_edges": true`.
    """
    content = _read(Path(path), frame)
    return Labels.of(content.lines, content.types, content.edges_known)


def write_labels(path: str | os.PathLike[str], labels: Labels, author: Author) -> None:
    """Writes what `read_labels` reads."""
    lines, types = labels.with_edges()
    write_boundaries(path, lines, author=author, types=types, edges=labels.edges is not None)


def read_boundaries(path: str | os.PathLike[str], frame: Frame = "sensor") -> list[FloatArray]:
    """Returns each line of a file as [point, xy], in the file's order and direction."""
    return read_scored_boundaries(path, frame)[0]


def read_scored_boundaries(
    path: str | os.PathLike[str], frame: Frame = "sensor"
) -> tuple[list[FloatArray], FloatArray]:
    """Returns the lines, and [line] their confidences, which are 1 where the file gives none.

    Each part of a MultiLineString is a line. Heights and lines without coordinates are dropped.

    Raises:
        InputError: If the file holds anything but lines, or says that it is in another frame.
    """
    return _read(Path(path), frame)[:2]


def _read(path: Path, frame: Frame) -> _Content:
    with reading(path, MAX_DOCUMENT_BYTES):
        collection = _load(path)
        storage.require_version(path, int(collection.get("format_version", 0)), FORMAT_VERSION)
        if collection.get("frame", frame) != frame:
            raise ValueError(f"is in the {collection['frame']} frame, not the {frame} frame")
        lines, confidences, types = [], [], []
        for number, feature in enumerate(collection["features"], 1):
            parts = _parts(feature.get("geometry"), number)
            accounts.count(empty_lines=not parts)
            for part in parts:
                lines.append(_line(part, number))
                confidences.append(_confidence(feature, number))
                types.append(_type(feature))
                if frame == "sensor":
                    require_at_most(len(lines), MAX_LINES, "or more lines")
        if frame == "sensor":
            require_at_most(sum(map(len, lines)), MAX_POINTS, "points")
        return _Content(lines, np.array(confidences), types, collection.get("road_edges") is True)


def write_boundaries(
    path: str | os.PathLike[str],
    boundaries: Sequence[FloatArray],
    confidences: Sequence[float] | FloatArray | None = None,
    *,
    frame: Frame = "sensor",
    author: Author = "model",
    types: Sequence[LineType] | None = None,
    seen: Sequence[BoolArray] | None = None,
    edges: bool = False,
) -> None:
    """Writes a file whole or not at all.

    Args:
        path: Where to write.
        boundaries: Each [point, xy] in metres, or [point, (longitude, latitude)] for `wgs84`.
        confidences: [boundary] from 0 to 1. By default 1.
        frame: What the coordinates refer to.
        author: Who drew the lines, which decides what they may replace: see `require_replaceable`.
        types: Of each boundary. One that is `unknown` is left out.
        seen: For each boundary, [segment] whether returns show it there.
        edges: Whether the road's edges were looked for, so that none means that there is none.
    """
    scores = np.ones(len(boundaries)) if confidences is None else confidences
    properties: list[dict[str, Any]] = [{"confidence": round(float(s), 4)} for s in scores]
    for own, line_type in zip(properties, types or (), strict=bool(types)):
        own |= {} if line_type == "unknown" else {"type": line_type}
    for own, segments in zip(properties, seen or (), strict=bool(seen)):
        own["seen"] = segments.tolist()
    features = [
        {
            "type": "Feature",
            "properties": own,
            "geometry": {
                "type": "LineString",
                "coordinates": _line(line, number).round(_DECIMALS[frame]).tolist(),
            },
        }
        for number, (line, own) in enumerate(zip(boundaries, properties, strict=True), 1)
    ]
    write_features(path, features, frame, author, edges)


def write_features(
    path: str | os.PathLike[str],
    features: list[dict[str, Any]],
    frame: Frame,
    author: Author,
    edges: bool,
    about: Mapping[str, Any] | None = None,
) -> None:
    """Like `write_boundaries`, from GeoJSON features, and with more members `about` them all."""
    require_replaceable(path, author)
    collection = {
        "type": "FeatureCollection",
        **(about or {}),
        "format_version": FORMAT_VERSION,
        "frame": frame,
        "author": author,
        "road_edges": edges,
        "checksum": _checksum(features),
        "features": features,
    }
    with storage.writing(Path(path), vouched=True) as file:
        file.write(f"{json.dumps(collection, allow_nan=False)}\n".encode())


def require_replaceable(path: str | os.PathLike[str], author: Author = "model") -> None:
    """Refuses to let lines by `author` replace a file, unless it is theirs or the model's.

    A file from another program, or one that was edited since we wrote it, is never replaced.
    """
    if Path(path).exists() and author_of(path) not in ("model", author):
        raise InputError(path, "may hold labels or edits, so it stays; move it or write elsewhere")


def author_of(path: str | os.PathLike[str]) -> str:
    """Returns the `Author` of a file of ours that has not been edited since, else nothing."""
    with contextlib.suppress(InputError), reading(Path(path), MAX_DOCUMENT_BYTES):
        found = _load(Path(path))
        if found["checksum"] == _checksum(found["features"]):
            return str(found["author"])
    return ""


def _load(path: Path) -> dict[str, Any]:
    content = json_file.load(path)
    if not isinstance(content, dict) or content.get("type") != "FeatureCollection":
        raise ValueError("is not a GeoJSON FeatureCollection")
    return content


def _parts(geometry: dict[str, Any] | None, number: int) -> list[Any]:
    match geometry:
        case None:  # What a GIS leaves of a feature whose vertices were all deleted.
            return []
        case {"type": "LineString"}:
            return [geometry["coordinates"]] if geometry.get("coordinates") else []
        case {"type": "MultiLineString"}:
            return [part for part in geometry.get("coordinates") or [] if part]
    raise ValueError(f"feature {number} is a {geometry['type']}, not a LineString")


def _confidence(feature: dict[str, Any], number: int) -> float:
    given = (feature.get("properties") or {}).get("confidence")
    with contextlib.suppress(TypeError, ValueError):
        if math.isfinite(confidence := 1.0 if given is None else float(given)):
            return confidence
    raise ValueError(f"feature {number} has a confidence that is not a number")


def _type(feature: dict[str, Any]) -> LineType:
    given = (feature.get("properties") or {}).get("type")
    return next((name for name in LINE_TYPES if name == given), "unknown")


def _line(positions: Any, number: int) -> FloatArray:
    try:
        line = np.array([position[:2] for position in positions], np.float64)
    except (TypeError, ValueError, LookupError):
        line = np.empty((0, 2))
    if len(line) < 2 or line.shape[1:] != (2,) or not (np.abs(line) < FARTHEST_M).all():
        raise ValueError(f"feature {number} is not a line of two or more finite positions")
    return line


def _checksum(features: list[Any]) -> int:
    return zlib.crc32(json.dumps(features, sort_keys=True).encode())
