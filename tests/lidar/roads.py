"""A small made-up road and the rings of a spinning sensor on it, apart from the simulator."""

import numpy as np
from scipy.spatial.transform import Rotation

from drivecore.sweep import Sweep

LINES_Y = (5.25, 1.75, -1.75)


def flat(x, y):
    return np.zeros_like(x)


def road_sweep(relief=flat, *, height_m=1.8, paint=0.2, bias=0.0, lines_y=LINES_Y, seed=0):
    """Asphalt is 0.3 with noise of 0.02. Each laser is off by up to `bias`."""
    random = np.random.default_rng(seed)
    below = np.radians(np.linspace(2.2, 24, 48))[:, None]
    azimuth = np.radians(np.arange(-180, 180, 0.2) + 0.03)
    range_m = np.broadcast_to(height_m / np.tan(below), (len(below), len(azimuth)))
    for _ in range(30):
        ground = relief(range_m * np.cos(azimuth), range_m * np.sin(azimuth))
        range_m = np.clip(0.7 * range_m + 0.3 * (height_m - ground) / np.tan(below), 1, 80)
    x, y = range_m * np.cos(azimuth), range_m * np.sin(azimuth)
    z = relief(x, y) - height_m + random.normal(0, 0.01, x.shape)
    painted = np.any([np.abs(y - line) < 0.075 for line in (*lines_y, 1e3)], axis=0)
    intensity = 0.3 + paint * painted + random.normal(0, 0.02, x.shape)
    intensity += random.uniform(-bias, bias, below.shape)
    xyz = np.stack([x, y, z], axis=-1).reshape(-1, 3)
    return Sweep("road", xyz.astype(np.float32), intensity.ravel().astype(np.float32))


def with_box(sweep, low, high, intensity=0.9):
    """Adds the faces of a box, and takes away the ground under it."""
    random = np.random.default_rng(1)
    box = random.uniform(low, high, (6000, 3))
    face = random.integers(0, 3, len(box))
    box[np.arange(len(box)), face] = np.array([low[0], low[1], high[2]])[face]
    kept = ~((sweep.xyz[:, :2] > low[:2]) & (sweep.xyz[:, :2] < high[:2])).all(axis=1)
    return Sweep(
        sweep.sweep_id,
        np.concatenate([sweep.xyz[kept], box]).astype(np.float32),
        np.concatenate([sweep.intensity[kept], np.full(len(box), intensity)]).astype(np.float32),
    )


def pose(x=0.0, y=0.0, z=0.0, yaw_deg=0.0, roll_deg=0.0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xz", [roll_deg, yaw_deg], degrees=True).as_matrix()
    matrix[:3, 3] = x, y, z
    return matrix


def write_bin(path, sweep):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.column_stack([sweep.xyz, sweep.intensity]).astype("<f4").tofile(path)
    return path


def write_kitti_poses(path, poses):
    np.savetxt(path, np.array(poses)[:, :3].reshape(-1, 12))
    return path


def write_tum_poses(path, times_s, poses):
    poses = np.array(poses)
    turns = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
    np.savetxt(path, np.column_stack([times_s, poses[:, :3, 3], turns]), header="t x y z q")
    return path
