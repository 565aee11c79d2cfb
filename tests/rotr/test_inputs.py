import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from benchmarks.opencv_raster import OpenCvRaster
from drivecore import geometry
from drivecore.formats.tracks import native
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene
from rotr_tf import bundled
from rotr_tf.config import PRESETS, InputConfig
from rotr_tf.datasets import moments
from rotr_tf.inputs import examples, layout, roads
from rotr_tf.inputs.table import tabulate
from rotr_tf.inputs.view import View
from rotr_tf.model.frames import StateChannels, channel_names
from tests.made_up import TIME_S, draw, moved, straight, street, tracks_of, until

RASTER, PAPER = InputConfig(), PRESETS["paper"].model.inputs
BOTH = pytest.mark.parametrize("inputs", [RASTER, PAPER], ids=["raster", "paper"])


def assert_same_inputs(one, other, atol=0.0):
    for name, array in one.pick().items():
        np.testing.assert_allclose(array, getattr(other, name), rtol=0, atol=atol, err_msg=name)


def within_a_pixel(ours, theirs):
    """Returns the share of our coloured pixels whose colour they have there or next to it."""
    ours, theirs = (np.rint(image).astype(int) @ [1, 256, 65536] for image in (ours, theirs))
    found = [
        ndimage.binary_dilation(theirs == colour, np.ones((3, 3)))[ours == colour]
        for colour in np.unique(ours[ours > 0])
    ]
    return np.concatenate([[True], *found]).mean()


def test_the_papers_twenty_channels_agree_with_opencv():
    scenes = native.read_scenes(min((bundled.TRAFFIC / "train").glob("*.scenes")))
    mapped = sorted(scenes, key=lambda scene: -len(scene.signals.shapes))[:3]
    states = StateChannels((PAPER.rows, PAPER.columns), PAPER.origin_px)
    assert len(channel_names(PRESETS["paper"].model)) == 20
    for scene in [street(), *mapped]:
        drawn = draw(scene, PAPER, moments.present_at(tabulate([scene]).tracks, 0, 5.0)[:3], 5.0)
        for case, raster in enumerate(drawn.raster):
            oracle = OpenCvRaster(scene, PAPER)(drawn.pose[case, :2], 5.0, drawn.entities[case])
            ours = states(drawn.entities[case : case + 1], drawn.pixel_m[case : case + 1])[0]
            np.testing.assert_allclose(ours, oracle[..., :14], atol=1e-3)
            for frame in (0, 5):
                for rgb in (slice(0, 3), slice(3, 6)):
                    images = raster[frame, ..., rgb], 255 * oracle[frame, ..., 14:][..., rgb]
                    assert within_a_pixel(*images) > 0.97
                    assert within_a_pixel(*images[::-1]) > 0.95


def test_a_neighbour_ahead_and_to_the_left_lands_on_its_pixel():
    """Guards against a mirrored or transposed raster."""
    inputs = InputConfig(rows=48, columns=64, pixel_m=0.5, behind=0.25, zoom_speed_mps=0)
    paths = {"a": straight([-15, 0], [5, 0]), "b": straight([10.2, 3.2], [0, 0])}
    drawn = draw(moved(Scene("s", tracks_of(paths, classes=[0, 2])), 100, np.radians(30)), inputs)
    assert drawn.raster.shape == (1, 1, 48, 64, 9)
    pedestrian = (drawn.raster[0, 0, ..., :3] == layout.CLASS_RGB[2]).all(-1)
    assert np.argwhere(pedestrian).tolist() == [[17, 36]]
    assert drawn.pose[0, 2] == pytest.approx(np.radians(30))
    np.testing.assert_allclose(drawn.future[0], [[5 * t, 0] for t in range(1, 6)], atol=1e-4)


@given(st.floats(-np.pi, np.pi), st.floats(-5e6, 5e6))
def test_turning_and_shifting_the_scene_changes_no_input(angle_rad, shift):
    """Guards against a mirrored or transposed raster."""
    scene = street()
    assert_same_inputs(draw(scene, RASTER), draw(moved(scene, shift, angle_rad), RASTER), 1e-4)


@BOTH
@pytest.mark.parametrize("now_s", [0.0, 0.25, 3.0, 3.97])
def test_nothing_after_the_present_is_an_input(inputs, now_s):
    scene = street()
    noisy = scene.tracks.xy + np.random.default_rng(0).normal(0, 0.2, scene.tracks.xy.shape)
    scene = dataclasses.replace(scene, tracks=dataclasses.replace(scene.tracks, xy=noisy))
    whole, cut = (draw(s, inputs, range(6), now_s) for s in (scene, until(scene, now_s)))
    assert_same_inputs(whole, cut)
    assert whole.future_valid.all()
    assert not cut.future_valid.any()


@BOTH
def test_a_lone_vehicle_without_a_map_is_ordinary(inputs):
    """Guards against a crash on empty input."""
    drawn = draw(Scene("s", tracks_of({"a": straight([0, 0], [3, 4])})), inputs)
    assert drawn.entities[0, -1, :, layout.VALID].sum() == 1
    assert drawn.raster[..., : layout.ROAD].any()
    assert not drawn.raster[..., layout.ROAD :].any()
    assert np.linalg.norm(drawn.velocity) == pytest.approx(5)


def test_long_gaps_are_masked_and_short_ones_bridged():
    """Guards against placeholders and gaps taken for positions."""
    path = straight([0, 0], [4, 0])
    path[3:18] = path[39:42] = path[45:68] = path[76:] = np.nan
    drawn = draw(Scene("s", tracks_of({"a": path})), RASTER)
    assert drawn.future_valid[0].tolist() == [True, False, False, True, False]
    np.testing.assert_allclose(drawn.future[0, :, 0], [4, 0, 0, 16, 0], atol=1e-5)
    assert drawn.history[0, :, 2].tolist() == [1] * 13 + [0] * 13


def test_a_parked_car_keeps_its_wrapped_heading_despite_jitter():
    """Guards against headings taken to lie within one turn."""
    jitter = np.random.default_rng(0).normal(0, 0.01, (len(TIME_S), 2))
    scene = Scene("s", tracks_of({"a": jitter, "b": jitter + 5}, heading_rad=[7.77, np.nan]))
    headings = [draw(scene, RASTER, [0, 1], now_s).pose[:, 2] for now_s in (2.0, 3.0, 4.0)]
    np.testing.assert_allclose(headings, [[7.77 - 2 * np.pi, 0]] * 3, atol=1e-5)


def test_a_heading_that_crosses_pi_is_no_turn():
    """Guards against headings taken to lie within one turn."""
    path = straight([0, 0], [-8, 0]) + [0, 0.05] * np.sin(3 * TIME_S)[:, None]
    scene = Scene("s", tracks_of({"a": path}))
    drawn = draw(scene, RASTER, [0] * 20, np.linspace(2.5, 4.4, 20))
    assert set(np.sign(drawn.pose[:, 2])) == {-1, 1}
    assert np.abs(geometry.wrap_angle(drawn.pose[:, 2] - np.pi)).max() < 0.03
    np.testing.assert_allclose(drawn.future[:, -1], [[40, 0]] * 20, atol=1)


def test_the_filter_finds_velocity_and_acceleration_at_uneven_times():
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.2, 60))
    time_s -= time_s[0]
    path = straight([0, 0], [6, 0], time_s) + [0.5, -0.25] * time_s[:, None] ** 2
    states = draw(Scene("s", tracks_of({"a": path}, time_s)), PAPER, now_s=time_s[40]).entities
    expected = [6 + time_s[40], -0.5 * time_s[40], 1, -0.5]
    np.testing.assert_allclose(states[0, -1, 0, layout.VX : layout.AY + 1], expected, atol=0.05)
    assert states[0, 0, 0, layout.VELOCITY_COV] > states[0, -1, 0, layout.VELOCITY_COV] > 0


def test_only_lanes_that_the_target_leads_into_are_reachable():
    scene = dataclasses.replace(street(), tracks=tracks_of({"a": straight([-5, 0], [5, 0])}))
    inputs = dataclasses.replace(RASTER, pixel_m=1.0, zoom_speed_mps=0, behind=0.25)
    raster = draw(scene, inputs).raster[0, 0]
    ahead, beside, turning = raster[31, 50], raster[28, 50], raster[52, 33]
    assert ahead[layout.REACHABLE] == ahead[layout.FORWARD] == 128
    assert (beside[layout.REACHABLE], beside[layout.FORWARD]) == (0, 255)
    assert turning[layout.REACHABLE] > 100
    assert turning[layout.RIGHT] > 100
    assert turning[layout.LEFT] == 0


def test_lights_show_their_state_at_each_frame():
    scene = dataclasses.replace(street(), tracks=tracks_of({"a": straight([-15, 0], [5, 0])}))
    red, green = draw(scene, PAPER, now_s=5.0).raster[0, ..., :2].any(axis=(1, 2)).T
    assert red.tolist() == [True] * 3 + [False] * 3
    assert green.tolist() == [False] * 3 + [True] * 3


def test_mirroring_equals_a_mirrored_scene():
    scene = street()
    requests = examples.make_requests(RASTER, [0, 1], 3.0)
    requests["mirror"] = True
    flipped = dataclasses.replace(
        scene,
        tracks=dataclasses.replace(scene.tracks, xy=scene.tracks.xy * [1, -1]),
        road_map=dataclasses.replace(scene.road_map, xy=scene.road_map.xy * [1, -1]),
    )
    mirrored = examples.draw([tabulate([scene])], requests, RASTER)
    assert_same_inputs(mirrored, draw(flipped, RASTER, [0, 1]))
    assert (mirrored.raster != draw(scene, RASTER, [0, 1]).raster).any()


@BOTH
def test_tables_and_threads_change_nothing(inputs):
    table = tabulate([street(1), moved(street(2), 500.0), street(3)])
    together = examples.draw([table], examples.make_requests(inputs, range(6, 12), 3.0), inputs, 2)
    assert_same_inputs(together, draw(moved(street(2), 500.0), inputs, range(6)))


@given(st.integers(0, 1000), st.integers(0, 200))
def test_the_index_finds_every_shape_in_view_and_none_far_away(seed, count):
    """Guards against drawing time that grows with the map outside the view."""
    starts = np.random.default_rng(seed).uniform(-150, 150, (count, 2))
    road_map = RoadMap.from_shapes((Element.LANE, np.array([xy, xy + 1])) for xy in starts)
    maps = tabulate([dataclasses.replace(street(), road_map=road_map)]).maps
    view = View(0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 31.5, 31.5)
    found, distance = set(roads.shapes_in_view(maps, 0, view, (64, 64))), np.abs(starts).max(axis=1)
    assert set(np.flatnonzero(distance < 32)) <= found <= set(np.flatnonzero(distance < 36))


def test_a_track_that_has_not_begun_is_refused():
    with pytest.raises(ValueError, match="does not exist"):
        draw(street(), RASTER, now_s=-1.0)


def test_a_waiting_car_without_a_heading_faces_along_its_lane():
    scene = dataclasses.replace(street(), tracks=tracks_of({"a": straight([10, 0.5], [0, 0])}))
    assert draw(moved(scene, 100.0, 2.0), RASTER).pose[0, 2] == pytest.approx(2.0)


def test_a_first_observation_takes_the_sources_speed_and_sparse_tracks_keep_theirs():
    tracks = tracks_of({"a": straight([0, 0], [0, 20])}, heading_rad=[np.pi / 2], speed_mps=[19])
    drawn = draw(Scene("s", tracks), RASTER, [0, 0], [0.0, 0.1])
    np.testing.assert_allclose(drawn.velocity, [[19, 0], [20, 0]], atol=1e-4)
    sparse = Scene("s", tracks_of({"a": straight([0, 0], [20, 0], TIME_S[::10])}, TIME_S[::10]))
    drawn = draw(sparse, dataclasses.replace(RASTER, history_s=0.9), now_s=3.5)
    np.testing.assert_allclose([drawn.velocity[0], drawn.pose[0, :2]], [[20, 0], [70, 0]])


def test_every_frame_has_the_map_also_off_the_lanes():
    scene = dataclasses.replace(street(), tracks=tracks_of({"a": straight([0, 12], [1, 0])}))
    road = draw(scene, dataclasses.replace(RASTER, frames=3)).raster[0, ..., layout.ROAD :]
    assert road.any()
    assert (road == road[0]).all()
