"""The tables that datasets publish need no flags, and obey those that are given."""

import numpy as np
import pytest

from drivecore.formats.tracks import geographic
from drivecore.roadmap import Element
from drivecore.scene import AgentClass
from tests.formats import samples
from tests.formats.samples import read, read_one, refusal, shapes, table, write

VEHICLE, CYCLIST, PEDESTRIAN, OTHER = AgentClass


def first_rows(tracks):
    return tracks.xy[tracks.offsets[:-1]]


def test_highd_gives_centres_its_own_frame_rate_and_its_lanes(tmp_path):
    samples.highd(tmp_path)
    scene = read_one(tmp_path)
    np.testing.assert_allclose(first_rows(scene.tracks), [[102.3, 22.9], [308, 10.25]], atol=1e-6)
    np.testing.assert_allclose(scene.tracks.size_m, [[4.6, 2], [16, 2.5]])
    assert scene.duration_s == 8 / 20
    lanes = shapes(scene.road_map, Element.LANE)
    assert {(start[1], end[0] > start[0]) for start, end in lanes} == {
        *[(10.5, False), (14.5, False), (23, True), (27, True)]
    }


def test_boxes_of_another_tracker_are_not_taken_for_highd(tmp_path):
    rows = [(n, 1, n, 0, 4, 2) for n in range(9)]
    path = write(tmp_path / "boxes.csv", table("frame,id,x,y,width,height", rows))
    assert "--frame_rate_hz" in refusal(path).cause
    assert read_one(path, frame_rate_hz=10).tracks.xy[0].tolist() == [0, 0]


def test_ind_has_classes_beside_it_headings_in_degrees_and_a_place_on_earth(tmp_path):
    scene = read_one(path := samples.ind(tmp_path))
    assert (scene.scene_id, scene.tracks.classes.tolist()) == ("07_tracks", [VEHICLE, PEDESTRIAN])
    np.testing.assert_allclose(scene.tracks.heading_rad[[0, -1]], [np.pi / 2, -np.pi / 2])
    np.testing.assert_allclose(scene.tracks.size_m, [[4.5, 1.8], [np.nan, np.nan]])
    origin = geographic.to_lon_lat(np.array([293_500.0, 5_629_700]), "EPSG:32632")
    np.testing.assert_allclose(geographic.to_lon_lat(np.zeros(2), scene.crs), origin, atol=1e-8)

    (tmp_path / "07_tracksMeta.csv").unlink()
    assert "tracksMeta" in refusal(path).cause


def test_ngsim_is_in_feet_and_its_ids_recur(tmp_path):
    scenes = read(samples.ngsim(tmp_path / "all.csv", ("us-101", "i-80")))
    assert [(s.scene_id, s.place) for s in scenes] == [
        ("all/i-80", "i-80"),
        ("all/us-101", "us-101"),
    ]
    tracks = scenes[0].tracks
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == (["1", "1"], [CYCLIST, VEHICLE])
    np.testing.assert_allclose(tracks.xy[1], [3.048, 1.524])

    rows = samples.ngsim(tmp_path / "one.csv").read_text().splitlines()[1:]
    spaced = "\n".join(row.replace(",us-101", ",0,0,0,0").replace(",", "   ") for row in rows)
    published = read_one(write(tmp_path / "trajectories-0750am-0805am.txt", spaced))
    np.testing.assert_array_equal(published.tracks.xy, tracks.xy)


def test_dlr_takes_the_class_with_the_largest_sum_so_far(tmp_path):
    scene = read_one(samples.dlr(tmp_path / "t.csv"))
    assert scene.tracks.row_classes.tolist() == [PEDESTRIAN] * 3 + [CYCLIST] * 6
    assert (scene.duration_s, scene.crs) == (0.4, "EPSG:32632")
    np.testing.assert_allclose(np.abs(scene.tracks.heading_rad), np.pi, rtol=1e-6)


@pytest.mark.parametrize("frame_step", [6, 10])
def test_eth_and_ucy_observe_every_0_4_s(tmp_path, frame_step):
    samples.eth(tmp_path / "obsmat.txt", frame_step)
    tracks = read_one(tmp_path).tracks
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == (["1"], [PEDESTRIAN])
    np.testing.assert_allclose(tracks.time_s, 0.4 * np.arange(9))
    assert tracks.xy[2].tolist() == [1, 3.5]


def test_sind_is_one_scene_with_the_map_one_folder_up(tmp_path):
    samples.sind(tmp_path / "Town/rec_1")
    write(tmp_path / "Town/Town_centre.osm", samples.osm([samples.EASTWARDS]))
    scene = read_one(tmp_path)
    assert (scene.tracks.ids.tolist(), scene.place) == (["1", "P1"], "Town")
    assert scene.tracks.classes.tolist() == [VEHICLE, PEDESTRIAN]
    assert scene.tracks.start_s.tolist() == [0.2, 0]
    assert len(shapes(scene.road_map, Element.LANE)) == 1


@pytest.mark.parametrize("form", ["fcd_xml", "fcd_csv"])
def test_sumo_gives_centres_and_pedestrians_but_no_passengers(tmp_path, form):
    samples.WRITERS[form](tmp_path)
    tracks = read_one(tmp_path).tracks
    assert tracks.ids.tolist() == ["0", "P0", "b"]
    assert tracks.classes.tolist() == [VEHICLE, PEDESTRIAN, CYCLIST]
    np.testing.assert_allclose(
        first_rows(tracks), [[-2.5, 1.6], [40, -0.11], [-0.8, -3]], atol=0.01
    )


def test_sumo_persons_in_columns_of_their_own_are_read(tmp_path):
    header = "timestep_time,vehicle_id,vehicle_x,vehicle_y,person_id,person_x,person_y"
    rows = [r for n in range(5) for r in [(n, "v", n, 2, "", "", ""), (n, "", "", "", "w", 9, n)]]
    tracks = read_one(write(tmp_path / "fcd.csv", table(header, rows))).tracks
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == (["v", "w"], [VEHICLE, PEDESTRIAN])


def test_a_flag_overrides_a_layout(tmp_path):
    assert read_one(samples.highd(tmp_path), frame_rate_hz=10).duration_s == 0.8
    assert read_one(samples.ngsim(tmp_path / "n.csv"), length_unit="m").tracks.xy[0, 0] == 10
    fcd = read_one(samples.fcd_xml(tmp_path / "f.xml"), classes="DEFAULT_VEHTYPE=other")
    assert fcd.tracks.classes[0] == OTHER
    assert (
        read_one(samples.argoverse1(tmp_path / "1.csv"), length_unit="ft").tracks.xy[1, 0] == 0.3048
    )


@pytest.mark.parametrize("kind", ["argoverse2", "commonroad", "waymo"])
def test_a_flag_that_cannot_apply_is_refused(tmp_path, kind):
    assert (
        "--time_unit cannot apply" in refusal(samples.WRITERS[kind](tmp_path), time_unit="s").cause
    )
