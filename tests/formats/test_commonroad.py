import numpy as np
import pytest

from drivecore.roadmap import Element, Light
from tests.formats import samples
from tests.formats.samples import read_one, refusal, shapes, write


@pytest.mark.parametrize("version", ["2018b", "2020a"])
def test_tracks_start_the_clock_and_parked_cars_stay(tmp_path, version):
    scene = read_one(samples.commonroad(tmp_path / "s.xml", version))
    tracks = scene.tracks
    assert (scene.scene_id, scene.place, scene.present_s) == ("s", "USA_Town", None)
    assert tracks.ids.tolist() == ["20", "21"]
    np.testing.assert_allclose(tracks.time_s, np.tile(np.arange(11) * 0.2, 2))
    assert tracks.xy[:, 0].tolist() == [*range(4, 15), *[0] * 11]
    assert tracks.size_m.tolist() == [[4.5, 2]] * 2
    np.testing.assert_allclose(tracks.heading_rad, 7.77 - 2 * np.pi, rtol=1e-6)


def test_map_leaves_out_pavements_and_puts_a_bare_stop_line_at_the_end(tmp_path):
    road_map = read_one(samples.commonroad(tmp_path / "s.xml")).road_map
    assert shapes(road_map, Element.LANE) == [[[0, 0], [20, 0]]]
    assert shapes(road_map, Element.CONNECTION) == [[[20, 0], [40, 0]], [[20, 0], [30, 10]]]
    assert shapes(road_map, Element.STOP_LINE) == [[[20, 2], [20, -2]]]
    assert len(shapes(road_map, Element.ROAD)) == len(shapes(road_map, Element.DASHED_LINE)) == 3


@pytest.mark.parametrize(
    ("direction", "ends"),
    [("all", [[40, 0], [30, 10]]), ("left", [[30, 10]]), ("straightRight", [[40, 0]])],
)
def test_a_light_cycles_from_its_offset_over_the_turns_that_it_governs(tmp_path, direction, ends):
    scene = read_one(samples.commonroad(tmp_path / "s.xml", direction=direction))
    cycle = [Light.PERMITTED] * 4 + [Light.YIELD] + [Light.PROHIBITED] * 3
    for step in range(4, 15):
        lights = scene.signals.at((step - 4) * 0.2 + 0.01)
        assert [scene.road_map.points(shape)[-1].tolist() for shape in lights] == ends
        assert set(lights.values()) == {cycle[(step - 10) % 8]}


def edited(folder, old, new):
    path = samples.commonroad(folder / "s.xml")
    assert old in path.read_text()
    return read_one(write(path, path.read_text().replace(old, new, 1)))


@pytest.mark.parametrize(
    "shape",
    [
        "<rectangle>{size}<originXShift>-1.5</originXShift></rectangle>",
        "<rectangle>{size}<center><x>1.5</x><y>0</y></center></rectangle>",
        "<truckShape><truckDims>{size}</truckDims><originXShift>-1.5</originXShift></truckShape>",
    ],
)
def test_a_state_at_the_rear_axle_gives_the_centre(tmp_path, shape):
    size = "<length>4.5</length><width>2</width>"
    tracks = edited(tmp_path, f"<rectangle>{size}</rectangle>", shape.format(size=size)).tracks
    np.testing.assert_allclose(tracks.xy[0], [4 + 1.5 * np.cos(7.77), 1.5 * np.sin(7.77)])
    assert tracks.size_m.tolist() == [[4.5, 2]] * 2


def test_an_interval_stands_for_its_middle(tmp_path):
    interval = "<intervalStart>13</intervalStart><intervalEnd>16</intervalEnd>"
    scene = edited(tmp_path, "<exact>14</exact>", interval)
    assert scene.duration_s == pytest.approx((14.5 - 4) * 0.2)


@pytest.mark.parametrize(
    ("extra", "lanes", "connections"),
    [
        ("<laneletType>intersection</laneletType>", 0, 3),
        ("<userBidirectional>vehicle</userBidirectional>", 2, 2),
        ("<userOneWay>car</userOneWay><userBidirectional>bicycle</userBidirectional>", 1, 2),
        ("<userOneWay>bus</userOneWay>", 0, 2),
        ("<laneletType>busLane</laneletType>", 0, 2),
    ],
)
def test_a_lanelets_type_and_users_count(tmp_path, extra, lanes, connections):
    road_map = edited(tmp_path, "<stopLine/>", extra).road_map
    assert shapes(road_map, Element.LANE) == [[[0, 0], [20, 0]], [[20, 0], [0, 0]]][:lanes]
    assert len(shapes(road_map, Element.CONNECTION)) == connections


def test_a_lanelet_without_bounds_is_left_out_with_a_line(tmp_path, caplog):
    scene = edited(tmp_path, "<trafficLight ", '<lanelet id="77"/><trafficLight ')
    assert len(shapes(scene.road_map, Element.ROAD)) == 3
    assert "lanelet 77 lacks a bound" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<commonRoad", '<!DOCTYPE a [<!ENTITY b "c">]><commonRoad', "entities"),
        ("commonRoad", "html", "root <html>"),
        ('timeStepSize="0.2"', 'timeStepSize="0"', "timeStepSize"),
        ('timeStepSize="0.2"', "", "timeStepSize"),
        ('id="21"', 'id="20"', "one id"),
        ("<exact>14<", "<exact>1e12<", "changes over"),
        ("<x>40<", "<x>nan<", "not finite"),
    ],
)
def test_bad_scenarios_get_their_cause(tmp_path, old, new, cause):
    path = samples.commonroad(tmp_path / "s.xml")
    assert cause in refusal(write(path, path.read_text().replace(old, new))).cause
