"""The bundled weights, on made-up roads and on real sweeps."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from drivecore.errors import InputError
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.geometry import distance_to_lines
from drivecore.sweep import Sweep
from hrnet_maps import bundled
from hrnet_maps.birdseye import BirdseyeConfig, regions, to_metres
from hrnet_maps.config import ModelConfig
from hrnet_maps.datasets import labelled
from hrnet_maps.decoding import recurrent
from hrnet_maps.evaluation import evaluate
from hrnet_maps.evaluation.baselines import Baseline, extract_lines
from hrnet_maps.recordings import find_recordings
from hrnet_maps.tracer import Tracer
from tests.hrnet.made_up import painted_road

pytestmark = pytest.mark.usefixtures("two_cpus")

OFFSETS_M = (5.3, 1.8, -1.7)


@pytest.fixture(scope="module")
def tracer():
    return Tracer.load()


def across(lines, x_m=10.0):
    return [np.interp(x_m, *line.T) for line in lines]


def test_the_bundled_model_is_small_and_has_seen_no_recording():
    assert sum(path.stat().st_size for path in bundled.MODEL.iterdir()) <= 8e6
    assert not Tracer.runs.trained_on(bundled.MODEL)


def test_whole_boundaries_are_traced_from_left_to_right(tracer):
    tracing = tracer.trace(painted_road(OFFSETS_M)[0])
    assert [(line[0, 0], line[-1, 0]) for line in tracing.boundaries] == [(0, 48)] * 3
    assert tracing.types == ["solid"] * 3
    for line, y_m in zip(tracing.boundaries, OFFSETS_M, strict=True):
        np.testing.assert_allclose(line[:, 1], y_m, atol=0.1)
    assert ((tracing.confidences > 0.5) & (tracing.confidences <= 1)).all()
    np.testing.assert_allclose(tracing.attention.sum(axis=(1, 2)), 1, atol=1e-4)
    peaks = [np.unravel_index(one.argmax(), one.shape) for one in tracing.attention]
    np.testing.assert_allclose(to_metres(peaks, tracer.config.region_grid), tracing.starts_xy)
    np.testing.assert_allclose(tracing.starts_xy[:, 1], OFFSETS_M, atol=0.8)


def test_twelve_lines_are_all_traced(tracer):
    offsets_m = 18.15 - 3.3 * np.arange(12)
    tracing = tracer.trace(painted_road(offsets_m)[0])
    np.testing.assert_allclose(across(tracing.boundaries), offsets_m, atol=0.1)
    assert tracing.omitted == 0


def test_a_dashed_line_goes_on_unseen_between_its_dashes(tracer):
    (painted, _), (bare, _) = painted_road(), painted_road([])
    x_m, y_m, _ = painted.xyz.T
    intensity = np.where((y_m > 0) & (x_m % 9 > 3), bare.intensity, painted.intensity)
    tracing = tracer.trace(dataclasses.replace(painted, intensity=intensity))
    assert tracing.types == ["dashed", "solid"]
    line, seen = tracing.boundaries[0], tracing.seen[0]
    middle_m = (line[1:, 0] + line[:-1, 0]) / 2
    assert seen[np.abs(middle_m - 10.5) < 1].all()
    assert not seen[np.abs(middle_m - 15) < 1.5].any()


def test_kerbs_are_road_edges_and_come_only_when_asked_for(tracer):
    sweep, _ = painted_road([])
    # A ray meets a raised pavement sooner, or else the kerb's face.
    share = np.clip(4 / np.maximum(np.abs(sweep.xyz[:, 1:2]), 4), 1 - 0.12 / 1.8, 1)
    sweep = dataclasses.replace(sweep, xyz=sweep.xyz * share)
    assert not tracer.trace(sweep).boundaries
    tracing = tracer.trace(sweep, edges=True)
    assert tracing.types == ["road_edge"] * 2
    np.testing.assert_allclose(across(tracing.boundaries), [4, -4], atol=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_bare_asphalt_has_no_boundary(tracer, seed):
    tracing = tracer.trace(painted_road([], seed)[0])
    assert (tracing.boundaries, tracing.attention.shape) == ([], (0, 32, 120))


def test_no_points_give_no_boundary_and_none_in_view_a_message(tracer):
    """Guards against a crash on empty input."""
    sweep, _ = painted_road()
    assert not tracer.trace(Sweep("empty", sweep.xyz[:0], sweep.intensity[:0])).boundaries
    with pytest.raises(InputError, match="no point in view"):
        tracer.trace(dataclasses.replace(sweep, xyz=sweep.xyz + 1000))


def test_how_a_cloud_is_stored_moves_no_line(tracer):
    """Guards against results that depend on how intensity is stored."""
    sweep, _ = painted_road(OFFSETS_M)
    order = np.random.default_rng(0).permutation(len(sweep.xyz))
    expected = tracer.trace(sweep).boundaries
    for xyz, intensity in [
        (sweep.xyz, np.rint(sweep.intensity * 255)),
        (sweep.xyz, np.rint(sweep.intensity * 65535)),
        (sweep.xyz[order], sweep.intensity[order]),
        (sweep.xyz + np.float32([0, 0, 1.8]), sweep.intensity),
    ]:
        found = tracer.trace(Sweep("stored", xyz, intensity)).boundaries
        np.testing.assert_allclose(found, expected, atol=0.03)
    with pytest.raises(InputError, match="constant intensity"):
        tracer.trace(Sweep("flat", sweep.xyz, np.full_like(sweep.intensity, 100)))


@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(25, 0), (-10, 20), (45, -45)])
def test_a_tilted_sensors_lines_lie_on_its_own_returns_from_paint(tracer, pitch_deg, roll_deg):
    level, _ = painted_road(OFFSETS_M)
    turn = Rotation.from_euler("xy", [roll_deg, pitch_deg], degrees=True).as_matrix()
    sweep = dataclasses.replace(level, xyz=(level.xyz @ turn).astype(np.float32))
    paint = sweep.xyz[(level.intensity > 0.5) & (level.xyz[:, 0] < 40), :2]
    lines = tracer.trace(sweep).boundaries
    assert len(lines) == 3
    assert distance_to_lines(paint, *lines).max() < 0.2
    (clicked,) = tracer.draw_from(sweep, [lines[1][2]])
    assert np.median(distance_to_lines(clicked, lines[1])) < 0.05


def test_the_drawer_follows_the_paint_from_any_number_of_clicks(tracer):
    sweep, _ = painted_road(OFFSETS_M)
    clicks = [(1.0, -1.5), (13.0, 5.6), (0.0, 1.8)] * 3
    lines = tracer.draw_from(sweep, clicks)
    np.testing.assert_allclose(across(lines, 20), [-1.7, 5.3, 1.8] * 3, atol=0.1)
    assert [line[0, 0] for line in lines] == [0] * 9  # It is drawn both ways from a click.
    assert tracer.draw_from(sweep, []) == []


def test_recurrent_decoding_halts_drops_repeats_and_doubts_and_bridges_one_doubtful_vertex():
    config = ModelConfig()
    y_m = np.array([-2.0, 3.0, 3.1, 7.0, 9.0])
    on_logit = np.full((5, 17), 5.0)
    on_logit[0, 4], on_logit[0, 11:] = -5, -5
    outputs = {
        "go_logit": np.array([9.0, 9, 9, 9, -9]),
        "belief_logit": np.array([5.0, 5, 1, 1, 5]),
        "evidence": np.array([[0.0], [0], [0], [-2], [0]]),
        "region": regions.region_at(np.stack([0 * y_m, y_m], -1), config),
        "region_logits": np.zeros((5, 960)),
        "y_m": np.tile(y_m[:, None], 17),
        "on_logit": on_logit,
        "spread_m": np.zeros((5, 17)),
    }
    lines = recurrent.decode(outputs, config, edges=False).boundaries
    assert [tuple(line[-1]) for line in lines] == [(48, 3), (30, -2)]


def test_a_hole_in_the_segmentation_splits_the_baselines_boundary():
    grid, chances = BirdseyeConfig(480, 480), np.zeros((480, 480))
    chances[:, 215:226], chances[200:230, 215:226], chances[5:12, 5:12] = 0.9, 0.4, 0.9
    (line,), (confidence,) = extract_lines(chances, 0.3, grid)
    np.testing.assert_allclose(line[[0, -1]], [[0, 1.95], [48, 1.95]], atol=0.1)
    assert confidence == pytest.approx(0.87, abs=0.01)
    assert [len(extract_lines(chances, limit, grid)[0]) for limit in (0.5, 0.95)] == [2, 0]


def test_model_and_baseline_carry_over_to_unseen_sensors(tracer):
    scores = evaluate(tracer, labelled.unseen_sweeps(40), Baseline(tracer.model)).scores
    for method, least in (("model", 0.7), ("baseline 0.5", 0.5)):
        assert scores[method].right_count >= 0.5
        assert min(scores[method].precision[10], scores[method].recall[10]) > least


def test_the_labelled_argoverse_sweep(tracer, drive_data):
    (recording,) = find_recordings(next(drive_data.glob("argoverse2/sensor/val/adcf7d18*")))
    sweep, labels = recording.read()
    expected = across([label for label in labels if label[0, 0] < 1])
    found = np.array(across(tracer.trace(sweep).boundaries))
    assert len(expected) == 3
    assert all(np.abs(found - y_m).min() < 0.2 for y_m in expected)


def test_every_kitti_sweep_has_the_lanes_own_boundaries(tracer, drive_data):
    for path in find_sweeps(drive_data / "sweeps/kitti"):
        found = np.array(across(tracer.trace(read_sweep(path)).boundaries))
        left_m, right_m = found[np.abs(found) < 2.5]
        assert 2.8 < left_m - right_m < 3.4
