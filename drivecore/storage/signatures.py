"""Tells the files that we wrote from everyone else's, by their content alone.

So a folder of results may be copied or moved, and needs no record beside it. Our JSON and tables
are known by their fields. Any other file carries `MARK`, or has the form that release 0.1 gave it.
"""

import json
import re
import struct
import zlib
from typing import IO, Any

from upath import UPath

MARK = "Written by rotr-tf"
"""Goes into a file's own metadata or a comment, within its first kilobytes unless it is a PDF."""

SEALED = (".md", ".osm")
"""The kinds of text that people edit. They end in the mark and a checksum."""

_HEAD_BYTES = 4096
_LARGEST_TEXT = 500_000_000

# Besides `format_version`, a JSON file of this name has the fields of one of these sets.
_FIELDS = {
    "metrics.json": ({"groups", "t_s"}, {"scores", "sweeps_in_training"}),
    "ablation.json": ({"variants"},),
    "config.json": ({"config", "data"}, {"config", "experiment"}),
    "progress.json": ({"step", "resumed_from"},),
    "policy.json": ({"kind", "network"},),
    "scorer.json": ({"kind", "network"},),
    "reward.json": ({"weights", "planning_weights"},),
}
_COLUMNS = ({"scene_id", "track_id", "now_s", "mode"}, {"map_row", "tracks_xy"})
_SEAL = re.compile(rf"(.*)\n<!-- {MARK} \(([0-9a-f]{{8}})\) -->\n".encode(), re.DOTALL)
_UNMARKED_REPORT = re.compile(
    rb"([\d,]+ scenes, scored to .*|[\d,]+ sweeps with .*|Errors in metres on [\d,]+ moving .*)\n"
    rb"((\*\*.*\*\*|\|.*\|)?\n)+"
)
# RGB without metadata, at a level of compression that few programs use.
_UNMARKED_PNG = re.compile(rb"\x89PNG.{8}IHDR.{8}\x08\x02\0\0\0.{8}IDAT(\x78\x5e.*)", re.DOTALL)
_UNMARKED_GIF_SIZES = ((600, 650), (512, 198))
_ERROR_LINE = re.compile(rb"\S.*[./\\].*: .+|  .+")


def is_ours(path: UPath) -> bool:
    """Says whether we wrote an existing file. What cannot be read is not ours."""
    try:
        with path.open("rb") as file:
            return _recognise(path, file)
    except Exception:  # Others' files can trip the parsers in many ways.
        return False


def sealed(text: bytes) -> bytes:
    """Adds the mark to Markdown or XML, with a checksum, so that a person's edits stay."""
    return text + f"\n<!-- {MARK} ({zlib.crc32(text):08x}) -->\n".encode()


def _recognise(path: UPath, file: IO[bytes]) -> bool:
    head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return _is_our_table(file)
    if head.startswith(b"{") and path.suffix not in SEALED:
        return _is_our_json(path, json.loads(head + file.read(_LARGEST_TEXT)))
    if path.suffix in SEALED:
        text = head + file.read(_LARGEST_TEXT)
        found = _SEAL.fullmatch(text)
        return sealed(found[1]) == text if found else bool(_UNMARKED_REPORT.fullmatch(text))
    if head.startswith(b"%PDF"):  # Its metadata comes last.
        return f"/Creator ({MARK})".encode() in head + file.read(_LARGEST_TEXT)
    if path.name == "bad_files.txt":
        lines = (head + file.read(_LARGEST_TEXT)).splitlines()
        return bool(lines) and all(map(_ERROR_LINE.fullmatch, lines)) and _has_config(path)
    if path.suffix == ".csv":
        return bool(re.match(rb"choice,robot,chosen,.*format_version\n", head))
    if found := _UNMARKED_PNG.match(head):
        return zlib.decompressobj().decompress(found[1], 4)[1:] == b"\xff\xff\xff"  # White paper.
    if head.startswith(b"GIF89a") and struct.unpack_from("<HH", head, 6) in _UNMARKED_GIF_SIZES:
        return b"NETSCAPE2.0" in head
    return MARK.encode() in head


def _is_our_json(path: UPath, content: dict[str, Any]) -> bool:
    if path.name == "results.json" and "format_version" not in content:
        values = [value for method in content.values() for value in method.values()]
        return _has_config(path) and all({"mean", "std", "seeds"} <= set(v) for v in values)
    if path.name == "curves.json":
        return _has_config(path) and all("x_label" in chart for chart in content.values())
    fields = _FIELDS.get(path.name, (set(),))
    return isinstance(content["format_version"], int) and any(map(set(content).issuperset, fields))


def _is_our_table(file: IO[bytes]) -> bool:
    import pyarrow.parquet as pq  # Slow to import.

    schema = pq.ParquetFile(file).schema_arrow
    return b"format_version" in schema.metadata and any(map(set(schema.names).issuperset, _COLUMNS))


def _has_config(path: UPath) -> bool:
    return is_ours(path.with_name("config.json"))
