"""ROS's `sensor_msgs/PointCloud2`: its columns, and when each point was measured."""

from typing import Any

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.fields import Fields, require_count

_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_TIMES = ("t", "time", "timestamp", "time_stamp", "offset_time", "time_offset")
_LONGEST_SWEEP_S = 0.5


def read_fields(cloud: Any) -> Fields:
    """Returns the one-valued columns of a message, under names in lower case."""
    require_count(cloud.height * cloud.width)
    row_bytes = cloud.width * cloud.point_step
    row_step = max(cloud.row_step, row_bytes)  # Some drivers leave it at 0.
    if cloud.height and len(cloud.data) < (cloud.height - 1) * row_step + row_bytes:
        raise ValueError(
            f"is cut short: it lacks some of its {cloud.height * cloud.width:,} points"
        )
    columns = {}
    for field in cloud.fields:
        if field.count > 1 or field.datatype not in _TYPES:
            continue
        kind = np.dtype((">" if cloud.is_bigendian else "<") + _TYPES[field.datatype])
        if field.offset + kind.itemsize > cloud.point_step:
            raise ValueError(f"has a field {field.name!r} that lies outside its points")
        shape, strides = (cloud.height, cloud.width), (row_step, cloud.point_step)
        values = np.ndarray(shape, kind, cloud.data, field.offset * all(shape), strides)
        columns[field.name.lower()] = values.reshape(-1)
    return columns


def point_times_s(fields: Fields, stamp_s: float) -> FloatArray | None:
    """Returns [point] seconds after the message's stamp, or None if the points have no times.

    Drivers count from the stamp or from 1970, in seconds down to nanoseconds. A sweep lasts a
    fraction of a second, which tells the unit.
    """
    name = next((name for name in _TIMES if name in fields), None)
    if name is None or not len(fields[name]):
        return None
    times = np.nan_to_num(fields[name].astype(np.float64), posinf=0, neginf=0)
    if (latest := times.max()) > 0 and np.median(times[::64]) > 0.999 * latest:
        times[times == 0] = latest  # On an absolute clock, rows that are no returns have 0.
    span = np.ptp(times)
    unit_s = next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if span * unit < _LONGEST_SWEEP_S), None)
    if not span or unit_s is None:
        return None
    times *= unit_s
    first_s = times.min()
    for origin_s in (0.0, stamp_s, first_s):  # The last is for a sensor with a clock of its own.
        if abs(first_s - origin_s) < _LONGEST_SWEEP_S:
            break
    return (times - origin_s).astype(np.float32)
