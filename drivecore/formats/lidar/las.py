"""LAS and LAZ files, through laspy."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from drivecore.formats.lidar import laz_chunks
from drivecore.formats.lidar.fields import Fields, require_count

_CHUNK, _CHUNK_BYTES = 1_000_000, 100_000_000
_HEADER = struct.Struct("<4s92xIIB")  # Signature, where points start, records before them, format.
_RECORD_BYTES = 54
_COMPRESSED = 0x80
_EXTENDED = struct.Struct("<2x16sHQ32x")  # A record after the points: its user, number and size.
_WKT_RECORD = (b"LASF_Projection", 2112)
_MOST_RECORDS, _LONGEST_WKT = 100, 100_000


def read_fields(path: Path) -> Fields:
    """Returns x, y and z with scale and offset applied, and every other one-valued dimension."""
    with opened(path) as reader:
        layout = reader.header.point_format
        require_count(reader.header.point_count, layout.size)
        others = [d.name for d in layout.dimensions if d.num_elements == 1][3:]
        parts = list(chunks(reader)) or [reader.read_points(0)]
    return {
        name: np.concatenate([np.asarray(part[name]) for part in parts])
        for name in ("x", "y", "z", *others)
    }


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yields laspy's reader, once the sizes that it trusts have been checked."""
    import laspy  # Takes 0.1 s, and only these files need it.

    _check_counts(path)
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        header = reader.header
        if header.are_points_compressed:
            description = header.vlrs[header.vlrs.index("LasZipVlr")].record_data
            start, size = header.offset_to_point_data, header.point_format.size
            laz_chunks.check(path, description, start, header.point_count, size)
        yield reader


def chunks(reader: Any, points: int = _CHUNK) -> Iterator[Any]:
    """Yields a reader's points so many at a time, and raises `ValueError` if some are missing."""
    found, declared = 0, reader.header.point_count
    for chunk in reader.chunk_iterator(
        min(points, _CHUNK_BYTES // reader.header.point_format.size)
    ):
        found += len(chunk)
        yield chunk
    if found < declared:
        raise ValueError(f"is cut short: it holds {found:,} of its {declared:,} points")


def system_of(reader: Any, path: Path) -> Any:
    """Returns the `pyproj.CRS` that a file states, or None. LAS 1.4 may put it after the points."""
    header = reader.header
    if (system := header.parse_crs()) is not None:
        return system
    with path.open("rb") as file:
        place = header.start_of_first_evlr
        for _ in range(min(header.number_of_evlrs, _MOST_RECORDS)):
            file.seek(place)
            user, number, size = _EXTENDED.unpack(file.read(_EXTENDED.size))
            if (user.rstrip(b"\0"), number) == _WKT_RECORD:
                import pyproj

                return pyproj.CRS(file.read(min(size, _LONGEST_WKT)).rstrip(b"\0").decode())
            place += _EXTENDED.size + size
    return None


def _check_counts(path: Path) -> None:
    """Checks two counts that laspy and lazrs trust: a wrong one hangs or aborts the process."""
    size = path.stat().st_size
    with path.open("rb") as file:
        signature, start, records, kind = _HEADER.unpack(
            file.read(_HEADER.size).ljust(_HEADER.size)
        )
        if signature != b"LASF":
            raise ValueError("is not a LAS file: it does not start with 'LASF'")
        sound = records * _RECORD_BYTES <= start <= size
        if sound and kind & _COMPRESSED:
            file.seek(start)
            table = int.from_bytes(file.read(8), "little", signed=True)
            if table == -1:  # Written to a stream, so the table's place comes last.
                file.seek(size - 8)
                table = int.from_bytes(file.read(8), "little")
            if sound := start < table <= size - 8:
                file.seek(table + 4)
                sound = int.from_bytes(file.read(4), "little") <= size
    if not sound:
        raise ValueError("is cut short or damaged: its header points beyond its end")
