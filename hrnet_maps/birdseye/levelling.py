"""Moves the sweep of a tilted sensor, and lines on its ground, into a level frame and back."""

import dataclasses

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.ground_plane import find_tilt
from drivecore.sweep import Sweep


class Levelling:
    """Levels a sweep by its own ground. One that is within 4 degrees of level stays as it is."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._tilt = sweep, find_tilt(sweep.xyz)

    @property
    def is_tilted(self) -> bool:
        """Whether the two frames differ."""
        return self._tilt is not None

    def levelled(self) -> Sweep:
        """Returns the sweep in the level frame, whose x leads where the sensor looks."""
        if self._tilt is None:
            return self._sweep
        rotation, pose = self._tilt.level_from_sensor, self._sweep.world_from_sensor
        if pose is not None:
            pose = np.column_stack([pose[:, :3] @ rotation.T, pose[:, 3]])
        xyz = np.einsum("ij,pj->pi", rotation.astype(np.float32), self._sweep.xyz)
        return dataclasses.replace(self._sweep, xyz=xyz, world_from_sensor=pose)

    def flattened(self) -> Sweep:
        """Returns the sweep with its own x and y but the level frame's z, to draw lines on."""
        if self._tilt is None:
            return self._sweep
        xyz = np.column_stack([self._sweep.xyz[:, :2], self.levelled().xyz[:, 2]])
        return dataclasses.replace(self._sweep, xyz=xyz)

    def to_sensor(self, xy: FloatArray) -> FloatArray:
        """Returns the sensor's x and y of [point, xy] on the level ground."""
        if self._tilt is None:
            return xy
        rotation, ground_z_m = self._tilt
        return xy @ rotation[:2, :2] + ground_z_m * rotation[2, :2]

    def to_level(self, xy: FloatArray) -> FloatArray:
        """The inverse of `to_sensor`."""
        if self._tilt is None:
            return xy
        rotation, ground_z_m = self._tilt
        return (xy - ground_z_m * rotation[2, :2]) @ np.linalg.inv(rotation[:2, :2])
