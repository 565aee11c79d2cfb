"""Arrow tables: Argoverse 2's sweeps and poses."""

from pathlib import Path

import pyarrow as pa

from drivecore.formats.lidar.fields import Fields, require_count


def column_names(path: Path) -> list[str]:
    """Returns a table's column names, without reading its rows."""
    with pa.OSFile(str(path)) as file:
        return list(pa.ipc.open_file(file).schema.names)


def read_fields(path: Path) -> Fields:
    """Returns the numeric columns. Missing values become NaN."""
    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        batches, rows = [], 0
        for index in range(reader.num_record_batches):  # Compressed, so counted as they come.
            batches.append(reader.get_batch(index))
            rows += batches[-1].num_rows
            require_count(rows)
        table = pa.Table.from_batches(batches, reader.schema)
    return {
        field.name: table[field.name].to_numpy()
        for field in table.schema
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    }
