"""Arrow tables: Argoverse 2's sweeps and poses."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecore.arrow import to_numpy
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.lidar.fields import MAX_BYTES, Fields, require_count

_LZ4_MAGIC, _ZSTD_MAGIC = 0x184D2204, 0xFD2FB528
_CHANCE_BYTES = 2**44  # A larger size is other data that happens to precede a magic number.


def column_names(path: Path) -> list[str]:
    """Returns a table's column names, without reading its rows."""
    with pa.OSFile(str(path)) as file:
        return list(pa.ipc.open_file(file).schema.names)


def read_fields(path: Path) -> Fields:
    """Returns the numeric columns. Missing values become NaN."""
    table = read_table(path)
    return {
        field.name: to_numpy(table[field.name])
        for field in table.schema
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    }


def read_table(path: Path) -> pa.Table:
    """Returns the whole table, unless it is too large."""
    content = path.read_bytes()
    require_at_most(_unpacked_bytes(content), MAX_BYTES, "bytes once unpacked")
    reader = pa.ipc.open_file(content, options=pa.ipc.IpcReadOptions(use_threads=False))
    batches, rows, size = [], 0, 0
    for index in range(reader.num_record_batches):
        batches.append(batch := reader.get_batch(index))
        batch.validate(full=True)  # Arrow trusts the lengths in a file.
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
        require_count(rows)
        require_at_most(size, MAX_BYTES, "bytes once unpacked")
    return pa.Table.from_batches(batches, reader.schema)


def _unpacked_bytes(content: bytes) -> int:
    """Adds up the sizes of compressed buffers, which Arrow tells only after unpacking them.

    Each starts on a multiple of 8 bytes with its size, and then comes its codec's magic number.
    """
    words = np.frombuffer(content, "<i8", len(content) // 8)
    magic = words[1:].view("<u4")[::2]
    sizes = words[:-1][(magic == _LZ4_MAGIC) | (magic == _ZSTD_MAGIC)]
    return sum(size for size in sizes.tolist() if 0 < size < _CHANCE_BYTES)
