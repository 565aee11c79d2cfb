"""Checks the sizes within a LAZ file that lazrs trusts: one wrong size takes gigabytes."""

import struct
from pathlib import Path

_DESCRIPTION = struct.Struct("<12xI16xH")  # Points a chunk, and how many items make a point.
_ITEM = struct.Struct("<HH2x")  # Type and size.
_LAYERS_OF_TYPE = {10: 9, 11: 1, 12: 2, 13: 1}  # LAS 1.4's point, RGB, RGB with NIR, and waveform.
_EXTRA_BYTES = 14  # Has a layer for each byte.
_VARIABLE = 0xFFFFFFFF


def check(path: Path, description: bytes, start: int, points: int, point_bytes: int) -> None:
    """Raises `ValueError` unless the chunks that hold the points lie within the file.

    Args:
        path: The file.
        description: The content of its LASzip record.
        start: Where its point data starts.
        points: How many it declares.
        point_bytes: The size of one, unpacked.
    """
    chunk_points, count = _DESCRIPTION.unpack_from(description)
    items = list(_ITEM.iter_unpack(description[_DESCRIPTION.size :][: count * _ITEM.size]))
    if sum(size for _, size in items) != point_bytes or not chunk_points:
        raise ValueError("is damaged: its LASzip record does not fit its points")
    layers = sum(
        size if kind == _EXTRA_BYTES else _LAYERS_OF_TYPE.get(kind, 0) for kind, size in items
    )
    # A chunk is its first point unpacked, its number of points, each layer's size, and the layers.
    head = struct.Struct(f"<{point_bytes}xI{layers}I")
    place, end = start + 8, path.stat().st_size
    with path.open("rb") as file:
        while layers and points > 0:
            file.seek(place)
            held, *sizes = head.unpack(file.read(head.size).ljust(head.size))
            place += head.size + sum(sizes)
            if place > end:
                raise ValueError("is cut short or damaged: a chunk reaches beyond its end")
            points -= held if chunk_points == _VARIABLE else chunk_points
