"""Parquet from strangers, of which a few kilobytes can stand for gigabytes.

The sizes of columns are read from the footer here. Arrow would give them, but its accessor aborts
the process if they are damaged.
"""

import io
import itertools
from typing import IO, Any

import pyarrow.parquet as pq

from drivecore.formats.common.guards import require_at_most

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_FOOTER_BYTES = 10_000_000

_VALUE_BYTES = 8
# Field numbers in parquet.thrift: FileMetaData, RowGroup, ColumnChunk, and ColumnMetaData.
_ROW_GROUPS, _CHUNKS, _CHUNK_FACTS = 4, 1, 3
_ENCODINGS, _VALUES, _UNPACKED_BYTES = 2, 5, 6
_DELTA_LENGTH = 6  # An encoding that spells out every text, and has no dictionary reader in Arrow.
# Types in Thrift's compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(1, 10)
_STRUCT = 12


def open_table(file: IO[bytes]) -> pq.ParquetFile:
    """Checks the unpacked size before anything is unpacked. Text will be read as dictionaries."""
    metadata = pq.read_metadata(file)
    require_at_most(metadata.serialized_size, MAX_FOOTER_BYTES, "bytes in its footer")
    columns = list(map(metadata.schema.column, range(metadata.num_columns)))
    size, texts = 0, {column.path for column in columns if column.physical_type == "BYTE_ARRAY"}
    for group in _footer(file)[_ROW_GROUPS]:
        for column, chunk in zip(columns, group[_CHUNKS], strict=False):
            facts, width = chunk[_CHUNK_FACTS], max(column.length, _VALUE_BYTES)
            size += max(0, facts[_UNPACKED_BYTES], facts[_VALUES] * width)
            if _DELTA_LENGTH in facts[_ENCODINGS]:
                texts.discard(column.path)
    require_at_most(size, MAX_UNPACKED_BYTES, "bytes once unpacked")
    return pq.ParquetFile(
        file, metadata=metadata, read_dictionary=sorted(texts), page_checksum_verification=True
    )


def _footer(file: IO[bytes]) -> dict[int, Any]:
    file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, io.SEEK_END)
    return _struct(io.BytesIO(file.read(length)))


def _struct(stream: IO[bytes]) -> dict[int, Any]:
    """Returns the fields by number. Only whole numbers, lists and structs get their value."""
    fields: dict[int, Any] = {}
    number = 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _value(stream, _I16)
        fields[number] = None if kind in (_TRUE, _FALSE) else _value(stream, kind)
    return fields


def _value(stream: IO[bytes], kind: int) -> Any:
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _struct(stream)
    if kind == _LIST:
        count, kind = divmod(stream.read(1)[0], 16)
        return [_value(stream, kind) for _ in range(_varint(stream) if count == 15 else count)]
    if kind not in (_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY):
        raise ValueError("has a damaged footer")
    length = _varint(stream) if kind == _BINARY else 8 if kind == _DOUBLE else 1
    if len(stream.read(length)) < length:
        raise ValueError("has a damaged footer")
    return None


def _varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in itertools.count(0, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value
