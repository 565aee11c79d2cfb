"""Refuses points whose unit or up axis is not the one assumed: they would pass for a bare road."""

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.options import SweepOptions
from drivecore.formats.tracks.csv_options import METRES_PER
from drivecore.ground_plane import find_tilt

_FEWEST_POINTS = 500  # For telling the ground.
_NARROWEST_M = 0.1
_WIDEST_M, TALLEST_M = 1000.0, 100.0  # No street is both.
_OWN_CAR_M = 2.5
_LAYER_M = 0.4
_ROAD_M2 = 50  # The top of a wall or a lorry is smaller.
_LONGEST_UP_M = 15.0
_USUAL_HEIGHT_M, _HIGHEST_SENSOR_M = 1.8, 4.2
_USUAL_RANGE_M = 12.0


def usual_range(columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns [column] the 5th and the 95th percentile of [column, row] values."""
    ordered, few = np.sort(columns, axis=1), columns.shape[1] // 20
    return ordered[:, few], ordered[:, -1 - few]


def require_upright_metres(xyz: FloatArray, options: SweepOptions) -> None:
    """Judges a [xyz, point] sample of a sweep. A tilt, or what the options state, is no fault."""
    low, high = usual_range(xyz)
    _require_extent(low, high)
    if (tilt := find_tilt(xyz.T)) and 0 < -tilt.ground_z_m < _HIGHEST_SENSOR_M:
        xyz = tilt.level_from_sensor @ xyz
        low, high = usual_range(xyz)
    range_m = np.linalg.norm(xyz, axis=0)
    xyz, range_m = xyz[:, range_m > _OWN_CAR_M], range_m[range_m > _OWN_CAR_M]
    if len(range_m) < _FEWEST_POINTS or range_m.min() > 0.75 * (median_m := np.median(range_m)):
        return  # A cloud that is far from the origin has no point in view, which says more.
    near = xyz[:, range_m <= median_m]
    if not options.up and options.up_axis == "z":
        _require_upright(near, high - low)
    if not options.length_unit:
        _require_metres(xyz, _floor(near[2])[1])


def _require_extent(low: FloatArray, high: FloatArray) -> None:
    width, height = (high - low)[:2].max(), (high - low)[2]
    if width < _NARROWEST_M or (width > _WIDEST_M and height > TALLEST_M):
        spans = zip("xyz", low, high, strict=True)
        extent = ", ".join(f"{axis} {start:.7g} to {end:.7g}" for axis, start, end in spans)
        unit = (
            "degrees, or not coordinates; give metres"
            if width < _NARROWEST_M
            else "centimetres or millimetres; try --length_unit=cm or mm"
        )
        raise ValueError(f"has most points within {extent}, so they may be {unit}")


def _require_upright(near: FloatArray, spans_m: FloatArray) -> None:
    """A street is flat along the axis that points up, and has its floor at one end of that."""
    share, flat = _floor(near[2])[0], int(spans_m.argmin())
    if (
        spans_m[2] > max(_LONGEST_UP_M, 2 * spans_m[flat])
        and max(_floor(near[flat])[0], _floor(-near[flat])[0]) > share
    ):
        sign = "-" if _is_ceiling(near[flat]) else ""
        advice = (
            "--forward=z" if (sign, flat) == ("-", 1) else f"--up={sign}{'xy'[flat]} and --forward"
        )
        cause = f"seems to have {sign}{'xy'[flat]} up and not z, as a camera's axes do"
        raise ValueError(f"{cause}; try {advice}, or --up=z if z is up")
    # A roof is no floor if there is a floor beneath it, nor is a road that has things on it.
    top_share, top_m = _floor(-near[2])
    if top_share > 0.35 and -top_m > 2 * _LAYER_M:
        under, over = np.mean(near[2] < -top_m - 0.6), np.mean(near[2] > -top_m + 0.6)
        cells = np.unique(np.floor(near[:2, np.abs(near[2] + top_m) < _LAYER_M]), axis=1).shape[1]
        if cells > _ROAD_M2 and under > 0.005 + 3 * over and (under < 0.1 or share < top_share / 3):
            raise ValueError("seems to be upside down; try --up=-z, or --up=z if z is up")


def _require_metres(xyz: FloatArray, ground_z: float) -> None:
    """In a smaller unit the sensor seems too high, or everything too far."""
    range_m = np.hypot(xyz[0], xyz[1])
    nearest_ground = np.percentile(range_m[np.abs(xyz[2] - ground_z) <= 2 * _LAYER_M], 2)
    median, far = np.percentile(range_m, [50, 90])
    if -ground_z > _HIGHEST_SENSOR_M and nearest_ground > 6:
        scale = _USUAL_HEIGHT_M / -ground_z
    elif nearest_ground > 11 and median > 38 and far > 80:
        scale = _USUAL_RANGE_M / median
    else:
        return
    unit = min(METRES_PER.keys() - {"m"}, key=lambda name: abs(np.log(METRES_PER[name] / scale)))
    raise ValueError(
        f"seems not to be in metres: its ground is at z = {ground_z:.3g} and begins "
        f"{nearest_ground:.3g} away; try --length_unit={unit}, or --length_unit=m if it is"
    )


def _floor(heights_m: FloatArray) -> tuple[float, float]:
    """Returns the share of [point] heights in the fullest low layer, and its level."""
    ordered = np.sort(heights_m)
    within = np.searchsorted(ordered, ordered + _LAYER_M, "right") - np.arange(len(ordered))
    within[np.searchsorted(ordered, ordered - _LAYER_M) > 0.1 * len(ordered)] = 0
    first = int(within.argmax())
    return within[first] / len(ordered), float(ordered[first + within[first] // 2])


def _is_ceiling(heights_m: FloatArray) -> bool:
    """Says whether the ground is at the high end of an axis. On bare ground the sensor is above."""
    (low_share, _), (high_share, level_m) = _floor(heights_m), _floor(-heights_m)
    return (
        level_m < 0 if abs(high_share - low_share) < 0.05 * high_share else high_share > low_share
    )
