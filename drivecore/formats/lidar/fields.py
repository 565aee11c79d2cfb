"""From a file's named columns to a `Sweep`."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import FARTHEST_M, require_at_most
from drivecore.formats.lidar import frames
from drivecore.formats.lidar.options import SweepOptions
from drivecore.formats.tracks.csv_options import METRES_PER
from drivecore.sweep import Sweep

Fields = Mapping[str, NDArray[Any]]
"""[point] columns by name, as every reader returns them."""

MAX_BYTES = 500_000_000
"""Of a file, and of its points once they are unpacked."""

MAX_POINTS = 10_000_000

_INTENSITY = ("intensity", "reflectivity", "reflectance", "remission", "scalar_intensity", "i")
_LASER = ("laser_number", "ring", "laser_id", "channel")
_LARGEST_INTENSITY = 1e30
_BRIGHTEST = 1e5  # Times the intensity that few points exceed.
_FEW_POINTS = 10
_SAMPLE = 2000


def require_count(points: int, bytes_a_point: int = 0) -> None:
    """Checks a header's number and size of points, before any memory is set aside for them."""
    if not 0 <= points <= MAX_POINTS:
        raise ValueError(f"declares {points:,} points; the limit is {MAX_POINTS:,}")
    require_at_most(points * bytes_a_point, MAX_BYTES, "bytes once unpacked")


def intensity_name(fields: Collection[str], options: SweepOptions) -> str:
    """Returns, in lower case, which of a file's fields holds the intensity."""
    names = (options.intensity_field.lower(),) if options.intensity_field else _INTENSITY
    name = next((name for name in names if name in map(str.lower, fields)), None)
    if name is None:
        raise ValueError(
            f"has no field {names[0]!r}, and paint shows only in the intensity; its fields are "
            f"{', '.join(fields)}; --intensity_field names the one to use"
        )
    return name


def to_sweep(sweep_id: str, fields: Fields, options: SweepOptions) -> Sweep:
    """Picks the columns, turns x forward, and drops the rows that stand for no return."""
    columns = {name.lower(): values for name, values in fields.items()}
    if missing := [axis for axis in "xyz" if axis not in columns]:
        found = f"its fields are {', '.join(fields)}"
        raise ValueError(f"is not a point cloud: it lacks {', '.join(missing)}; {found}")
    name = intensity_name(fields, options)
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z, intensity = (columns[key].astype(np.float32) for key in (*"xyz", name))
        reach_m = np.maximum(np.maximum(np.abs(x), np.abs(y)), np.abs(z))
    placed = (reach_m > 0) & (reach_m < FARTHEST_M)
    if len(placed) and not placed.any():
        raise ValueError(f"has {len(placed):,} rows, but each is NaN, (0, 0, 0) or not on Earth")
    kept = placed & (np.abs(intensity) < _LARGEST_INTENSITY)
    if placed.any() and not kept.any():
        raise ValueError(f"has no number in its field {name!r}, so no paint can show")
    x, y, z = _in_sensor_frame(x, y, z, options)
    if np.count_nonzero(kept) >= _FEW_POINTS:
        rows = np.flatnonzero(kept)
        # An even stride would pick a single laser of a sensor that fires them in turn.
        rows = rows if len(rows) <= _SAMPLE else np.random.default_rng(0).choice(rows, _SAMPLE)
        sample = np.stack([x[rows], y[rows], z[rows], np.abs(intensity[rows])])
        frames.require_upright_metres(sample[:3], options)
        low, high = frames.usual_range(sample)
        # Placeholders such as -9999 or the largest float would hide the ground, or its contrast.
        kept &= (z > low[2] - frames.TALLEST_M) & (z < high[2] + frames.TALLEST_M)
        kept &= np.abs(intensity) / _BRIGHTEST <= (high[3] or np.inf)
    xyz = np.stack([x[kept], y[kept], z[kept]], axis=-1)
    laser = next((columns[key][kept] for key in _LASER if key in columns), None)
    if laser is not None:
        laser = laser.astype(np.int32) if (np.abs(laser) < 2**16).all() else None
    return Sweep(sweep_id, xyz, intensity[kept], laser, dropped_points=len(kept) - len(xyz))


def _in_sensor_frame(
    x: FloatArray, y: FloatArray, z: FloatArray, options: SweepOptions
) -> list[FloatArray]:
    """Returns the [point] coordinates in metres ahead, left and up."""
    with np.errstate(invalid="ignore"):
        if options.up_axis == "z":
            (cos, sin, _), _, _ = options.axes
            turned = [cos * x + sin * y, cos * y - sin * x, z]
        else:
            turned = [a * x + b * y + c * z for a, b, c in options.axes]
    metres = METRES_PER[options.length_unit or "m"]
    return turned if metres == 1 else [metres * values for values in turned]
