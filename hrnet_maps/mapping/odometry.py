"""Poses from the sweeps alone, through KISS-ICP.

KISS-ICP has no wheel for Python 3.14, and its source package lacks the C++ that it would build
from. So uv runs it in an environment of its own, on an older Python.
"""

import contextlib
import subprocess
from pathlib import Path

import numpy as np
import uv

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from drivecore.formats.lidar.trajectory import Trajectory
from drivecore.ground_plane import find_tilt
from drivecore.sweep import Sweep

_PACKAGE, _PYTHONS = "kiss-icp==1.3.0", ">=3.9,<3.14"
_RUN = ("tool", "run", "--quiet", "--no-build", "--no-python-downloads")
_WORKER = Path(__file__).with_name("kiss_icp_worker.py")
_AHEAD_S = 0.5


class Odometry(contextlib.AbstractContextManager["Odometry"]):
    """Registers one sweep after another. The world is the first sweep's frame, levelled."""

    def __init__(self) -> None:
        python = (f"--python={_PYTHONS}", f"--from={_PACKAGE}", "python", "-I")
        self._worker = subprocess.Popen(
            [uv.find_uv_bin(), *_RUN, *python, _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._world_from_first = np.eye(4)
        self._recent: list[tuple[float, FloatArray]] = []

    def __exit__(self, *_: object) -> None:
        if self._worker.returncode is None:
            self._worker.communicate()

    def register(self, sweep: Sweep, time_s: float = 0.0) -> FloatArray:
        """Returns the next sweep's [4, 4] `world_from_sensor`. Only `predict` needs its time.

        Raises:
            UserError: If KISS-ICP cannot be fetched or run.
        """
        if not self._recent and (tilt := find_tilt(sweep.xyz)):
            self._world_from_first[:3, :3] = tilt.level_from_sensor
        pose = self._world_from_first @ self._first_from(sweep.xyz)
        self._recent = [*self._recent[-1:], (time_s, pose)]
        return pose

    def predict(self, time_s: float) -> FloatArray | None:
        """Returns the [4, 4] pose that the latest velocity leads to, once there is one."""
        if len(self._recent) < 2:
            return None
        times_s, poses = zip(*self._recent, strict=True)
        return Trajectory(np.array(poses), np.array(times_s)).at(time_s, _AHEAD_S)

    def _first_from(self, xyz: FloatArray) -> FloatArray:
        worker, pose = self._worker, np.empty((4, 4))
        assert worker.stdin and worker.stdout
        with contextlib.suppress(BrokenPipeError):
            worker.stdin.write(b"%d\n" % len(xyz) + xyz.astype(np.float32).tobytes())
            worker.stdin.flush()
        if len(answer := worker.stdout.read(pose.nbytes)) == pose.nbytes:
            return np.frombuffer(answer).reshape(pose.shape)
        _, complaint = worker.communicate()
        raise UserError(
            "KISS-ICP did not run. It needs a Python from 3.9 to 3.13 beside this one, and PyPI "
            f"the first time; `uv tool install --python=3.13 {_PACKAGE}` fetches both. Or name a "
            f"file with --poses.\n{complaint.decode(errors='replace').strip()[-1000:]}"
        )
