import dataclasses
import sys

import numpy as np
import pytest

from drivecore.errors import InputError, UserError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.poses import read_poses
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.geometry import transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, birdseye
from hrnet_maps.mapping.accumulation import accumulate, accumulated
from hrnet_maps.mapping.drives import FolderDrive, find_drives
from tests.lidar.roads import (
    pose,
    road_sweep,
    with_box,
    write_bin,
    write_kitti_poses,
    write_tum_poses,
)

POSES = np.array([pose(2.0 * step, 0.1 * step, yaw_deg=3 * step) for step in range(6)])
CAMERA_FROM_LIDAR = np.array([[0, -1, 0, 0], [0, 0, -1, -0.1], [1, 0, 0, -0.3], [0, 0, 0, 1]])
POINT = Sweep("point", np.float32([[1, 2, 3]]), np.float32([1]))


def files(folder, *stems):
    return [write_bin(folder / "velodyne" / f"{stem}.bin", POINT) for stem in stems]


def calibrate(folder):
    (folder / "calib.txt").write_text(
        "P0: 1\nTr: " + " ".join(map(str, CAMERA_FROM_LIDAR[:3].flat))
    )


def test_kittis_camera_poses_become_the_lidars_by_frame_number(tmp_path):
    sweeps = files(tmp_path, "000002", "000004")
    camera = CAMERA_FROM_LIDAR @ POSES @ np.linalg.inv(CAMERA_FROM_LIDAR)
    write_kitti_poses(tmp_path / "poses.txt", camera)
    with pytest.raises(InputError, match=r"poses\.txt: holds a camera's poses.*Tr line"):
        read_poses(sweeps)
    calibrate(tmp_path)
    np.testing.assert_allclose(read_poses(sweeps), POSES[[2, 4]], atol=1e-9)


@pytest.mark.parametrize("lidar_from_body", [np.eye(4), np.linalg.inv(CAMERA_FROM_LIDAR)])
def test_poses_on_a_map_stay_on_it_though_a_calibration_lies_by(tmp_path, lidar_from_body):
    calibrate(tmp_path)
    on_map = pose(456_000, 5_430_000, 115, yaw_deg=70) @ POSES
    path = write_kitti_poses(tmp_path / "utm.txt", on_map @ lidar_from_body)
    np.testing.assert_allclose(read_poses(files(tmp_path, 0, 1), path), on_map[:2], atol=1e-6)


@pytest.mark.parametrize("stem", ["1600000000.15", "1600000000150000", "top_1600000000150000000"])
def test_tum_poses_are_interpolated_at_the_time_in_a_name(tmp_path, stem):
    path = write_tum_poses(tmp_path / "tum.txt", 1.6e9 + np.arange(6) / 10, POSES)
    found = read_poses(files(tmp_path, stem), path)
    np.testing.assert_allclose(found[0], pose(3, 0.15, yaw_deg=4.5), atol=1e-4)


def test_tum_poses_go_by_times_txt_or_by_order(tmp_path):
    path = write_tum_poses(tmp_path / "tum.txt", np.arange(6) / 10, POSES)
    (tmp_path / "times.txt").write_text("0.0\n0.2\n0.4\n")
    np.testing.assert_allclose(read_poses(files(tmp_path, 1, 2), path), POSES[[2, 4]], atol=1e-9)
    lettered = files(tmp_path / "other", *"abcdef")
    np.testing.assert_allclose(read_poses(lettered[3:], path), POSES[3:], atol=1e-9)


def test_a_pose_moves_a_point_to_one_place_whichever_axis_is_forward(tmp_path):
    sweeps, options = files(tmp_path, 3), SweepOptions(forward="y")
    write_kitti_poses(tmp_path / "poses.txt", POSES)
    moved = transform(read_poses(sweeps, options=options)[0], read_sweep(sweeps[0], options).xyz)
    np.testing.assert_allclose(moved, transform(POSES[3], POINT.xyz))


@pytest.mark.parametrize(
    ("stem", "content", "cause"),
    [
        (7, "1 0 0 0 0 1 0 0 0 0 1 0\n" * 2, "no pose for 7.bin"),
        (1700000000, "1600000000 0 0 0 0 0 0 1", "none near that sweep's time"),
        (1600000005, "1600000000 0 0 0 0 0 0 1\n1600000009 9 0 0 0 0 0 1", "none near"),
        (0, "1 2 3", "has 3 numbers a row"),
        (0, "# nothing", "holds no numbers"),
        (0, "time x y z", "is not a table of numbers"),
        (0, "2 0 0 0 0 1 0 0 0 0 1 0", "row 1 is not a rotation"),
        (0, "0 0 0 0 0 0 0 0", "unit quaternion"),
        (0, "0 nan 0 0 0 0 0 1", "not a finite number"),
    ],
)
def test_bad_poses_get_their_cause(tmp_path, stem, content, cause):
    (tmp_path / "poses.txt").write_text(content)
    with pytest.raises(InputError, match=f"poses.txt: .*{cause}"):
        read_poses(files(tmp_path, stem))


@pytest.mark.parametrize(
    ("crs", "xy", "lon_lat"),
    [
        ("EPSG:32632", (500_000, 0), (9, 0)),
        ("EPSG:3035", (4_321_000, 3_210_000), (10, 52)),  # Its authority lists northing first.
        ("pit", (0, 0), (-80.012944, 40.441779)),
    ],
)
def test_x_is_east_and_longitude_comes_first(crs, xy, lon_lat):
    here, east = Georeference(crs).to_wgs84(np.array([xy, np.add(xy, (100, 0))], float))
    np.testing.assert_allclose(here, lon_lat, atol=1e-6)
    assert east[0] - here[0] > 10 * abs(east[1] - here[1])


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:2263", "nonsense"])
def test_degrees_feet_and_unknown_systems_are_refused(crs):
    with pytest.raises(UserError, match=crs):
        Georeference(crs)


def test_local_poses_are_refused_in_a_utm_zone_but_a_stretched_zone_is_not():
    for xy in [(456_000.0, 5_430_000.0), (900_000.0, 5_700_000.0)]:
        Georeference("EPSG:32632").check(np.array([xy]))
    with pytest.raises(UserError, match="outside the area"):
        Georeference("EPSG:32632").check(np.zeros((1, 2)))


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("# timestamp tx ty tz qw qx qy qz", "txyzWXYZ"),
        ("time,x,y,z,qw,qx,qy,qz", "txyzWXYZ"),
        ("# format: when tx ty tz qw qx qy qz", "txyzWXYZ"),
        (
            "#stamp [s], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_w, q_x, q_y, q_z, v_x",
            "txyzWXYZx",
        ),
        ("orientation.w;orientation.x;orientation.y;orientation.z;X;Y;Z", "WXYZxyz"),
        ("# The rows are t x y z qx qy qz qw", "txyzXYZW"),
    ],
)
def test_a_header_says_in_what_order_the_columns_come(tmp_path, header, order):
    rows = np.loadtxt(write_tum_poses(tmp_path / "poses.txt", np.arange(6) / 10, POSES))
    columns = rows[:, ["txyzXYZW".index(letter) for letter in order]]
    np.savetxt(tmp_path / "poses.txt", columns, header=header, comments="", delimiter=",")
    np.testing.assert_allclose(read_poses(files(tmp_path, *"abcdef")), POSES, atol=1e-9)


def test_a_cameras_sweeps_and_poses_give_a_level_world(tmp_path):
    turn = np.eye(4)
    turn[:3, :3] = CAMERA_FROM_LIDAR[:3, :3]
    write_kitti_poses(tmp_path / "poses.txt", turn @ POSES @ turn.T)
    found = read_poses(files(tmp_path, *range(6)), options=SweepOptions(forward="z"))
    np.testing.assert_allclose(found, POSES, atol=1e-9)


def drive_past_a_box(folder, poses):
    """Writes what a car sees from each pose of a straight road with a box beside it."""
    for step, where in enumerate(poses):
        sweep = with_box(road_sweep(seed=step), (16, -9, -1.5), (21, -4, -0.2))
        seen = transform(np.linalg.inv(where), sweep.xyz)
        write_bin(folder / f"{step}.bin", dataclasses.replace(sweep, xyz=seen))
    return find_sweeps(folder)


@pytest.mark.parametrize("start", [pose(), pose(30, -20, 1, yaw_deg=70), pose(5e5, 5e6, 0, 160)])
def test_poses_with_which_sweeps_do_not_line_up_are_refused(tmp_path, start):
    paths, poses, join = drive_past_a_box(tmp_path, POSES), start @ POSES, DriveOptions(join=True)
    write_kitti_poses(file := tmp_path / "poses.txt", poses)
    np.testing.assert_allclose(FolderDrive(paths, drive=join).poses, poses, atol=1e-6)

    write_kitti_poses(file, np.linalg.inv(poses))
    with pytest.raises(InputError, match=r"they are inverted \(try --pose_direction=sensor_from"):
        FolderDrive(paths, drive=join)
    told = DriveOptions(join=True, pose_direction="sensor_from_world")
    np.testing.assert_allclose(FolderDrive(paths, drive=told).poses, poses, atol=1e-6)

    rows = np.loadtxt(write_tum_poses(file, np.arange(6) / 10, poses))
    np.savetxt(file, rows[:, [0, 1, 2, 3, 7, 4, 5, 6]])
    with pytest.raises(InputError, match="qw comes first"):
        FolderDrive(paths, drive=join)

    write_kitti_poses(file, poses @ pose(yaw_deg=90))
    with pytest.raises(InputError, match="do not line up"):
        FolderDrive(paths, drive=join)


def test_a_car_may_reverse(tmp_path):
    backwards = [pose(-1.5 * step) for step in range(4)]
    write_kitti_poses(tmp_path / "poses.txt", backwards)
    drive = FolderDrive(drive_past_a_box(tmp_path, backwards), drive=DriveOptions(join=True))
    np.testing.assert_allclose(drive.poses, backwards)


def test_accumulating_reaches_as_far_as_the_models_view():
    sweep = road_sweep(height_m=2.8)
    sweep = dataclasses.replace(sweep, world_from_sensor=pose())
    assert accumulate(sweep, [sweep]).xyz[:, 0].max() <= 48
    assert accumulate(sweep, [sweep], BirdseyeConfig(ahead_m=96)).xyz[:, 0].max() > 60


def test_accumulating_fills_the_road_and_keeps_lines_sharp():
    def at(step):  # The car drifts left, and each sweep has its own intensity scale.
        sweep = road_sweep(lines_y=[1.75 - 0.2 * step], bias=0.1, seed=step)
        sweep = with_box(sweep, (10, -3, -1.5), (14, -1, -0.3))
        where = pose(456_000, 5_430_000, yaw_deg=40) @ pose(1.3 * step, 0.2 * step)
        scaled = sweep.intensity * 10**step
        return dataclasses.replace(sweep, intensity=scaled, world_from_sensor=where)

    config = BirdseyeConfig(96, 480, channels=("contrast", "occupancy", "obstacle"))
    single = birdseye(at(0), config)
    dense = birdseye(accumulate(at(0), [at(step) for step in range(1, 6)]), config)
    assert dense[..., 1].sum() > 1.5 * single[..., 1].sum()
    assert dense[30:, 222, 0].mean() > 0.7
    assert np.delete(dense[30:, :, 0], [221, 222, 223], axis=1).mean(axis=0).max() < 0.15
    np.testing.assert_array_equal(dense[..., 2], single[..., 2])


def test_a_drive_accumulates_its_nearest_sweeps_and_passes_over_a_bad_one(tmp_path):
    for step in range(4):
        write_bin(tmp_path / f"{step}.bin", road_sweep())
    (tmp_path / "3.bin").write_bytes(b"cut")
    write_kitti_poses(tmp_path / "poses.txt", POSES)
    (drive,) = find_drives(tmp_path, drive=DriveOptions(accumulate=2))
    *good, bad = accumulated(drive.readings(), 2)
    assert [dense.sweep_id for _, dense in good] == ["0", "1", "2"]
    alone = accumulate(good[0][0].sweep, [])
    assert [len(dense.xyz) for _, dense in good] == [2 * len(alone.xyz)] * 3
    np.testing.assert_allclose(good[2][1].world_from_sensor, POSES[2])
    assert bad.path.endswith("3.bin")


def test_poses_are_needed_only_when_asked_for_and_describe_one_folder(tmp_path, monkeypatch):
    files(tmp_path / "a", 0), files(tmp_path / "b", 0)
    assert [drive.posed_by for drive in find_drives(tmp_path)] == ["", ""]
    with pytest.raises(UserError, match="2 folders"):
        find_drives(tmp_path, drive=DriveOptions(poses="poses.txt"))
    (error,) = find_drives(tmp_path / "a", drive=DriveOptions(crs="EPSG:32632"))
    assert "has no poses for --crs" in error.cause
    monkeypatch.setitem(sys.modules, "uv", None)
    (error,) = find_drives(tmp_path / "a", drive=DriveOptions(join=True))
    assert "has no poses; --poses" in error.cause and ".[odometry]" in error.cause
