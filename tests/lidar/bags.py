"""Writers of ROS bags and survey strips, as drivers and survey software lay them out."""

import types

import laspy
import numpy as np
import pyproj
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from drivecore.geometry import transform

START_S = 1_700_000_000
_DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
_PACKAGES = {
    "builtin_interfaces": "Time",
    "std_msgs": "Header String",
    "sensor_msgs": "PointCloud2 PointField",
    "nav_msgs": "Odometry",
    "tf2_msgs": "TFMessage",
    "geometry_msgs": "Point Vector3 Quaternion Pose PoseStamped PoseWithCovariance Twist "
    "TwistWithCovariance Transform TransformStamped",
}


class BagWriter:
    """Writes a `.bag`, or else a ROS 2 folder: of MCAP if its name says so. Times start at 0."""

    def __init__(self, path):
        self.path, self._is_ros1, self._connections = path, path.suffix == ".bag", {}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._store = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_HUMBLE)
        definition = "geometry_msgs/TransformStamped[] transforms"
        self._store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
        self.new = types.SimpleNamespace(
            **{
                name: self._store.types[f"{package}/msg/{name}"]
                for package, names in _PACKAGES.items()
                for name in names.split()
            }
        )
        plugin = rosbag2.StoragePlugin["MCAP" if "mcap" in path.name else "SQLITE3"]
        self._writer = (
            rosbag1.Writer(path)
            if self._is_ros1
            else rosbag2.Writer(path, version=8, storage_plugin=plugin)
        )

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def cloud(self, time_s, xyz, intensity, topic="/points", frame="lidar", **more):
        columns = dict(zip("xyz", np.float32(xyz).T, strict=True), intensity=intensity, **more)
        kinds = [(name, values.dtype) for name, values in columns.items()]
        rows = np.zeros(len(xyz), [*kinds[:3], ("padding", "V4"), *kinds[3:]])
        fields = []
        for name, values in columns.items():
            rows[name], offset = values, rows.dtype.fields[name][1]
            fields.append(self.new.PointField(name, offset, _DATATYPES[values.dtype.str[1:]], 1))
        layout = 1, len(rows), fields, False, rows.itemsize, rows.nbytes, rows.view(np.uint8), False
        self.write(topic, time_s, self.new.PointCloud2(self._header(time_s, frame), *layout))

    def odometry(self, time_s, pose, topic="/odom", child="base_link"):
        new, still = self.new, self.new.Vector3(0, 0, 0)
        where = new.PoseWithCovariance(new.Pose(*self._placed(pose, new.Point)), np.zeros(36))
        twist = new.TwistWithCovariance(new.Twist(still, still), np.zeros(36))
        self.write(topic, time_s, new.Odometry(self._header(time_s, "odom"), child, where, twist))

    def pose(self, time_s, pose):
        where = self.new.Pose(*self._placed(pose, self.new.Point))
        self.write("/pose", time_s, self.new.PoseStamped(self._header(time_s, "map"), where))

    def transform(self, time_s, parent, child, pose, topic="/tf"):
        moved = self.new.Transform(*self._placed(pose, self.new.Vector3))
        stamped = self.new.TransformStamped(self._header(time_s, parent), child, moved)
        self.write(topic, time_s, self.new.TFMessage([stamped]))

    def write(self, topic, time_s, message):
        kind, store = message.__msgtype__, self._store
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=store)
        encode = store.serialize_ros1 if self._is_ros1 else store.serialize_cdr
        self._writer.write(self._connections[topic], _stamp(time_s), encode(message, kind))

    def _header(self, time_s, frame):
        stamp = self.new.Time(*divmod(_stamp(time_s), 10**9))
        return self.new.Header(*[0] * self._is_ros1, stamp, frame)

    def _placed(self, pose, vector):
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
        return vector(*pose[:3, 3]), self.new.Quaternion(*turn)


def _stamp(time_s):
    return START_S * 10**9 + round(time_s * 1e9)


def write_bag(path, sweeps):
    """Writes posed sweeps at 10 Hz, of a LiDAR that is turned and ahead of the car's origin."""
    mount = np.eye(4)
    mount[:3, :3], mount[:3, 3] = Rotation.from_euler("z", 2).as_matrix(), (1.2, 0, 1.8)
    turn, shift = np.eye(4), np.eye(4)
    turn[:3, :3], shift[:3, 3] = mount[:3, :3].T, -mount[:3, 3]
    with BagWriter(path) as bag:
        bag.transform(0, "base_link", "lidar", mount, "/tf_static")
        for index, sweep in enumerate(sweeps):
            bag.odometry(index / 10, sweep.world_from_sensor @ shift)
            bag.cloud(index / 10, transform(turn, sweep.xyz), sweep.intensity)
    return path


def write_strip(path, sweeps, crs=None, metres=1.0):
    """Writes posed sweeps as one shuffled cloud in the world, and returns its trajectory's file."""
    xyz = np.concatenate([transform(s.world_from_sensor, s.xyz) for s in sweeps]) / metres
    intensity = np.concatenate([sweep.intensity for sweep in sweeps])
    order = np.random.default_rng(0).permutation(len(xyz))
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.full(3, 0.001), xyz[0].round()
    if crs:
        header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = xyz[order].T
    cloud.intensity = (65535 * (intensity[order] - intensity.min()) / np.ptp(intensity)).astype(
        "u2"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    cloud.write(path)
    rows = [(n / 10, *sweep.world_from_sensor[:3, 3] / metres) for n, sweep in enumerate(sweeps)]
    np.savetxt(trajectory := path.with_suffix(".txt"), rows, header="time x y z")
    return trajectory
