"""Poses from the sweeps alone, through KISS-ICP."""

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.trajectory import Trajectory
from drivecore.ground_plane import find_tilt
from drivecore.sweep import Sweep

_OWN_CAR_M, _RANGE_M = 2.5, 100.0
_VOXEL_M = _RANGE_M / 100  # KISS-ICP's own rule.
_AHEAD_S = 0.5


class Odometry:
    """Registers one sweep after another. The world is the first sweep's frame, levelled."""

    def __init__(self) -> None:
        ranges = {"min_range": _OWN_CAR_M, "max_range": _RANGE_M, "deskew": False}
        self._icp = KissICP(KISSConfig(data=ranges, mapping={"voxel_size": _VOXEL_M}))
        self._recent: list[tuple[float, FloatArray]] = []

    def register(self, sweep: Sweep, time_s: float = 0.0) -> FloatArray:
        """Returns the next sweep's [4, 4] `world_from_sensor`. Only `predict` needs its time."""
        if not self._recent and (tilt := find_tilt(sweep.xyz)):
            self._icp.last_pose[:3, :3] = tilt.level_from_sensor
        if len(sweep.xyz):
            self._icp.register_frame(sweep.xyz.astype(np.float64), np.empty(0))
        pose = np.array(self._icp.last_pose)
        self._recent = [*self._recent[-1:], (time_s, pose)]
        return pose

    def predict(self, time_s: float) -> FloatArray | None:
        """Returns the [4, 4] pose that the latest velocity leads to, once there is one."""
        if len(self._recent) < 2:
            return None
        times_s, poses = zip(*self._recent, strict=True)
        return Trajectory(np.array(poses), np.array(times_s)).at(time_s, _AHEAD_S)
