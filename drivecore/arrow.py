"""Arrow arrays from NumPy's and back.

`pa.array` and `to_numpy` import pandas wherever it is installed, which outlasts a forecast.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drivecore.arrays import offsets_of


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Returns [value] numbers or texts as an array without nulls."""
    if values.dtype.kind != "U":
        content = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(
            pa.from_numpy_dtype(values.dtype), len(values), [None, content]
        )
    texts = [text.encode() for text in values.tolist()]
    offsets = offsets_of([len(text) for text in texts]).astype(np.int32)
    return pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (offsets, b"".join(texts))))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Returns [value] numbers or booleans, perhaps read-only. A null becomes NaN."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number and not len(column):
        return np.empty(0, column.type.to_pandas_dtype())
    if column.null_count or not (is_number or column.type == pa.bool_()):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    return np.from_dlpack(column) if is_number else np.from_dlpack(column.cast(pa.uint8())) > 0
