import numpy as np
import pytest

from drivecore.roadmap import Element
from drivecore.scene import AgentClass
from tests.formats import samples
from tests.formats.samples import read_one, refusal, shapes


def test_argoverse1_present_is_the_real_time_of_the_twentieth_frame(tmp_path):
    scene = read_one(samples.argoverse1(tmp_path / "12.csv"))
    assert (scene.scene_id, scene.place) == ("12", "MIA")
    assert scene.present_s == pytest.approx(1.95, abs=1e-6)
    assert scene.tracks.marked.tolist() == [False, True, False]
    assert (scene.tracks.classes == AgentClass.VEHICLE).all()


def test_argoverse1_needs_its_history_but_no_future(tmp_path):
    scene = read_one(samples.argoverse1(tmp_path / "1.csv", frames=20))
    assert scene.present_s == scene.duration_s
    early = read_one(samples.argoverse1(tmp_path / "2.csv", frames=12))
    assert (early.ends_early, early.present_s) == (True, pytest.approx(1.95))
    path = samples.argoverse1(tmp_path / "3.csv")
    assert not read_one(samples.write(path, path.read_bytes()[:-1])).ends_early
    assert "cut short" in refusal(samples.write(path, path.read_bytes()[:-1])).cause


def test_argoverse2_tracks(tmp_path):
    scene = read_one(samples.argoverse2(tmp_path))
    tracks = scene.tracks
    assert (scene.scene_id, scene.place, scene.present_s) == ("id-abc", "austin", 4.9)
    assert tracks.ids.tolist() == ["1", "2", "3", "AV"]
    assert [AgentClass(c).name for c in tracks.classes] == [
        "VEHICLE",
        "CYCLIST",
        "OTHER",
        "VEHICLE",
    ]
    assert tracks.marked.tolist() == [True, True, False, False]
    assert np.diff(tracks.offsets).tolist() == [50, 49, 50, 50]
    np.testing.assert_allclose(tracks.heading_rad, 0.25)


def test_argoverse2_map_has_car_lanes_and_each_painted_line_once(tmp_path):
    road_map = read_one(samples.argoverse2(tmp_path)).road_map
    assert shapes(road_map, Element.LANE) == [[[0, 0.5], [20, 0.5]]]
    assert shapes(road_map, Element.CONNECTION) == [[[0, 4], [20, 4]]]
    assert shapes(road_map, Element.DASHED_LINE) == [[[0, 2], [20, 2]]]
    assert shapes(road_map, Element.YELLOW_LINE) == [[[0, 6], [20, 6]]]
    assert shapes(road_map, Element.SOLID_LINE) == [[[0, -6], [20, -6]]]
    assert shapes(road_map, Element.CROSSWALK) == [[[0, 8], [20, 8], [20, 10], [0, 10]]]
    assert shapes(road_map, Element.ROAD) == [[[0, -2], [20, -2], [20, 6], [0, 6]]]


def test_argoverse2_blames_a_bad_map_and_does_without_a_missing_one(tmp_path):
    path = samples.argoverse2(tmp_path)
    archive = samples.write(tmp_path / "log_map_archive_abc.json", '{"lane_segm')
    assert refusal(path).path == str(archive)
    archive.unlink()
    assert len(read_one(path).road_map) == 0


def test_a_sensor_logs_cuboids_become_tracks_in_the_city(tmp_path):
    path = samples.sensor_log(tmp_path)
    scene = read_one(tmp_path)
    tracks = scene.tracks
    assert (scene.scene_id, tracks.ids.tolist()) == ("log", ["AV", "a", "b"])
    assert [AgentClass(c).name for c in tracks.classes] == ["VEHICLE", "VEHICLE", "CYCLIST"]
    assert scene.duration_s == pytest.approx(1.9)
    ends = tracks.offsets[1:] - 1
    np.testing.assert_allclose(tracks.xy[ends], [(100, 9.5), (96, 30), (96, 18.5)], atol=1e-6)
    np.testing.assert_allclose(np.abs(tracks.heading_rad[ends]), np.pi * np.array([0.5, 1, 0.5]))
    np.testing.assert_array_equal(tracks.size_m[1], (7, 2.5))
    (poses := path.with_name("city_SE3_egovehicle.feather")).unlink()
    assert refusal(path).path == str(poses)
