"""The flags that describe LiDAR files, and what to do with their poses."""

from collections.abc import Callable

from absl import flags

from drivecore import configs
from drivecore.formats.lidar.options import AXES, POSE_DIRECTIONS, DriveOptions, SweepOptions
from drivecore.formats.tracks.csv_options import METRES_PER


def define(flag_values: flags.FlagValues) -> Callable[[], SweepOptions]:
    """Adds the flags for reading sweeps, and returns a function to call once they are parsed."""
    forward = flags.DEFINE_enum(
        "forward",
        None,
        list(AXES),
        "The files' axis that points ahead. Without it: y in .pcd.bin, else x.",
        flag_values,
    )
    up = flags.DEFINE_enum(
        "up",
        None,
        list(AXES),
        "The files' axis that points up. Without it: z, or -y with --forward=z, as in a camera.",
        flag_values,
    )
    unit = flags.DEFINE_enum(
        "length_unit", None, list(METRES_PER), "Of the points. Without it: m.", flag_values
    )
    intensity_field = flags.DEFINE_string(
        "intensity_field",
        None,
        "The field that holds intensity; in a .bin, its column, counted from 0.",
        flag_values,
    )
    bin_columns = flags.DEFINE_integer(
        "bin_columns",
        None,
        "Float32 values a point in a .bin. Without it: 5 in .pcd.bin, else 4.",
        lower_bound=4,
        flag_values=flag_values,
    )
    return lambda: SweepOptions(
        forward.value or "",
        intensity_field.value or "",
        bin_columns.value or 0,
        up.value or "",
        unit.value or "",
    )


def define_drive(flag_values: flags.FlagValues) -> Callable[[], DriveOptions]:
    """Adds the flags for poses, and returns a function to call once they are parsed."""
    poses = flags.DEFINE_string(
        "poses",
        None,
        "File of poses in KITTI's or TUM's form, or a survey strip's trajectory; implies --join. "
        "Without it, poses that are needed come from the bag, the Argoverse 2 log or a poses.txt "
        "beside the sweeps, and failing those are estimated.",
        flag_values,
    )
    accumulate = flags.DEFINE_integer(
        "accumulate",
        1,
        "Trace each sweep together with its neighbours, this many sweeps in all. Needs poses.",
        lower_bound=1,
        flag_values=flag_values,
    )
    join = flags.DEFINE_bool(
        "join", False, "Also map the drive: map.osm, map.geojson and map.png.", flag_values
    )
    crs = flags.DEFINE_string(
        "crs",
        None,
        "Coordinate system of the poses, such as EPSG:32632, or an Argoverse 2 city such as PIT. "
        "The map is then in WGS84. Implies --join. Without it: a survey strip's own.",
        flag_values,
    )
    direction = flags.DEFINE_enum(
        "pose_direction",
        None,
        list(POSE_DIRECTIONS),
        "Which way the poses transform. Without it: world_from_sensor, checked against the sweeps.",
        flag_values,
    )
    topic = flags.DEFINE_multi_string(
        "topic",
        [],
        "A bag's topic of point clouds, if it has several. Those named together are merged.",
        flag_values,
    )
    pose_topic = flags.DEFINE_string(
        "pose_topic", None, "A bag's topic of odometry or poses, or /tf.", flag_values
    )
    mount = flags.DEFINE_multi_string(
        "mount",
        [],
        "X,Y,Z,ROLL,PITCH,YAW of a bag's LiDAR on the vehicle, in metres and radians; once for "
        "each --topic. Without it: from /tf_static.",
        flag_values,
    )

    def options() -> DriveOptions:
        single = (poses, accumulate, join, crs, direction, pose_topic)
        given: dict[str, object] = {flag.name: flag.value for flag in single}
        given |= {flag.name: ",".join(flag.value) for flag in (topic, mount)}
        return configs.take(DriveOptions, given)

    return options
