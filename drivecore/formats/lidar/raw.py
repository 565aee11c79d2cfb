"""Headerless rows of float32: KITTI's `.bin` and nuScenes' `.pcd.bin`."""

from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import FARTHEST_M
from drivecore.formats.lidar.fields import Fields, require_count

KITTI_COLUMNS = 4
NUSCENES_COLUMNS = 5

_WIDEST = 12
_SAMPLE = 6000  # Values that are enough to tell a layout.


def read_fields(path: Path, usual: int, given: int = 0) -> Fields:
    """Returns the `named_columns` of a file, which has its format's usual number unless given."""
    size, columns = path.stat().st_size, given or usual
    require_count(size // (4 * columns))
    values = np.fromfile(path, "<f4")
    hint = "--bin_columns gives another layout; nuScenes' files must end in .pcd.bin"
    if size % (4 * columns):
        raise ValueError(f"is cut short, or is not rows of {columns} float32 values ({hint})")
    rows = values.reshape(-1, columns)
    with np.errstate(invalid="ignore"):
        if np.mean(np.abs(rows[:, :3]) > FARTHEST_M) > 0.05:  # Other bytes read as floats.
            raise ValueError("does not hold float32 coordinates")
        likely = _likely_width(values[:_SAMPLE], columns, len(values))
    # At a part of the true width every other row is no point. Only the user can overrule that.
    if likely % columns or (likely != columns and not given):
        advice = f"try --bin_columns={likely}" if likely > 3 else "it has no intensity"
        raise ValueError(f"seems to have {likely} values a point, not {columns}; {advice}")
    return named_columns(rows)


def named_columns(rows: FloatArray) -> Fields:
    """Returns x, y, z and intensity, and every column from the fourth on under its number."""
    columns = rows.shape[1]
    fields = dict(zip(("x", "y", "z", "intensity"), rows.T, strict=False))
    if columns == NUSCENES_COLUMNS and np.array_equal(rows[:, 4], np.round(rows[:, 4])):
        fields["ring"] = rows[:, 4]
    return fields | {str(column): rows[:, column] for column in range(3, columns)}


def _likely_width(sample: FloatArray, columns: int, total: int) -> int:
    """Returns the width of the rows, which the size cannot tell. In doubt it is `columns`.

    Cut wrongly, every column is a blend of coordinates and intensities. Cut rightly, each has a
    spread of its own, and the product of the spreads is far smaller.
    """
    sample = np.nan_to_num(sample.astype(np.float64), posinf=0.0, neginf=0.0)

    def log_spread(width: int) -> float:
        rows = sample[: len(sample) // width * width].reshape(-1, width)
        return float(np.log(rows.std(axis=0) + 1e-3).mean())

    widths = [
        width for width in range(3, _WIDEST + 1) if total % width == 0 and total >= 12 * width
    ]
    if columns not in widths:
        return columns
    best = min(widths, key=lambda width: log_spread(width) + 0.02 * width)
    if (
        not best % columns
        and not sample[: len(sample) // best * best].reshape(-1, best)[:, columns:].any()
    ):
        return columns  # Padding, or empty second returns, which are dropped as rows of zeros.
    return best if log_spread(best) < log_spread(columns) - 0.5 else columns
