import numpy as np

from drivecore.roadmap import Element, Light
from drivecore.scene import Scene, Tracks
from rotr_tf.simulation.maps import MapStyle
from rotr_tf.simulation.rules import Aspect
from rotr_tf.simulation.scenes import place_in_world
from rotr_tf.simulation.survey import Strip, Survey

APPROACH = Strip(np.array([-100, 0j]), 4.0, Element.YELLOW_LINE, Element.ROAD_EDGE, True)
TURN = Strip(np.array([0, 7 + 3j, 10 + 10j]), 4.0, movement=0)
ASPECTS = np.array([[Aspect.GREEN, Aspect.RED, Aspect.GREEN, Aspect.AMBER]])
TIME_S = np.array([-5.0, 0.0, 8.0, 20.0])


def draw(at=0j, **style):
    return MapStyle(**style).draw(Survey([APPROACH], [TURN]), ASPECTS, TIME_S, np.array([at]))


def only(road_map, kind):
    (shape,) = np.flatnonzero(road_map.kinds == kind)
    return road_map.points(shape)


def test_lines_lie_on_their_own_side_of_the_lane():
    road_map, _ = draw()
    np.testing.assert_allclose(only(road_map, Element.YELLOW_LINE)[:, 1], 2)
    np.testing.assert_allclose(only(road_map, Element.ROAD_EDGE)[:, 1], -2)
    np.testing.assert_allclose(only(road_map, Element.STOP_LINE), [[0, 2], [0, -2]], atol=1e-9)


def test_lights_govern_their_connection():
    road_map, signals = draw()
    ((shape, state),) = signals.at(9.0).items()
    np.testing.assert_array_equal(road_map.points(shape) @ [1, 1j], TURN.xy)
    assert state is Light.PERMITTED
    assert list(signals.states) == [Light.PROHIBITED, Light.PERMITTED, Light.YIELD]


def test_styles_leave_things_out():
    road_map, signals = draw(lines=False, edges=False, stop_lines=False, lights=False)
    assert set(road_map.kinds) == {Element.ROAD, Element.LANE, Element.CONNECTION}
    assert not len(signals.shapes)
    assert not len(draw(present=False)[0])


def test_cropping_cuts_lanes_and_drops_what_lies_beyond():
    road_map, signals = draw(at=-60 + 0j, reach_m=20)
    np.testing.assert_allclose(only(road_map, Element.LANE)[:, 0], [-80, -40], atol=2)
    assert not {Element.CONNECTION, Element.STOP_LINE} & set(road_map.kinds)
    assert not len(signals.shapes)


def test_an_offset_moves_the_whole_map():
    np.testing.assert_allclose(draw(offset_m=0.5 - 1j)[0].xy, draw()[0].xy + np.array([0.5, -1]))


def test_tracks_headings_and_map_are_mirrored_and_turned_together():
    tracks = Tracks.from_rows(["a"], [0], [0.0], [[7.0, 3.0]], heading_rad=0.5)
    placed = place_in_world(Scene("s", tracks, draw()[0]), np.pi / 2, mirrored=True)
    np.testing.assert_array_equal(placed.tracks.xy, [[3, 7]])
    np.testing.assert_array_equal(only(placed.road_map, Element.CONNECTION)[1], [3, 7])
    np.testing.assert_allclose(placed.tracks.heading_rad, np.pi / 2 - 0.5, atol=0.01)
