"""From a file's named columns to a `Sweep`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivecore.formats.lidar.options import FORWARD_XY, SweepOptions
from drivecore.sweep import Sweep

Fields = Mapping[str, NDArray[Any]]
"""[point] columns by name, as every reader returns them."""

MAX_BYTES = 1_000_000_000
MAX_POINTS = 20_000_000

_INTENSITY = ("intensity", "reflectivity", "reflectance", "remission", "scalar_intensity", "i")
_LASER = ("laser_number", "ring", "laser_id", "channel")


def require_count(points: int) -> None:
    """Checks a header's number of points, before any memory is set aside for them."""
    if not 0 <= points <= MAX_POINTS:
        raise ValueError(f"declares {points:,} points; the limit is {MAX_POINTS:,}")


def to_sweep(sweep_id: str, fields: Fields, options: SweepOptions) -> Sweep:
    """Picks the columns, turns x forward, and drops the rows that stand for no return."""
    columns = {name.lower(): values for name, values in fields.items()}
    found = f"its fields are {', '.join(fields)}"
    if missing := [axis for axis in "xyz" if axis not in columns]:
        raise ValueError(f"is not a point cloud: it lacks {', '.join(missing)}; {found}")
    names = (options.intensity_field.lower(),) if options.intensity_field else _INTENSITY
    name = next((name for name in names if name in columns), None)
    if name is None:
        raise ValueError(
            f"has no field {names[0]!r}, and paint shows only in the intensity; {found}; "
            "--intensity_field names the one to use"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z, intensity = (columns[key].astype(np.float32) for key in (*"xyz", name))
    placed = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))
    kept = placed & np.isfinite(intensity)
    if placed.any() and not kept.any():
        raise ValueError(f"has no number in its field {name!r}, so no paint can show")
    x, y = x[kept], y[kept]
    cos, sin = FORWARD_XY[options.forward or "x"]
    xyz = np.stack([cos * x + sin * y, cos * y - sin * x, z[kept]], axis=-1)
    laser = next((columns[key][kept] for key in _LASER if key in columns), None)
    if laser is not None:
        laser = laser.astype(np.int32) if (np.abs(laser) < 2**16).all() else None
    return Sweep(sweep_id, xyz, intensity[kept], laser)
