import shutil

import numpy as np
import pytest

from drivecore.formats.sources import find_sources
from drivecore.roadmap import Element, Light
from drivecore.scene import AgentClass
from tests.formats import samples
from tests.formats.samples import EASTWARDS, osm, read, read_one, refusal, shapes, table, write

WALKERS_HEADER = "track_id,frame_id,timestamp_ms,agent_type,x,y,vx,vy"


def test_a_recording_finds_its_map_from_its_own_folder(tmp_path, monkeypatch):
    path = samples.interaction(tmp_path)
    monkeypatch.chdir(path.parent)
    scene = read_one(path.name)
    assert (scene.scene_id, scene.place) == ("Site/vehicle_tracks_000", "Site")
    assert scene.present_s is None
    assert scene.tracks.size_m.tolist() == [[4.5, 1.75]]
    np.testing.assert_allclose(scene.tracks.heading_rad, 0.5)
    np.testing.assert_allclose(shapes(scene.road_map, Element.LANE), [[[0, 0], [20, 0]]], atol=0.01)


def test_pedestrians_join_their_recording_on_one_clock(tmp_path):
    path = samples.interaction(tmp_path)
    rows = [(k, n, 100 * n, "pedestrian/bicycle", 5, n, 0, 0) for k in ("P4", 1) for n in (1, 2)]
    walkers = write(path.with_name("pedestrian_tracks_000.csv"), table(WALKERS_HEADER, rows))
    (source,) = find_sources(tmp_path)
    assert source.files == (path, tmp_path / "maps/Site.osm", walkers)
    (scene,) = source.read()
    assert scene.tracks.ids.tolist() == ["1", "P1", "P4"]
    assert scene.tracks.classes.tolist() == [AgentClass.VEHICLE, *[AgentClass.PEDESTRIAN] * 2]
    assert scene.tracks.start_s.tolist() == [0.2, 0, 0]

    write(walkers, WALKERS_HEADER)
    assert len(read_one(tmp_path).tracks) == 1


def test_a_site_shares_its_map_until_the_file_changes(tmp_path):
    path = samples.interaction(tmp_path)
    shutil.copy(path, path.with_name("vehicle_tracks_001.csv"))
    first, second = read(tmp_path)
    assert first.road_map is second.road_map
    write(tmp_path / "maps/Site.osm", osm([EASTWARDS, ([(0, 9), (9, 9)], [(0, 6), (9, 6)], {})]))
    assert len(shapes(read_one(path).road_map, Element.LANE)) == 2


def test_a_map_far_from_its_tracks_is_refused(tmp_path):
    path = samples.interaction(tmp_path)
    write(tmp_path / "maps/Site.osm", osm([([(0, 902), (9, 902)], [(0, 900), (9, 900)], {})]))
    assert "900 m from the tracks" in refusal(path).cause


def test_challenge_cases_are_scenes_with_targets_and_a_present(tmp_path):
    write(tmp_path / "maps/DR_Site.osm", osm([EASTWARDS]))
    header = "case_id,track_id,frame_id,timestamp_ms,agent_type,x,y,psi_rad"
    agents = [(1, "car", 40, 0.5), (2, "car", 39, 0.5), (3, "pedestrian/bicycle", 40, "")]
    rows = [
        (case, track, n, 100 * n, kind, n / 4, case, heading)
        for case in (10.0, 2.0)
        for track, kind, frames, heading in agents
        for n in range(1, frames + 1)
    ]
    write(tmp_path / "train/DR_Site_train.csv", table(header, rows))
    observed = [(*row, float(row[1] == 2)) for row in rows if row[2] <= 10 and row[0] == 2]
    write(
        tmp_path / "test_single-agent/DR_Site_obs.csv",
        table(f"{header},track_to_predict", observed),
    )

    assert [source.split for source in find_sources(tmp_path)] == ["test", "train"]
    scenes = read(tmp_path)
    assert {s.scene_id: s.tracks.ids[s.tracks.marked].tolist() for s in scenes} == {
        "DR_Site/DR_Site_obs/2": ["2"],
        "DR_Site/DR_Site_train/2": ["1"],
        "DR_Site/DR_Site_train/10": ["1"],
    }
    assert [set(scene.tracks.xy[:, 1]) for scene in scenes] == [{2}, {2}, {10}]
    assert {(scene.present_s, len(scene.road_map)) for scene in scenes} == {(0.9, 3)}


@pytest.fixture
def taf_bw(tmp_path):
    samples.taf_bw(tmp_path)
    return tmp_path


def test_taf_bw_has_its_own_projection_and_no_headings(taf_bw):
    scene = read_one(taf_bw)
    np.testing.assert_allclose(shapes(scene.road_map, Element.LANE), [[[0, 0], [20, 0]]], atol=0.01)
    assert np.isnan(scene.tracks.heading_rad).all()
    assert len(find_sources(taf_bw)[0].files) == 5


def test_taf_bw_lights_follow_their_lane_on_the_scenes_clock(taf_bw):
    scene = read_one(taf_bw)
    (lane,) = np.flatnonzero(scene.road_map.kinds == Element.LANE)
    assert scene.signals.at(0.19) == {lane: Light.PROHIBITED}
    assert scene.signals.at(0.2) == {lane: Light.PERMITTED}
