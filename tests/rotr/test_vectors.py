"""The vectors that `compact` reads, and the variation of scenes for training."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.roadmap import Element, RoadMap
from drivecore.scene import AgentClass, Scene
from rotr_tf.config import PRESETS, DataConfig
from rotr_tf.datasets.variation import vary
from rotr_tf.inputs import examples, layout
from rotr_tf.inputs.table import JOINT_M, tabulate
from tests.made_up import draw, moved, straight, street, tracks_of, until

INPUTS = PRESETS["compact"].model.inputs
CROSSWALK = np.array([[12.0, -3], [16, -3], [16, 7], [12, 7]])


def approach(**others):
    """A car that is 10 m before the street's fork at 3 s, at 5 m/s."""
    scene = street()
    shapes = [(kind, scene.road_map.points(n)) for n, kind in enumerate(scene.road_map.kinds)]
    road_map = RoadMap.from_shapes([*shapes, (Element.CROSSWALK, CROSSWALK)])
    tracks = tracks_of({"a": straight([-5, 0.2], [5, 0]), **others})
    return dataclasses.replace(scene, tracks=tracks, road_map=road_map)


def in_use(rows):
    return rows[rows[:, layout.IN_USE] > 0]


def points_of(route):
    return route[layout.FIRST_POINT :].reshape(-1, layout.POINT_COLUMNS)


def assert_same_inputs(one, other, atol=1e-4):
    for name, array in one.pick().items():
        np.testing.assert_allclose(array, getattr(other, name), rtol=0, atol=atol, err_msg=name)


def test_routes_take_both_ways_at_a_fork_and_then_the_next_lane():
    ahead, turning, beside = in_use(draw(approach(), INPUTS).routes[0])
    np.testing.assert_allclose(points_of(ahead)[[0, -1], :2], [[0, -0.2], [75, -0.2]], atol=1e-4)
    np.testing.assert_allclose(points_of(beside)[-1], [75, 3.3, 1, 0, 1], atol=1e-4)
    np.testing.assert_array_equal(points_of(turning)[:4], points_of(ahead)[:4])
    assert points_of(turning)[:, layout.POINT_Y].min() < -30
    assert not points_of(turning)[-1].any()  # The map ends first.
    assert [ahead[layout.JUNCTION_AT], turning[layout.JUNCTION_AT]] == pytest.approx([10, 10])
    assert not beside[layout.HAS_JUNCTION]


def test_a_light_belongs_to_its_own_branch_and_is_fresh_only_after_a_seen_change():
    light = slice(layout.LIGHT_FRESHNESS, layout.ROUTE_LIGHT + 3)
    red, green = draw(approach(), INPUTS, [0, 0], [3.0, 4.6]).routes
    assert red[:2, light].tolist() == [[0, 0, 0, 0], [0, 0, 0, 1]]
    assert green[1, light] == pytest.approx([np.exp(-0.1), 1, 0, 0])


def test_each_route_has_its_own_leader():
    others = {"far": straight([38, 0], [4, 0]), "turned": straight([26.4, -10], [0, 0])}
    drawn = draw(approach(**others), INPUTS)
    leaders = drawn.routes[0, :3, layout.HAS_LEADER : layout.LEADER_CLOSING + 1]
    np.testing.assert_allclose(leaders, [[1, 40, 4, 1], [1, 23.7, 0, 5], [0, 0, 0, 0]], atol=0.1)
    far = drawn.neighbours[0, 2]
    np.testing.assert_allclose(far[layout.RECENT_TRAIL :][:4], [4, 0, 4, 0], atol=0.05)
    drawn.hide_map()
    unmapped = dataclasses.replace(approach(**others), road_map=RoadMap.from_shapes())
    assert_same_inputs(drawn, draw(unmapped, INPUTS))


def test_a_crosswalk_is_its_nearest_point_and_centre_wherever_its_outline_starts():
    for outline in (CROSSWALK, np.roll(CROSSWALK, 1, axis=0)[::-1], CROSSWALK[[0, 1, 2, 3, 0]]):
        road_map = RoadMap.from_shapes([(Element.CROSSWALK, outline)])
        scene = Scene("s", tracks_of({"a": straight([2, 0], [1, 0])}), road_map)
        (piece,) = in_use(draw(scene, INPUTS).pieces[0])
        expected = [7, 0, 0, -3, 2, 2, 4, 7]
        np.testing.assert_allclose(piece[layout.PIECE_XY :][:8], expected, atol=1e-4)


@given(st.integers(0, 1000), st.floats(-5e6, 5e6))
def test_successors_are_the_lanes_that_start_at_a_lanes_end(seed, shift):
    ends = np.random.default_rng(seed).uniform(0, 6, (30, 2, 2)) + shift
    road_map = RoadMap.from_shapes((Element.LANE, lane) for lane in ends)
    scenes = [dataclasses.replace(street(), road_map=m) for m in (street().road_map, road_map)]
    first = len(scenes[0].road_map)
    for lane, found in enumerate(tabulate(scenes).maps.successors[first:]):
        near = set(np.flatnonzero(np.hypot(*(ends[:, 0] - ends[lane, 1]).T) < JOINT_M))
        back = np.flatnonzero(np.hypot(*(ends[:, 1] - ends[lane, 0]).T) < JOINT_M)
        assert set(found[found >= 0] - first) == near - {lane, *back}


def test_a_two_way_lane_does_not_lead_back_into_itself():
    there, on = np.array([(0, 0), (30, 0.0)]), np.array([(30, 0), (60, 0.0)])
    road_map = RoadMap.from_shapes((Element.LANE, xy) for xy in (there, there[::-1], on, on[::-1]))
    maps = tabulate([dataclasses.replace(approach(), road_map=road_map)]).maps
    assert maps.successors[:, :2].tolist() == [[2, -1], [-1, -1], [-1, -1], [1, -1]]


def test_lanes_without_length_or_in_a_ring_give_finite_routes():
    point, ring = np.array([[20.0, 0]]), np.array([[20.0, 0], [20.1, 0], [20, 0.1], [20, 0]])
    lanes = [np.array([[-60.0, 0], [20, 0]]), point, np.repeat(point, 2, 0), *[ring] * 20]
    road_map = RoadMap.from_shapes((Element.LANE, lane) for lane in lanes)
    drawn = draw(dataclasses.replace(approach(), road_map=road_map), INPUTS)
    assert drawn.routes[0, :, layout.IN_USE].all()
    assert all(np.isfinite(array).all() for array in drawn)


@given(st.floats(-np.pi, np.pi), st.floats(-5e6, 5e6))
def test_turning_and_shifting_the_scene_changes_no_vector(angle_rad, shift):
    scene = approach(b=straight([9, 3], [4, 0.1]))
    assert_same_inputs(draw(scene, INPUTS), draw(moved(scene, shift, angle_rad), INPUTS))


@pytest.mark.parametrize("now_s", [0.0, 0.25, 3.0, 3.97])
def test_no_vector_depends_on_what_follows_the_present(now_s):
    whole, cut = (draw(s, INPUTS, range(6), now_s) for s in (street(), until(street(), now_s)))
    assert_same_inputs(whole, cut, atol=0)


def test_mirrored_vectors_are_those_of_a_mirrored_scene():
    scene, requests = approach(b=straight([9, 3], [4, 0.1])), examples.make_requests(INPUTS, [0], 3)
    requests["mirror"] = True
    flipped = dataclasses.replace(
        scene,
        tracks=dataclasses.replace(scene.tracks, xy=scene.tracks.xy * [1, -1]),
        road_map=dataclasses.replace(scene.road_map, xy=scene.road_map.xy * [1, -1]),
    )
    assert_same_inputs(examples.draw([tabulate([scene])], requests, INPUTS), draw(flipped, INPUTS))


def test_a_first_sight_hides_every_trace_of_the_targets_speed():
    requests = examples.make_requests(INPUTS, [0], 3.0)
    requests["first_sight"] = True
    scenes = [
        dataclasses.replace(approach(), tracks=tracks_of({"a": straight([10 - 3 * v, 0], [v, 0])}))
        for v in (0, 9)
    ]
    assert_same_inputs(*(examples.draw([tabulate([scene])], requests, INPUTS) for scene in scenes))


@given(st.integers(0, 1000))
def test_a_varied_scene_keeps_its_traffic_on_its_map_and_its_lights_in_step(seed):
    scene = approach()
    (varied,), (pace,) = vary(
        [scene], DataConfig(pace=0.3, stretch=0.2), np.random.default_rng(seed)
    )
    before, after = draw(scene, INPUTS, now_s=4.2), draw(varied, INPUTS, now_s=4.2 / pace)
    stretch = after.routes[0, 0, layout.JUNCTION_AT] / before.routes[0, 0, layout.JUNCTION_AT]
    assert 0.8 < stretch < 1.23
    np.testing.assert_allclose(after.velocity, before.velocity * stretch * pace, atol=1e-3)
    assert after.routes[0, 1, layout.ROUTE_LIGHT] == 1
    assert after.classes == AgentClass.VEHICLE


@pytest.mark.parametrize("history_s", [1.0, 2.5])
def test_a_recording_shows_no_more_history_than_a_scene_of_another_pace(history_s):
    """Guards against an input that training never sees."""
    scene, inputs = approach(), dataclasses.replace(INPUTS, history_s=history_s)
    (varied,), (pace,) = vary([scene], DataConfig(pace=0.01), np.random.default_rng(0))
    recorded, trained_on = draw(scene, inputs), draw(varied, inputs, now_s=3 / pace)
    assert recorded.history[..., 2].sum() <= trained_on.history[..., 2].sum()
