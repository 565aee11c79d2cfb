import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import hrnet_maps
from drivecore import configs
from drivecore.accounts import Account
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar import point_cloud2
from drivecore.formats.lidar.options import DriveOptions
from drivecore.geometry import transform
from hrnet_maps.mapping.drives import find_drives
from tests.lidar.bags import START_S, BagWriter
from tests.lidar.roads import pose, road_sweep, write_kitti_poses, write_tum_poses

WORLD = transform(pose(z=1.8), road_sweep().xyz[::40])
BRIGHTNESS = np.linspace(0.1, 0.9, len(WORLD), dtype=np.float32)
MOUNT_NUMBERS = (1.2, 0.1, 1.9, 3.1, 0.2, -1.5)  # Upside down, and facing right.
MOUNT = pose(*MOUNT_NUMBERS[:3])
MOUNT[:3, :3] = Rotation.from_euler("xyz", MOUNT_NUMBERS[3:]).as_matrix()


def car_at(time_s):
    return pose(15 * time_s, time_s**2, yaw_deg=8 * time_s)


def seen_from(where):
    return transform(np.linalg.inv(where), WORLD)


def record(path, poses="odometry", static=True, clouds=3):
    with BagWriter(path) as bag:
        if static:
            bag.transform(0, "/base_link", "roof", pose(z=1), "/tf_static")
            bag.transform(0, "roof", "lidar", pose(z=-1) @ MOUNT, "/tf_static")
        for step in range(5 * clouds):
            time_s = 0.02 * step
            if "odometry" in poses:
                bag.odometry(time_s, car_at(time_s))
            if "stamped" in poses:
                bag.pose(time_s, car_at(time_s))
            if "tf" in poses:
                bag.transform(time_s, "map", "odom", pose(5, yaw_deg=90))
                odom_from_car = np.linalg.inv(pose(5, yaw_deg=90)) @ car_at(time_s)
                bag.transform(time_s, "odom", "base_link", odom_from_car)
            if step % 5 == 0:
                bag.cloud(time_s + 0.01, seen_from(car_at(time_s + 0.01) @ MOUNT), BRIGHTNESS)
    return path


def read(path, account=None, **options):
    (drive,) = find_drives(path, drive=configs.take(DriveOptions, {"join": True, **options}))
    found = [drive] if isinstance(drive, InputError) else list(drive.readings(account))
    for error in found:
        if isinstance(error, InputError):
            raise error
    return [reading.sweep for reading in found]


def assert_in_place(sweeps, count=3, expected=WORLD, atol=0.005):
    assert len(sweeps) == count
    for sweep in sweeps:
        np.testing.assert_allclose(
            transform(sweep.world_from_sensor, sweep.xyz), expected, atol=atol
        )


@pytest.mark.parametrize(
    ("name", "poses", "inside"),
    [
        ("a.bag", "odometry", ""),
        ("a.bag", "tf", ""),
        ("sqlite", "stamped", ""),
        ("sqlite", "odometry", "sqlite.db3"),
        ("mcap", "tf stamped", ""),
        ("mcap", "odometry tf", "mcap.mcap"),
    ],
)
def test_each_kind_of_bag_and_pose_puts_the_points_in_the_world(tmp_path, name, poses, inside):
    sweeps = read(record(tmp_path / name, poses) / inside)
    assert_in_place(sweeps)
    assert sweeps[1].sweep_id == f"{START_S}110000000"
    np.testing.assert_array_equal(sweeps[0].intensity, BRIGHTNESS)
    level = car_at(0.01) @ pose(*MOUNT_NUMBERS[:3])
    np.testing.assert_allclose(sweeps[0].world_from_sensor, level, atol=1e-3)


def test_a_mount_that_the_bag_lacks_must_be_given(tmp_path):
    path = record(tmp_path / "a.bag", static=False)
    with pytest.raises(InputError, match=r"where 'lidar'.* is on 'base_link'; give --mount"):
        read(path)
    assert_in_place(read(path, mount=",".join(map(str, MOUNT_NUMBERS))))
    with pytest.raises(UserError, match="metres and radians"):
        read(path, mount=(1, 0, 2, 0, 0, 90))
    with pytest.raises(UserError, match="once for each --topic"):
        read(path, mount=(1, 0, 2))


def test_a_file_gives_a_bag_its_poses_by_time_or_in_order(tmp_path):
    path, times_s = record(tmp_path / "a.bag", poses=""), np.arange(15) / 50
    by_time = write_tum_poses(tmp_path / "a.txt", START_S + times_s, list(map(car_at, times_s)))
    in_order = write_kitti_poses(tmp_path / "b.txt", list(map(car_at, (0.01, 0.11, 0.21))))
    for file in (by_time, in_order):
        assert_in_place(read(path, poses=file))
    write_tum_poses(by_time, times_s, list(map(car_at, times_s)))
    with pytest.raises(InputError, match=r"no pose in a\.txt at the time of any cloud"):
        read(path, poses=by_time)


def test_clouds_from_before_the_first_pose_are_counted(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for time_s in (0, 0.95, 1.0, 1.1):
            bag.cloud(time_s, seen_from(car_at(time_s) @ pose(z=2)), BRIGHTNESS)
            if time_s >= 1:
                bag.odometry(time_s, car_at(time_s) @ pose(z=2), child="lidar")
    assert_in_place(read(bag.path, account := Account()), atol=0.02)
    assert account.counts == {"without_poses": 1}


@pytest.mark.parametrize(
    ("field", "as_stored"),
    [
        ("t", lambda after_s: (after_s * 1e9).astype("u4")),
        ("time", lambda after_s: after_s.astype("f4")),
        ("timestamp", lambda after_s: START_S + 0.1 + after_s),
        ("timestamp", lambda after_s: (START_S + 0.1 + after_s) * 1e9),
        ("timestamp", lambda after_s: 812.5 + after_s),
    ],
)
def test_points_with_times_are_corrected_for_motion(tmp_path, field, as_stored):
    after_s = np.linspace(0, 0.1, len(WORLD))
    poses = np.array([car_at(0.1 + one) @ MOUNT for one in after_s])
    smeared = np.einsum("pji,pj->pi", poses[:, :3, :3], WORLD - poses[:, :3, 3])
    smeared[7] = 0
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.cloud(0.1, smeared, BRIGHTNESS, **{field: as_stored(after_s)})
        for time_s in np.arange(15) / 50:
            bag.odometry(time_s, car_at(time_s))
    assert_in_place(read(bag.path, mount=MOUNT_NUMBERS), 1, np.delete(WORLD, 7, axis=0))


def test_two_lidars_are_merged_in_time_place_and_brightness(tmp_path):
    other = pose(-1, 0.5, 1.5, yaw_deg=170)
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.transform(0, "base_link", "lidar", MOUNT, "/tf_static")
        bag.transform(0, "base_link", "rear", other, "/tf_static")
        for time_s in (0, 0.1, 0.2, 0.3):
            bag.odometry(time_s, car_at(time_s))
            bag.cloud(time_s, seen_from(car_at(time_s) @ MOUNT), BRIGHTNESS)
            behind = seen_from(car_at(time_s + 0.03) @ other)
            bag.cloud(time_s + 0.03, behind, 255 * BRIGHTNESS, "/rear", "rear")
    with pytest.raises(InputError, match=r"2 topics; name one .* --topic=/points,/rear"):
        read(bag.path)
    sweeps = read(bag.path, topic="/points,rear")
    assert_in_place(sweeps, 4, np.tile(WORLD, (2, 1)), atol=0.01)
    np.testing.assert_allclose(sweeps[0].intensity, np.tile(BRIGHTNESS, 2), rtol=0.1)


def test_wrong_topics_and_a_bag_without_clouds_are_explained(tmp_path):
    path = record(tmp_path / "a.bag")
    for topic in ("/velodyne", "/odom"):
        with pytest.raises(InputError, match=f"no PointCloud2 .* {topic}; --topic can be /points"):
            read(path, topic=topic)
    with pytest.raises(InputError, match="--pose_topic can be /odom, /tf_static"):
        read(path, pose_topic="/gps")
    with pytest.raises(InputError, match="no transform on /tf_static that moves"):
        read(path, pose_topic="/tf_static")
    with BagWriter(tmp_path / "b.bag") as bag:
        bag.odometry(0, pose())
    with pytest.raises(InputError, match=r"b\.bag: has no point clouds .* /odom \(Odometry\)"):
        read(bag.path)


def test_one_of_several_odometries_must_be_named_unless_no_pose_is_needed(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for time_s in (0, 0.1):
            bag.cloud(time_s, seen_from(car_at(time_s) @ pose(z=2)), BRIGHTNESS)
            bag.odometry(time_s, pose(time_s), "/wheels", "lidar")
            bag.odometry(time_s, car_at(time_s) @ pose(z=2), "/fused", "lidar")
    with pytest.raises(InputError, match="/fused, /wheels; name one with --pose_topic"):
        read(bag.path)
    assert_in_place(read(bag.path, pose_topic="/fused"), 2)
    assert len(read(bag.path, join=False)) == 2


def test_a_mount_by_which_the_car_moves_sideways_is_refused(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for step in range(8):
            bag.cloud(step / 10, seen_from(pose(z=2)), BRIGHTNESS)
            bag.odometry(step / 10, pose(0, 1.5 * step), child="lidar")
    with pytest.raises(InputError, match="moves sideways; check --mount"):
        read(bag.path)


@pytest.mark.parametrize("name", ["a.bag", "sqlite/sqlite.db3", "mcap/mcap.mcap"])
@pytest.mark.parametrize("share", [0.02, 0.6, 0.95])
def test_a_cut_bag_is_called_so(tmp_path, name, share):
    bag, file = record(tmp_path / name.partition("/")[0]), tmp_path / name
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=f"{bag.name}: is cut short"):
        read(bag)


def test_each_bag_of_a_folder_is_a_drive(tmp_path):
    record(tmp_path / "a.bag"), record(tmp_path / "more/mcap")
    assert_in_place(sweeps := hrnet_maps.read_sweeps(tmp_path, topic="/points"), 6)
    names = [sweep.sweep_id for sweep in sweeps[::3]]
    assert names == [f"{bag}/{START_S}010000000" for bag in ("a.bag", "more/mcap")]


@given(st.integers(0, 3), st.integers(0, 4), st.integers(0, 9), st.booleans())
def test_clouds_may_have_rows_padding_and_either_byte_order(height, width, padding, is_big):
    values = np.arange(height * width).reshape(height, width).astype(">u2" if is_big else "<u2")
    rows = np.zeros((height, 5 * width + padding), np.uint8)
    rows[:, 3 : 5 * width : 5], rows[:, 4 : 5 * width : 5] = np.moveaxis(
        values[..., None].view(np.uint8), -1, 0
    )
    field = types.SimpleNamespace(name="Ring", offset=3, datatype=4, count=1)
    layout = {"point_step": 5, "row_step": rows.shape[1], "is_bigendian": is_big, "fields": [field]}
    cloud = types.SimpleNamespace(height=height, width=width, data=rows.ravel(), **layout)
    assert point_cloud2.read_fields(cloud)["ring"].tolist() == list(range(height * width))
    cloud.height, cloud.width = height + 1, width + 2
    with pytest.raises(ValueError, match="cut short"):
        point_cloud2.read_fields(cloud)
