"""Checks on the public recordings, skipped without DRIVE_DATA."""

import numpy as np
import pytest

from drivecore.formats.lidar.options import DriveOptions
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, birdseye, to_metres, to_pixels
from hrnet_maps.mapping.accumulation import accumulated
from hrnet_maps.mapping.drives import find_drives
from hrnet_maps.recordings import find_recordings

CONFIG = BirdseyeConfig(96, 480, channels=("contrast", "occupancy"))


@pytest.mark.parametrize(
    "folder", ["sweeps/kitti", "sweeps/nuscenes", "sweeps/argoverse1", "argoverse2/sensor"]
)
def test_each_sensor_sees_ground_whatever_the_scale_order_and_height(drive_data, folder):
    sweep = read_sweep(find_sweeps(drive_data / folder)[0])
    image = birdseye(sweep, CONFIG)
    assert image[..., 1].mean() > 0.03
    other = Sweep("other", sweep.xyz[::-1] + np.float32([0, 0, 1.8]), sweep.intensity[::-1] * 257)
    assert np.count_nonzero(np.abs(birdseye(other, CONFIG) - image) > 0.01) < 20


def test_argoverse_labels_lie_on_the_paint(drive_data):
    (recording,) = [
        found
        for found in find_recordings(drive_data / "argoverse2/sensor")
        if found.place.startswith("adcf7d18")
    ]
    sweep, boundaries = recording.read()
    contrast = birdseye(sweep, CONFIG)[..., 0]
    from_the_car = [boundary for boundary in boundaries if boundary[0, 0] < 1]
    assert len(from_the_car) == 3
    for boundary in from_the_car:
        column = round(to_pixels(boundary, CONFIG)[:, 1].mean())
        assert np.count_nonzero(contrast[58:, column - 2 : column + 3].max(axis=1) > 0.8) >= 3


def test_kittis_poses_line_its_paint_up(drive_data):
    (drive,) = find_drives(drive_data / "sweeps/kitti", drive=DriveOptions(accumulate=10))
    np.testing.assert_allclose(drive.poses[-1, :3, 3], (11.8, 0, 0.2), atol=0.2)
    columns = birdseye(next(accumulated(drive.readings(), 10))[1], CONFIG)[40:, :, 0].mean(axis=0)
    y = to_metres(np.stack([np.zeros(480), np.arange(480)], axis=-1), CONFIG)[:, 1]
    left, right = (y[np.argmax(columns * (np.abs(y - side) < 1.5))] for side in (1.5, -1.5))
    assert 2.9 < left - right < 3.3
    assert columns[np.isin(y, (left, right))].min() > 0.5
