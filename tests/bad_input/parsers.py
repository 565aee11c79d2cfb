"""For each parser of ours: a sound file, and a read that checks what a caller relies on."""

import json

import numpy as np
import pyarrow as pa
from pyarrow import feather

from drivecore.formats.lidar.geojson import read_scored_boundaries, write_boundaries
from drivecore.formats.lidar.poses import read_poses
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks import native
from hrnet_maps.recordings import find_recordings
from rotr_tf.datasets import catalogue, splits, store
from rotr_tf.inputs.table import tabulate
from tests.formats import bend, samples
from tests.formats.samples import write
from tests.lidar import clouds
from tests.lidar.roads import pose, write_kitti_poses, write_tum_poses

POSES = np.array([pose(2.0 * step, 0.1 * step, yaw_deg=3 * step) for step in range(4)])
LINES = [np.array([[0, y_m], [20.5, y_m], [48, y_m + 1]]) for y_m in (1.75, -1.75)]


def tracks(path, **options):
    def read():
        for scene in samples.read(path, **options):
            found = scene.tracks
            assert found.time_s.min() >= 0
            assert all((np.diff(found.time_s[found.rows(n)]) > 0).all() for n in range(len(found)))
            assert np.abs(np.concatenate([found.xy, scene.road_map.xy])).max() <= 1e8
            assert np.isfinite([scene.now_s, *scene.signals.time_s]).all()
            tabulate([scene])
            catalogue.describe([catalogue.catalogue(scene, 0, "")])

    return find_sources(path)[0].files, read


def given_map(root, writer):
    corner = bend.CORNER if writer in bend.ON_THE_EARTH else 0
    path = bend.tracks(root / "tracks/a.csv", bend.drive(30) + corner)
    road_map = writer(root)
    return [road_map], tracks(path, map=road_map)[1]


def own_scenes(root):
    native.write_scenes(root / "a.scenes", samples.read(samples.commonroad(root / "town.xml")))
    return tracks(root / "a.scenes")


def manifest(root):
    prepared = store.prepare(samples.argoverse1(root / "1.csv"), root / "store").path

    def read():
        subset = splits.whole(store.open_store(prepared), "train")
        assert sum(len(subset.read(shard)) for shard in subset.shards) == len(subset.entries)

    return [prepared / store.MANIFEST], read


def sweep(root, name):
    def read():
        found = read_sweep(root / name)
        assert found.xyz.shape == (len(found.intensity), 3)
        assert (np.abs(found.xyz) < 1e8).all() and np.isfinite(found.intensity).all()

    return [write(root / name, clouds.FILES[name])], read


def poses(root, form):
    sweeps = [write(root / f"velodyne/{n}.bin", clouds.FILES["kitti.bin"]) for n in range(3)]
    if form == "kitti":
        camera_from_lidar = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
        write_kitti_poses(root / "poses.txt", camera_from_lidar @ POSES @ camera_from_lidar.T)
        other = write(root / "calib.txt", "Tr: " + " ".join(map(str, camera_from_lidar[:3].flat)))
    else:
        write_tum_poses(root / "poses.txt", np.arange(4) / 10, POSES)
        other = write(root / "times.txt", "0.0\n0.15\n0.3\n")

    def read():
        found = read_poses(sweeps)
        assert np.isfinite(found).all()
        np.testing.assert_allclose(np.linalg.det(found), 1, atol=0.1)

    return [root / "poses.txt", other], read


def labels(root):
    write(root / "a.bin", clouds.FILES["kitti.bin"])
    write_boundaries(root / "a.geojson", LINES)

    def read():
        assert np.isfinite(read_scored_boundaries(root / "a.geojson")[1]).all()
        labelled_sweeps(root)

    return [root / "a.geojson"], read


def sensor_log(root, time_ns=315973157959879000):
    """An Argoverse 2 log of one sweep on one lane."""
    lane = {}
    for side, line in zip(("left", "right"), LINES, strict=True):
        lane[f"{side}_lane_boundary"] = [{"x": x, "y": y, "z": 0} for x, y in line.tolist()]
        lane[f"{side}_lane_mark_type"] = "SOLID_WHITE"
    archive = write(root / "map/log_map_archive_a.json", json.dumps({"lane_segments": {1: lane}}))
    row = {"timestamp_ns": time_ns, "qw": 1.0}
    row |= dict.fromkeys(("qx", "qy", "qz", "tx_m", "ty_m", "tz_m"), 0.0)
    feather.write_feather(pa.Table.from_pylist([row]), root / "city_SE3_egovehicle.feather")
    write(root / f"sensors/lidar/{time_ns}.feather", clouds.FILES["argoverse.feather"])
    return [archive, root / "city_SE3_egovehicle.feather"], lambda: labelled_sweeps(root)


def labelled_sweeps(root):
    for recording in find_recordings(root):
        for line in recording.read()[1]:
            assert len(line) > 1 and (np.abs(line) <= (48, 24)).all()


PARSERS = {
    **{
        name: lambda root, writer=writer: tracks(writer(root))
        for name, writer in samples.WRITERS.items()
    },
    "scenes": own_scenes,
    "manifest": manifest,
    **{name: lambda root, name=name: sweep(root, name) for name in clouds.FILES},
    **{f"{form} poses": lambda root, form=form: poses(root, form) for form in ("kitti", "tum")},
    "labels": labels,
    "sensor log": sensor_log,
}
