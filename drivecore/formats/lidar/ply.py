"""PLY point clouds, as text or binary of either byte order. Argoverse 1 uses them."""

import collections
import dataclasses
import itertools
from pathlib import Path
from typing import IO

import numpy as np

from drivecore.formats.lidar import records
from drivecore.formats.lidar.fields import Fields, require_count

_BYTE_ORDER = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_OLD_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "double": "float64",
}


@dataclasses.dataclass
class _Element:
    name: str
    count: int
    types: dict[str, str] = dataclasses.field(default_factory=dict)


def read_fields(path: Path) -> Fields:
    """Returns the properties of the vertices. Faces and other elements are ignored."""
    with path.open("rb") as file:
        if file.read(3) != b"ply":
            raise ValueError("is not a PLY file: it does not start with 'ply'")
        order, elements = _parse(records.read_header(file, "end_header", "PLY"))
        for element in elements:
            require_count(element.count)
            if element.name == "vertex":
                return _read_element(file, element, order)
            _skip(file, element, order)
    raise ValueError("is not a point cloud: it has no element named vertex")


def _parse(header: list[list[str]]) -> tuple[str, list[_Element]]:
    order, elements = None, []
    for words in header:
        match words:
            case ["format", encoding, *_]:
                order = _BYTE_ORDER.get(encoding)
            case ["element", name, count]:
                elements.append(_Element(name, int(count)))
            case ["property", kind, *_, name] if elements:
                if name in elements[-1].types:
                    raise ValueError(f"has two properties named {name!r}")
                elements[-1].types[name] = _OLD_TYPES.get(kind, kind)
    if order is None:
        raise ValueError(f"declares none of PLY's formats: {', '.join(_BYTE_ORDER)}")
    return order, elements


def _record(element: _Element, order: str) -> np.dtype[np.void]:
    for name, kind in element.types.items():
        if kind not in (*_OLD_TYPES.values(), "int64", "uint64"):
            raise ValueError(f"has a property {name!r} of type {kind}, which is not a number")
    return np.dtype(list(element.types.items())).newbyteorder(">" if order == ">" else "<")


def _read_element(file: IO[bytes], element: _Element, order: str) -> Fields:
    record = _record(element, order)
    if order or not element.count:
        rows = records.read_packed(file, record, element.count)
        return {name: rows[name] for name in element.types}
    columns = records.read_text(file, element.count).T
    if len(columns) != len(element.types):
        raise ValueError(f"has {len(columns)} values a row for {len(element.types)} properties")
    return dict(zip(element.types, columns, strict=True))


def _skip(file: IO[bytes], element: _Element, order: str) -> None:
    if order and element.count:
        file.seek(element.count * _record(element, order).itemsize, 1)
    else:
        collections.deque(itertools.islice(file, element.count), maxlen=0)
