"""One drive in each of its forms, from files to a map with the bundled model."""

import dataclasses
import json
from unittest import mock

import numpy as np
import pytest

import hrnet_maps
import rotr_tf
from drivecore.errors import InputError, UserError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.geojson import read_boundaries
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, DriveOptions
from drivecore.formats.lidar.surveys import Survey, are_strips
from drivecore.geometry import transform
from drivecore.prefetching import prefetched
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.mapping import views
from hrnet_maps.mapping.backdrop import Raster
from hrnet_maps.mapping.drives import find_drives
from hrnet_maps.mapping.mapper import Mapper
from hrnet_maps.tracing import Tracing
from tests.commands.manual import run_command
from tests.lidar.bags import write_bag, write_strip
from tests.lidar.roads import LINES_Y, pose, road_sweep, with_box, write_bin, write_kitti_poses
from tests.mapping.roads import errors_m

START = pose(456_000, 5_430_000, 300, yaw_deg=30)
CRS = "EPSG:32632"


@pytest.fixture(scope="module")
def sweeps():
    made = (road_sweep(bias=0.05, seed=step) for step in range(8))
    return [
        dataclasses.replace(sweep, world_from_sensor=START @ pose(1.7 * step))
        for step, sweep in enumerate(made)
    ]


def test_a_folder_a_bag_and_a_strip_give_one_map_that_rotr_reads(sweeps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, sweep in enumerate(sweeps):
        write_bin(tmp_path / f"folder/{index}.bin", sweep)
    write_kitti_poses(tmp_path / "folder/poses.txt", [one.world_from_sensor for one in sweeps])
    write_bag(tmp_path / "drive.bag", sweeps)
    trajectory = write_strip(tmp_path / "strip.laz", sweeps, CRS)
    flags = {"folder": "--join", "drive.bag": f"--crs={CRS}", "strip.laz": f"--poses={trajectory}"}
    truth = [transform(START, np.array([(-1, y, 0), (61, y, 0)])) for y in LINES_Y]
    for data, flag in flags.items():
        run_command("hrnet", "predict", f"--data={data}", f"--out=of-{data}", flag, "--pictures=0")
        out = tmp_path / f"of-{data}"
        collection = json.loads((out / "map.geojson").read_text())
        assert collection["drive"] == data
        assert len(list(out.iterdir())) == 3 + len(sweeps) * (data != "strip.laz")
        for last in sorted(out.glob("[0-9]*.geojson"))[-1:]:
            starts = [line[0] for line in read_boundaries(last)]
            np.testing.assert_allclose(starts, [(0, y) for y in LINES_Y], atol=0.04)
        for feature, true in zip(collection["features"], truth, strict=True):
            xyz = np.array(feature["geometry"]["coordinates"])
            xy = xyz if data == "folder" else Georeference(CRS).from_wgs84(xyz[:, :2])
            assert len(xy) > 45 and errors_m(xy[:30], [true]).max() < 0.04
            assert np.median(xyz[:, 2]) == pytest.approx(298.2, abs=0.03)

    xy = transform(START, np.outer(np.arange(20), (0.8, 0, 0)))
    rows = [f"1,{100 * n},car,{x},{y}" for n, (x, y, _) in enumerate(xy)]
    (tmp_path / "tracks.csv").write_text(
        "\n".join(["track_id,timestamp_ms,agent_type,x,y", *rows, ""])
    )
    for data in flags:
        (scene,) = rotr_tf.read_scenes("tracks.csv", map=f"of-{data}/map.osm")
        assert errors_m(scene.road_map.xy, truth).max() < 4


def test_a_strip_in_feet_is_read_in_metres_and_placed_by_its_own_system(sweeps, tmp_path):
    foot_m, start = 1200 / 3937, pose(300_000, 60_000, 20)  # On Long Island.
    moved = [
        dataclasses.replace(s, world_from_sensor=start @ pose(n)) for n, s in enumerate(sweeps[:2])
    ]
    trajectory = write_strip(tmp_path / "a.las", moved, "EPSG:2263", foot_m)
    survey = Survey([tmp_path / "a.las"], trajectory, DEFAULT_OPTIONS)
    np.testing.assert_allclose(survey.positions[0], start[:3, 3])
    in_metres = Georeference("EPSG:32118").to_wgs84(survey.positions[:, :2])
    np.testing.assert_allclose(
        Georeference(survey.crs).to_wgs84(survey.positions[:, :2]), in_metres, atol=1e-8
    )
    (tile,) = survey.tiles(start[None], 48, 24)
    assert np.median(tile.xyz[:, 2]) == pytest.approx(-1.8, abs=0.01) and tile.xyz[:, 0].max() > 45


def test_a_strip_needs_its_own_trajectory_and_all_its_points(sweeps, tmp_path):
    trajectory = write_strip(path := tmp_path / "a.las", sweeps[:2])
    with pytest.raises(InputError, match="has no poses; --poses"):
        hrnet_maps.predict(path, out=tmp_path / "out", join=True)
    (tmp_path / "local.txt").write_text("0 0 0\n9 0 0\n")
    with pytest.raises(InputError, match=r"no point along the trajectory .*local\.txt"):
        hrnet_maps.predict(path, poses=tmp_path / "local.txt")
    with pytest.raises(UserError, match="--topic can apply only to a bag"):
        hrnet_maps.predict(path, topic="/points")
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match=r"a\.las: is cut short"):
        hrnet_maps.predict(path, poses=trajectory)


def test_las_sweeps_round_their_sensor_are_no_strips(sweeps, tmp_path):
    near = dataclasses.replace(sweeps[0], world_from_sensor=pose())
    paths = [tmp_path / name for name in ("000003.las", "strip_1.las", "000004.las")]
    for path, sweep in zip(paths, (near, near, sweeps[0]), strict=True):
        write_strip(path, [sweep])
    assert [are_strips([path]) for path in paths] == [False, True, True]
    assert not are_strips(paths[:2])


def test_missing_poses_are_estimated_and_that_is_said(tmp_path, caplog):
    pytest.importorskip("uv")
    street, rng = road_sweep(), np.random.default_rng(0)
    street = dataclasses.replace(street, xyz=street.xyz[::30], intensity=street.intensity[::30])
    for x, y in rng.uniform(-30, 30, (8, 2)):
        street = with_box(street, (x, y, -1.8), (x + 5, y + 4, 3))
    truth = [pose(0.8 * step, yaw_deg=step) for step in range(4)]
    for step, where in enumerate(truth):
        seen = transform(np.linalg.inv(where), street.xyz)
        write_bin(tmp_path / f"{step}.bin", dataclasses.replace(street, xyz=seen))
    (drive,) = find_drives(tmp_path, drive=DriveOptions(join=True))
    assert "estimated by KISS-ICP" in caplog.text
    np.testing.assert_allclose(
        [one.sweep.world_from_sensor for one in drive.readings()], truth, atol=0.08
    )


def test_without_a_python_for_kiss_icp_the_error_says_what_to_do(sweeps, tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("hrnet_maps.mapping.odometry"), "_PYTHONS", "==3.99")
    for step in range(2):
        write_bin(tmp_path / f"{step}.bin", sweeps[step])
    with pytest.raises(UserError, match=r"(?s)uv tool install .* --poses.*3\.99"):
        hrnet_maps.predict(tmp_path, out=tmp_path / "out", join=True)


def test_views_hold_only_the_sweeps_round_the_open_stations():
    extent, ground = BirdseyeConfig(), np.float32([(5, 0, -1.8, 1)])
    stream, made = views.Stations(extent), []
    for step in range(300):
        made += stream.add(views.Patch(ground, ground[:0], pose(step), np.zeros(3)))
        assert len(stream._patches) <= 80
    made += stream.finish()
    assert [station.pose[0, 3] for station in made] == [*range(0, 300, 12), 299]
    assert len(made[10].ahead(extent).ground) == 48
    assert made[10].aside(extent, -1).world_from_view[:2] @ (9, 0, 0, 1) == pytest.approx(
        (144, -12)
    )

    backdrop = Raster(512, 0.1)
    for station in made:
        backdrop.add(station.ahead(extent))
    assert backdrop.extent()[:2] == pytest.approx((5, 304), abs=1)
    pixels = backdrop.sampled(np.array([-17, -6]), np.array([40, 8]), np.array([10, 2]))
    assert np.argwhere(pixels > 0).tolist() == [[1, column] for column in range(5, 10)]


@pytest.mark.parametrize(
    ("edges", "views_traced"),
    [([[(0, 4), (48, 4)]], 1), ([[(0, 4), (20, 4), (24, 20)], [(30, 4), (48, 4)]], 2), ([], 2)],
)
def test_a_side_is_traced_only_where_a_street_may_open(sweeps, edges, views_traced):
    lines, count = [np.array(edge, float) for edge in edges], len(edges)
    tracing = Tracing(
        lines,
        np.ones(count),
        np.zeros((count, 0, 0)),
        np.zeros((count, 2)),
        types=["road_edge"] * count,
    )
    tracer = mock.Mock(image=BirdseyeConfig(), **{"trace.return_value": tracing})
    Mapper(tracer).add_tile(sweeps[0])
    assert tracer.trace.call_count == views_traced


def test_what_passed_over_open_ground_does_not_stand_in_a_view():
    rng, extent = np.random.default_rng(0), BirdseyeConfig()
    ground = np.float32(rng.uniform((0, -4, -1.8, 0), (20, 4, -1.8, 1), (20_000, 4)))
    standing = np.float32([(10, 2, -1, 0), (10, 4.1, -1, 0)])
    view = views.View(pose(), [views.Patch(ground, standing, pose(), np.zeros(3))], extent)
    np.testing.assert_allclose(view.sweep.xyz[view.sweep.xyz[:, 2] > -1.5], [(10, 4.1, -1)])


def test_prefetching_keeps_order_and_errors():
    assert list(prefetched([None, 0, [], 3])) == [None, 0, [], 3]
    with pytest.raises(ZeroDivisionError):
        list(prefetched(1 / n for n in (2, 1, 0)))


@pytest.mark.long
@pytest.mark.parametrize("with_poses", [True, pytest.param(False, marks=pytest.mark.long)])
def test_kitti_04_has_five_lines(drive_data, tmp_path, with_poses):
    data = drive_data / "sweeps/kitti/sequences/04/velodyne"
    if not with_poses:
        (data := tmp_path / "alone/velodyne").mkdir(parents=True)
        for path in drive_data.glob("sweeps/kitti/sequences/04/velodyne/*.bin"):
            (data / path.name).symlink_to(path)
    hrnet_maps.predict(data, out=tmp_path / "out", join=True, pictures=0)
    lines = read_boundaries(tmp_path / "out/map.geojson", "world")
    np.testing.assert_allclose(
        [np.interp(15, *line.T) for line in lines], [11, 7.9, 4.8, 1.5, -1.6], atol=0.25
    )
