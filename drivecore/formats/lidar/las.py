"""LAS and LAZ files, through laspy."""

import struct
from pathlib import Path

import numpy as np

from drivecore.formats.lidar import laz_chunks
from drivecore.formats.lidar.fields import Fields, require_count

_CHUNK = 1_000_000
_HEADER = struct.Struct("<4s92xIIB")  # Signature, where points start, records before them, format.
_RECORD_BYTES = 54
_COMPRESSED = 0x80


def read_fields(path: Path) -> Fields:
    """Returns x, y and z with scale and offset applied, and every other one-valued dimension."""
    import laspy  # Takes 0.1 s, and only these files need it.

    _check_counts(path)
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        header = reader.header
        require_count(declared := header.point_count, header.point_format.size)
        if header.are_points_compressed:
            description = header.vlrs[header.vlrs.index("LasZipVlr")].record_data
            start = header.offset_to_point_data
            laz_chunks.check(path, description, start, declared, header.point_format.size)
        others = [d.name for d in header.point_format.dimensions if d.num_elements == 1][3:]
        names = ["x", "y", "z", *others]
        chunks = [laspy.ScaleAwarePointRecord.zeros(0, header=header)]
        chunks += reader.chunk_iterator(_CHUNK)
    if (found := sum(map(len, chunks))) < declared:
        raise ValueError(f"is cut short: it holds {found:,} of its {declared:,} points")
    return {name: np.concatenate([np.asarray(chunk[name]) for chunk in chunks]) for name in names}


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
