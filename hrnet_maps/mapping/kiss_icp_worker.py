"""Registers clouds with KISS-ICP. `odometry` runs this file under another, older Python.

It reads a line with a number of points and then their float32 xyz, and answers with the float64
[4, 4] pose of that cloud in the frame of the first.
"""

import sys

import numpy as np

_OWN_CAR_M, _RANGE_M = 2.5, 100.0
_VOXEL_M = _RANGE_M / 100  # KISS-ICP's own rule.


def main() -> None:
    """Answers until its input ends."""
    from kiss_icp.config import KISSConfig
    from kiss_icp.kiss_icp import KissICP

    ranges = {"min_range": _OWN_CAR_M, "max_range": _RANGE_M, "deskew": False}
    icp = KissICP(KISSConfig(data=ranges, mapping={"voxel_size": _VOXEL_M}))
    for count in map(int, sys.stdin.buffer):
        xyz = np.frombuffer(sys.stdin.buffer.read(12 * count), np.float32).reshape(count, 3)
        if count:
            icp.register_frame(xyz.astype(np.float64), np.empty(0))
        sys.stdout.buffer.write(icp.last_pose.tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
