"""Parquet from strangers, of which a few kilobytes can stand for gigabytes."""

from typing import IO

import pyarrow.parquet as pq

from drivecore.formats.guards import require_at_most

MAX_UNPACKED_BYTES = 1_000_000_000

_VALUE_BYTES = 8


def open_table(file: IO[bytes]) -> pq.ParquetFile:
    """Checks the unpacked size before anything is unpacked. Text will be read as dictionaries."""
    metadata = pq.read_metadata(file)
    size, texts = 0, set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for index in range(group.num_columns):
            chunk, width = group.column(index), metadata.schema.column(index).length
            size += max(
                0, chunk.total_uncompressed_size, chunk.num_values * max(width, _VALUE_BYTES)
            )
            # Arrow has no dictionary reader for this encoding, which spells out every value.
            spelled_out = "DELTA_LENGTH_BYTE_ARRAY" in chunk.encodings
            if chunk.physical_type == "BYTE_ARRAY" and not spelled_out:
                texts.add(chunk.path_in_schema)
    require_at_most(size, MAX_UNPACKED_BYTES, "bytes once unpacked")
    return pq.ParquetFile(
        file, metadata=metadata, read_dictionary=sorted(texts), page_checksum_verification=True
    )
