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
