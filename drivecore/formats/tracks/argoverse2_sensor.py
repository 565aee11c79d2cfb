"""The tracks of an Argoverse 2 sensor log: cuboids around the car, and the car's own poses."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, reading
from drivecore.formats.lidar import argoverse2_logs, feather
from drivecore.formats.lidar.trajectory import read_trajectory
from drivecore.formats.tracks import rows
from drivecore.formats.tracks.table import Labels, floats_of
from drivecore.roadmap import RoadMap
from drivecore.scene import AgentClass, Scene, Tracks

_CATEGORIES = {
    AgentClass.VEHICLE: "REGULAR_VEHICLE LARGE_VEHICLE BUS SCHOOL_BUS ARTICULATED_BUS BOX_TRUCK "
    "TRUCK TRUCK_CAB VEHICULAR_TRAILER RAILED_VEHICLE",
    # A rider has a cuboid of their own, so a bicycle or a motorcycle is only a thing.
    AgentClass.CYCLIST: "BICYCLIST MOTORCYCLIST WHEELED_RIDER",
    AgentClass.PEDESTRIAN: "PEDESTRIAN OFFICIAL_SIGNALER",
}
_CLASS_OF = {name.lower(): kind for kind, names in _CATEGORIES.items() for name in names.split()}
_EGO = "AV"


def read_scene(path: Path) -> Scene:
    """Reads a log's `annotations.feather` into its city's frame. The car is the track `AV`."""
    from drivecore.formats.maps import argoverse2_map  # It needs shapely.

    table, log = feather.read_table(path), path.absolute().parent
    if not len(table):
        raise ValueError("has no rows")

    def numbers(*names: str) -> FloatArray:
        return np.stack([floats_of(table[name].cast("double", safe=False)) for name in names], -1)

    times_s, frame = np.unique(numbers("timestamp_ns")[:, 0] / 1e9, return_inverse=True)
    city_from_car = _poses(log / argoverse2_logs.POSES, times_s)
    turn, shift = city_from_car[frame, :2, :3], city_from_car[frame, :2, 3]
    xy = np.einsum("rij,rj->ri", turn, numbers("tx_m", "ty_m", "tz_m")) + shift
    forward = Rotation.from_quat(numbers("qx", "qy", "qz", "qw")).apply((1, 0, 0))
    forward = np.concatenate([np.einsum("rij,rj->ri", turn, forward), city_from_car[:, :2, 0]])
    ids, categories = (Labels.from_arrow(table[name]) for name in ("track_uuid", "category"))
    ego = np.ones(len(times_s), int)
    tracks = Tracks.from_rows(
        np.append(ids.names, _EGO),
        np.append(ids.index, ego * len(ids.names)),
        np.round(np.append(times_s[frame], times_s) - times_s[0], 6),
        np.concatenate([xy, city_from_car[:, :2, 3]]),
        classes=np.append(
            categories.translate(_CLASS_OF, AgentClass.OTHER), ego * AgentClass.VEHICLE
        ),
        heading_rad=np.arctan2(forward[:, 1], forward[:, 0]),
        size_m=rows.sizes_of(*np.pad(numbers("length_m", "width_m"), ((0, len(ego)), (0, 0))).T),
    )
    if (city_map := argoverse2_logs.map_of(log)) is None:
        return Scene(log.name, tracks, RoadMap.from_shapes())
    city = argoverse2_logs.city_of(city_map)
    return Scene(log.name, tracks, argoverse2_map.read_map(city_map), place=city)


def _poses(path: Path, times_s: FloatArray) -> FloatArray:
    with reading(path, MAX_DOCUMENT_BYTES):
        poses = list(map(read_trajectory(path).at, times_s))
    for time_s, pose in zip(times_s, poses, strict=True):
        if pose is None:
            raise InputError(path, f"has no pose for the cuboids at {time_s:.3f} s")
    return np.array(poses)
