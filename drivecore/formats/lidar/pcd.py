"""The Point Cloud Library's PCD files, in all three encodings."""

import dataclasses
import struct
from pathlib import Path
from typing import IO, Any

import lzf
import numpy as np
from numpy.typing import NDArray

from drivecore.formats.lidar import records
from drivecore.formats.lidar.fields import Fields, require_count
from drivecore.formats.lidar.pcd_viewpoint import around_the_sensor

_PADDING = "_"
_PACKED_COLOURS = ("rgb", "rgba")


@dataclasses.dataclass(frozen=True)
class _Field:
    name: str
    dtype: np.dtype[Any]
    count: int


def read_fields(path: Path) -> Fields:
    """Returns the first value of each field, padding excepted."""
    with path.open("rb") as file:
        header = {key.upper(): rest for key, *rest in records.read_header(file, "DATA", "PCD")}
        fields = _fields(header)
        if "POINTS" in header:
            points = int(header["POINTS"][0])
        else:
            points = int(header["WIDTH"][0]) * int(header.get("HEIGHT", "1")[0])
        require_count(points, _bytes_a_point(fields))
        encoding = " ".join(header["DATA"]).lower()
        if encoding not in _READERS:
            raise ValueError(f"has the encoding {encoding!r}, not one of {', '.join(_READERS)}")
        found = (_READERS[encoding] if points else _read_binary)(file, fields, points)
    named = {
        name: _grey(values) if name.lower() in _PACKED_COLOURS else values
        for name, values in found.items()
        if name != _PADDING
    }
    return around_the_sensor(named, header["VIEWPOINT"]) if "VIEWPOINT" in header else named


def _grey(packed: NDArray[Any]) -> NDArray[Any]:
    """Returns the brightness of colours that PCL packs as four bytes, often typed as a float."""
    with np.errstate(all="ignore"):
        if packed.itemsize != 4:  # From text, which gives either the integer or the float.
            whole = np.all((packed == np.round(packed)) & (np.abs(packed) < 2**32))
            packed = packed.astype(np.int64).astype("<u4") if whole else packed.astype("<f4")
    blue_green_red = np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4)[:, :3]
    return blue_green_red.mean(axis=1, dtype=np.float32)


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names, sizes, kinds = header["FIELDS"], header["SIZE"], header["TYPE"]
    counts = [int(count) for count in header.get("COUNT", "1" * len(names))]
    if not len(names) == len(sizes) == len(kinds) == len(counts) or min(counts, default=0) < 1:
        raise ValueError("has FIELDS, SIZE, TYPE and COUNT lines that do not agree")
    if not set(kinds) <= set("FIU"):
        raise ValueError(f"has the types {' '.join(kinds)}, and PCD knows only F, I and U")
    return [
        _Field(name, np.dtype(f"<{kind.lower()}{int(size)}"), count)
        for name, size, kind, count in zip(names, sizes, kinds, counts, strict=True)
    ]


def _read_ascii(file: IO[bytes], fields: list[_Field], points: int) -> Fields:
    rows = records.read_text(file, points)
    if rows.shape[1] != sum(field.count for field in fields):
        fields = _without_padding(fields)
    starts = np.cumsum([0, *(field.count for field in fields)])
    if rows.shape[1] != starts[-1]:
        raise ValueError(f"has {rows.shape[1]} values a row, and declares {starts[-1]}")
    return {field.name: rows[:, start] for field, start in zip(fields, starts, strict=False)}


def _read_binary(file: IO[bytes], fields: list[_Field], points: int) -> Fields:
    record = np.dtype([("", field.dtype, (field.count,)) for field in fields])
    rows = records.read_packed(file, record, points)
    return {field.name: rows[f"f{index}"][:, 0] for index, field in enumerate(fields)}


def _read_compressed(file: IO[bytes], fields: list[_Field], points: int) -> Fields:
    """One LZF block holds the fields one after another, not the points."""
    content = file.read()
    packed, size = struct.unpack_from("<II", content.ljust(8, b"\xff"))
    if len(content) < 8 + packed:
        raise ValueError("is cut short")
    if size != points * _bytes_a_point(fields):
        fields = _without_padding(fields)
    if size != points * _bytes_a_point(fields):
        raise ValueError(f"unpacks to {size:,} bytes, which is wrong for {points:,} points")
    try:
        block = lzf.decompress(content[8 : 8 + packed], size)
    except ValueError:
        block = None
    if block is None or len(block) != size:
        raise ValueError("is damaged: its points cannot be unpacked")
    found, start = {}, 0
    for field in fields:
        values = np.frombuffer(block, field.dtype, points * field.count, start)
        found[field.name] = values[:: field.count]
        start += values.nbytes
    return found


def _without_padding(fields: list[_Field]) -> list[_Field]:
    """Some writers declare padding and then leave it out, except in the plain binary encoding."""
    return [field for field in fields if field.name != _PADDING]


def _bytes_a_point(fields: list[_Field]) -> int:
    return sum(field.dtype.itemsize * field.count for field in fields)


_READERS = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}
