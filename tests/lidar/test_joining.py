import dataclasses
import json

import numpy as np
import pytest
import shapely

from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.geojson import read_boundaries
from drivecore.geometry import arc_length
from drivecore.sweep import Sweep
from hrnet_maps.datasets.labels import in_view
from hrnet_maps.mapping.joining import MapJoiner
from tests.lidar.roads import pose, road_sweep

BLANK = Sweep("blank", np.empty((0, 3)), np.empty(0))


def straight(y, start=0.0, stop=150.0):
    return np.linspace((start, y), (stop, y), 100)


def circle(radius_m):
    angle = np.linspace(0, 2 * np.pi, 400)
    return radius_m * np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def drive(lines, poses, joiner=None, noise=1.0):
    """Each sweep sees the lines with an error that reaches about 30 cm at 48 m."""
    joiner, random = joiner or MapJoiner(), np.random.default_rng(0)
    for where in poses:
        seen = in_view([(line - where[:2, 3]) @ where[:2, :2] for line in lines], 48, 24, 3)
        for line in seen:
            line[:, 1] += noise * random.normal(0, (0.03, 0.3)) @ (line[:, 0] / 48) ** [[0], [2]]
        joiner.add(dataclasses.replace(BLANK, world_from_sensor=where), seen, [0.8] * len(seen))
    return joiner


def errors(found, lines):
    return shapely.distance(shapely.points(found), shapely.MultiLineString(list(lines)))


def test_many_noisy_sightings_become_one_exact_line_each():
    lines = [straight(y) for y in (5.25, 1.75, -1.75)]
    result = drive(lines, [pose(x) for x in range(0, 140, 2)]).result()
    assert len(result.boundaries) == 3
    np.testing.assert_allclose(result.confidences, 0.8)
    for boundary in result.boundaries:
        assert arc_length(boundary)[-1] == pytest.approx(150, abs=1.5)
        assert errors(boundary, lines).max() < 0.06


def test_driving_back_adds_no_lines_and_a_bridge_unites_two_parts():
    lines, joiner = [straight(1.75)], MapJoiner()
    assert len(drive(lines, [pose(0), pose(70)], joiner).result().boundaries) == 2
    drive(lines, [pose(x, 3.5, yaw_deg=180) for x in range(150, 20, -10)], joiner)
    (boundary,) = joiner.result().boundaries
    assert arc_length(boundary)[-1] == pytest.approx(150, abs=1.5)


def test_two_laps_of_a_circuit_give_one_lap_of_line():
    turns = np.arange(0, 720, 4)
    poses = [pose(yaw_deg=turn) @ pose(60, yaw_deg=90) for turn in turns]
    (boundary,) = drive([circle(58)], poses).result().boundaries
    assert arc_length(boundary)[-1] == pytest.approx(2 * np.pi * 58, abs=4)
    assert errors(boundary, [circle(58)]).max() < 0.1


def test_a_fork_keeps_both_branches():
    branch = np.linspace((60, -1.75), (150, -12), 100)
    lines = [straight(-1.75), branch]
    result = drive(lines, [pose(x) for x in range(0, 140, 2)]).result()
    assert len(result.boundaries) == 2
    assert max(errors(boundary, lines).max() for boundary in result.boundaries) < 0.35
    assert max(errors(line, result.boundaries).max() for line in lines) < 0.6


def test_a_line_that_one_sweep_in_ten_drew_is_dropped():
    joiner = drive([straight(1.75)], [pose(x) for x in range(9)])
    drive([straight(1.75), straight(-4)], [pose(9)], joiner)
    assert len(joiner.result().boundaries) == 1


def test_no_lines_and_a_line_of_no_length_give_an_empty_map(tmp_path):
    joiner = MapJoiner()
    joiner.add(dataclasses.replace(BLANK, world_from_sensor=pose()), [np.ones((2, 2))], [1.0])
    joiner.result().write(tmp_path / "map.geojson")
    assert read_boundaries(tmp_path / "map.geojson", "world") == []


def test_lines_are_put_on_the_ground_before_a_rolled_sensors_pose_applies():
    where, level = pose(z=1.8, roll_deg=5), road_sweep()
    sweep = Sweep("rolled", level.xyz @ where[:3, :3], level.intensity, world_from_sensor=where)
    line = np.array([[0, 1.75, -1.8], [40, 1.75, -1.8]]) @ where[:3, :3]
    joiner = MapJoiner()
    joiner.add(sweep, [line[:, :2]], [1.0])
    np.testing.assert_allclose(joiner.result().boundaries[0][:, 1], 1.75, atol=0.01)


def test_a_map_in_wgs84_lands_where_the_poses_are(tmp_path):
    northwards = pose(500_000, 0, yaw_deg=90)
    line = np.array([[500_000.0, 0], [500_000, 40]])
    joiner = drive([line], [northwards], noise=0)
    joiner.result().write(tmp_path / "map.geojson", Georeference("EPSG:32632"))
    (feature,) = json.loads((tmp_path / "map.geojson").read_text())["features"]
    expected = [[9, 0], [9, 40 / 0.9996 / 110_574.3]]  # Metres a degree at the equator.
    np.testing.assert_allclose(feature["geometry"]["coordinates"], expected, atol=1e-8)
