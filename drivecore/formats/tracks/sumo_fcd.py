"""SUMO's floating car data, as XML or as a table. Both become one table of the usual kind."""

import array
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecore import accounts
from drivecore.arrays import Arrays, IntArray
from drivecore.cleaning.classes import USUAL_CLASSES
from drivecore.formats.common import xml_stream
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.tracks import layouts, table_reader
from drivecore.formats.tracks.arrow_table import ArrowTable
from drivecore.formats.tracks.csv_options import CLASS_NAMES, CsvOptions
from drivecore.formats.tracks.table import MAX_LABELS, Labels, Table
from drivecore.scene import Scene

ROOT_TAG = "fcd-export"
MAX_XML_ROWS = 5_000_000

_KINDS = ("vehicle", "person")
_NUMBERS = ("x", "y", "angle", "speed")
_TIME = "timestep_time"
_PERSON = "person"
# The file has no sizes. These are the lengths of SUMO's vehicle classes, by default.
_LENGTHS_M = {
    **dict.fromkeys(("person", "ped", "pedestrian"), 0.215),
    **dict.fromkeys(("bike", "bicycle"), 1.6),
    **{"moped": 2.1, "motorcycle": 2.2, "truck": 7.1, "bus": 12.0, "tram": 22.0},
}
_CAR_LENGTH_M = 5.0


def recognises(table: Table) -> bool:
    """Returns whether a table has this format's columns."""
    return any(table.has([_TIME, f"{kind}_id", f"{kind}_x"]) for kind in _KINDS)


def is_xml_of(path: Path) -> bool:
    """Returns whether an XML file is in this format."""
    return xml_stream.root_tag(path) == ROOT_TAG


def read_table(table: Table, options: CsvOptions, name: str) -> Iterator[Scene]:
    """Reads what SUMO writes itself, or what its `xml2csv.py` makes of the XML."""
    return _scenes(list(_table_parts(table)), options, name)


def read_xml(path: Path, options: CsvOptions, name: str) -> Iterator[Scene]:
    """Reads an `<fcd-export>`, an element at a time."""
    numbers, codes = array.array("d"), array.array("i")
    texts: dict[str, int] = {}
    time_s = math.nan

    def take(tag: str, attributes: Mapping[str, str]) -> None:
        nonlocal time_s
        if tag == "timestep":
            time_s = float(attributes["time"])
        elif tag in _KINDS:
            numbers.extend([time_s, *(float(attributes.get(key, "nan")) for key in _NUMBERS)])
            labels = attributes["id"], _PERSON if tag == _PERSON else attributes.get("type", "")
            codes.extend(texts.setdefault(text[:256], len(texts)) for text in labels)
            require_at_most(len(codes) // 2, MAX_XML_ROWS, "or more observations")
            require_at_most(len(texts), MAX_LABELS, "or more ids and types")

    xml_stream.visit(path, take)
    columns = np.frombuffer(numbers).reshape(-1, 1 + len(_NUMBERS)).T
    part: Arrays = dict(zip((_TIME, *_NUMBERS), columns, strict=True))
    part["id"], part["type"] = np.frombuffer(codes, np.int32).reshape(-1, 2).T
    return _scenes([(part, list(texts))], options, name)


_Part = tuple[Arrays, list[str]]  # [row] columns, and the texts that "id" and "type" index.


def _table_parts(table: Table) -> Iterator[_Part]:
    for kind in _KINDS:
        if not table.has([f"{kind}_id"]):
            continue
        texts = [key for key in ("id", "type", "lane", "edge") if table.has([f"{kind}_{key}"])]
        floats = [key for key in _NUMBERS if key in ("x", "y") or table.has([f"{kind}_{key}"])]
        labels, numbers = table.read(
            [f"{kind}_{key}" for key in texts], [_TIME, *(f"{kind}_{key}" for key in floats)]
        )
        ids, time_s = labels[f"{kind}_id"], numbers[_TIME]
        part: Arrays = {k: numbers.get(f"{kind}_{k}", time_s * np.nan) for k in _NUMBERS}
        types = labels.get(f"{kind}_type", Labels(np.array([""]), np.zeros_like(ids.index)))
        on_foot = np.full(len(time_s), kind == _PERSON)
        if "lane" in texts and "edge" in texts:  # SUMO itself gives both kinds the same columns.
            lanes = labels[f"{kind}_lane"]
            on_foot = (lanes.names == "")[lanes.index]
        names = [*ids.names.tolist(), *types.names.tolist(), _PERSON]
        part[_TIME], part["id"] = time_s, ids.index
        part["type"] = np.where(on_foot, len(names) - 1, len(ids.names) + types.index)
        own = (ids.names != "")[ids.index]
        yield {key: column[own] for key, column in part.items()}, names


def _scenes(parts: list[_Part], options: CsvOptions, name: str) -> Iterator[Scene]:
    texts: list[str] = []
    for part, names in parts:
        part["id"], part["type"] = part["id"] + len(texts), part["type"] + len(texts)
        texts += names
    rows: Arrays = {key: np.concatenate([part[key] for part, _ in parts]) for key in parts[0][0]}
    on_foot = np.array([text == _PERSON for text in texts], bool)[rows["type"]]
    # Persons and vehicles are numbered apart.
    taken = {texts[code] for code in np.unique(rows["id"][~on_foot])}
    renamed = [f"P{text}" if text in taken else text for text in texts]
    rows["id"] = rows["id"] + on_foot * len(texts)
    kept = ~_is_passenger(rows, on_foot)
    if not kept.all():
        accounts.remark(f"{(~kept).sum():,} rows of persons who ride in a vehicle are left out")
    rows = {key: column[kept] for key, column in rows.items()}

    words = {code: _known_word(texts[code]) for code in np.unique(rows["type"]).tolist()}
    lengths_m = np.zeros(len(texts))
    lengths_m[list(words)] = [_LENGTHS_M.get(word, _CAR_LENGTH_M) for word in words.values()]
    classes = [
        (texts[n], CLASS_NAMES[USUAL_CLASSES[word]]) for n, word in words.items() if texts[n]
    ]
    columns = {
        _TIME: rows[_TIME],
        **{f"vehicle_{key}": rows[key] for key in _NUMBERS},
        "vehicle_id": _labels(rows["id"], [*texts, *renamed]),
        "vehicle_type": _labels(rows["type"], texts),
        "vehicle_length": lengths_m[rows["type"]],
    }
    layout = layouts.SUMO_FCD.with_options(classes=classes)
    found = table_reader.read_rows(ArrowTable.from_memory(columns), layout, options, name)
    return table_reader.scenes_of(found, name)


def _labels(index: IntArray, texts: list[str]) -> pa.Array:
    used, index = np.unique(index, return_inverse=True)
    return pa.DictionaryArray.from_arrays(index, pa.array([texts[n] for n in used], pa.string()))


def _is_passenger(rows: Arrays, on_foot: np.ndarray) -> np.ndarray:
    """Returns [row] whether it is a person who is exactly where a vehicle is at that time."""
    riding = np.zeros(len(on_foot), bool)
    if on_foot.any():
        order = np.lexsort((on_foot, rows["y"], rows["x"], rows[_TIME]))
        moved = np.any(
            [np.diff(rows[key][order], prepend=np.nan) != 0 for key in (_TIME, "x", "y")], 0
        )
        first = order[np.flatnonzero(moved)[np.cumsum(moved) - 1]]
        riding[order] = on_foot[order] & ~on_foot[first]
    return riding


def _known_word(vehicle_type: str) -> str:
    """Users name the types, as in `bike_2`. SUMO's own are called like `DEFAULT_BIKETYPE`."""
    words = re.findall("[a-z]+", vehicle_type.lower().removesuffix("type"))
    return next((word for word in words if word in _LENGTHS_M), "car")
