"""`compact` without its weights: its symmetry, its targets, and what it draws from true fields."""

import json

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecore import configs, geometry
from drivecore.errors import UserError
from drivecore.labels import Labels
from hrnet_maps.birdseye import to_metres
from hrnet_maps.birdseye.clipping import clip
from hrnet_maps.config import PRESETS, RUNS, RunConfig, preset_to_resume
from hrnet_maps.datasets.fields import NO_LINE, OFFSET_UNIT_M, field_targets
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.decoding import fields
from hrnet_maps.model.network import build_network
from hrnet_maps.training.objective import example_losses
from tests.hrnet.made_up import painted_road, tiny
from tests.hrnet.oracle import oracle
from tests.training.registry import perturb

CONFIG = PRESETS["compact"].model


@pytest.fixture(scope="module")
def trace():
    return oracle(CONFIG)


def ahead(y_m, from_m=0.0, to_m=48.0):
    return np.array([[from_m, y_m], [to_m, y_m]])


def arc(centre, radius_m, from_deg, to_deg):
    angles = np.radians(np.linspace(from_deg, to_deg, 100))
    return centre + radius_m * np.stack([np.cos(angles), np.sin(angles)], -1)


def farthest_m(line, other):
    return geometry.distance_to_lines(geometry.resample(line, 200), other).max()


def test_mirroring_an_image_mirrors_its_lines_whatever_the_weights():
    config = tiny(candidates=4, widths=(8, 16, 16), blocks=(1, 1, 1), attending_levels=2).model
    model = perturb(build_network(config))
    image = np.random.default_rng(0).normal(size=(1, *config.image.shape)).astype(np.float32)
    one, other = model(image), model(image[:, :, ::-1])
    drawn = one["drawn"].numpy() > 0
    assert drawn.sum(-1).max() > 1
    np.testing.assert_allclose(one["band"], other["band"][:, :, ::-1], atol=1e-4)
    for name, sign in (("drawn", 1), ("on_logit", 1), ("vertices_m", (1, -1))):
        np.testing.assert_allclose(one[name][drawn], other[name].numpy()[drawn] * sign, atol=1e-4)
    for name in ("real_logit", "type_logits"):
        np.testing.assert_allclose(one[name][drawn.any(-1)], other[name][drawn.any(-1)], atol=1e-4)


@given(st.lists(st.tuples(st.integers(3, 45), st.integers(-21, 21)), min_size=2, max_size=5))
def test_every_cell_that_knows_of_a_line_points_onto_it(points):
    line = np.array(points, float)
    paint, edges = field_targets(Labels.of([line], ["double"]), CONFIG)["lines"]
    cells = np.argwhere(paint[..., -1] != NO_LINE)
    found = to_metres(cells, CONFIG.region_grid) + paint[tuple(cells.T)][:, :2] * OFFSET_UNIT_M
    assert (geometry.distance_to_lines(found, line) < 0.01).all()
    assert set(paint[..., -1].ravel()) <= {NO_LINE, 2}
    assert (edges[..., -1] == NO_LINE).all()


@settings(max_examples=15, deadline=None)
@given(st.floats(0, 360), st.floats(8, 200), st.floats(-5, 5))
def test_a_bend_is_drawn_whole_in_any_direction(trace, heading_deg, radius_m, y_m):
    towards = np.array([np.cos(np.radians(heading_deg)), np.sin(np.radians(heading_deg))])
    half_deg = np.degrees(15 / radius_m)
    bend = arc(
        (24, y_m) - radius_m * towards, radius_m, heading_deg - half_deg, heading_deg + half_deg
    )
    (line,) = trace(Labels.of([bend])).boundaries
    assert farthest_m(line[3:-3], bend) < 0.06
    assert max(farthest_m(line, bend), farthest_m(bend, line)) < 1.8
    assert line[0, 0] <= line[-1, 0]


def test_lines_reach_the_border_that_they_cross(trace):
    (slanted,) = clip(np.array([[-5.0, 10], [40, 30]]), 48, 24).parts
    across = np.array([[30.0, 3], [31, -24]])
    found = trace(Labels.of([slanted, ahead(6.0), across])).boundaries
    for line, truth in zip(found[:2], [slanted, ahead(6.0)], strict=True):
        np.testing.assert_allclose(line[[0, -1]], truth, atol=0.1)
    np.testing.assert_allclose(found[2][-1], across[-1], atol=0.05)


@pytest.mark.parametrize("faintness", [0.1, -0.1])
def test_a_fork_is_two_lines_whichever_is_clearer(trace, faintness):
    branch = np.array([[15.0, 0.1], [48, 3.6]])
    found = trace(Labels.of([ahead(0.1), branch]), faintness).boundaries
    np.testing.assert_allclose(sorted(line[-1, 1] for line in found), [0.1, 3.6], atol=0.05)
    assert sum(line[0, 0] < 15 for line in found) == 1


def test_a_junction_parts_a_line_and_a_kerb_beside_paint_is_its_own(trace):
    labels = Labels([ahead(2, 0, 15), ahead(2, 27, 48)], ["solid"] * 2, [ahead(2.25)])
    tracing = trace(labels)
    assert tracing.types[0] == "road_edge" and tracing.types.count("road_edge") == 1
    ends_m = sorted(line[[0, -1], 0].tolist() for line in tracing.painted.boundaries)
    np.testing.assert_allclose(ends_m, [[0, 15], [27, 48]], atol=1.1)


def test_an_island_is_drawn_round_once(trace):
    (line,) = trace(Labels([], [], [arc((20, 0), 6, 0, 360)])).boundaries
    assert geometry.arc_length(line)[-1] == pytest.approx(2 * np.pi * 6, abs=2.5)


def test_of_too_many_lines_the_nearest_are_kept_from_left_to_right(trace):
    places_m = np.arange(18) * -2.4 + 22
    tracing = trace(Labels.of([ahead(y_m) for y_m in places_m]))
    np.testing.assert_allclose([line[0, 1] for line in tracing.boundaries], places_m[2:], atol=0.02)
    assert tracing.omitted == 2


def reviewed(x_m, y_m, on_logit, real_logit, edge_logit=-9.0):
    """Decodes [candidate, vertex] places that head forwards: double, dashed and solid lines."""
    found = {
        "vertices_m": np.stack([x_m, y_m], -1),
        "heading": np.broadcast_to([1.0, 0], (*x_m.shape, 2)),
        "cell": np.zeros(x_m.shape, int),
        "presence_logit": on_logit,
        "drawn": np.ones(x_m.shape),
        "on_logit": on_logit,
        "real_logit": np.array(real_logit),
        "type_logits": np.eye(3)[::-1],
    }
    outputs = {name: np.stack([x, x]) for name, x in found.items()}
    outputs["real_logit"][1] = edge_logit
    return fields.decode(outputs, CONFIG, edges=False)


def spans_of(tracing):
    return [line[[0, -1], 0].tolist() for line in tracing.boundaries]


def test_the_review_drops_doubtful_lines_and_parts_one_only_at_a_likely_gap():
    x_m, y_m = np.meshgrid(np.arange(1.0, 48, 2), [6.0, 2.0, -2.0])
    on_logit = np.full(x_m.shape, 5.0)
    on_logit[0, 10], on_logit[1, 10:14] = -0.3, -3
    tracing = reviewed(x_m, y_m, on_logit, [2.0, 9, -0.1])
    assert spans_of(tracing) == [[0, 48], [0, 20], [28, 48]]
    assert tracing.types == ["double", "dashed", "dashed"]
    np.testing.assert_allclose(tracing.confidences, [0.875, 0.993, 0.993], atol=1e-3)


@pytest.mark.parametrize(
    ("aside_m", "spans"), [(0.2, [[0, 48]]), (3.0, [[24, 48], [0, 24]])], ids=["in line", "beside"]
)
def test_a_candidate_that_continues_another_is_joined_to_it(aside_m, spans):
    x_m, y_m = np.arange(1.0, 48, 2).reshape(2, -1), np.repeat([[0], [aside_m]], 12, axis=1)
    assert spans_of(reviewed(x_m, y_m, np.full(x_m.shape, 5.0), [9.0, 9])) == spans


@pytest.mark.parametrize(("widening", "far_y_m"), [(0.0, 3.5), (0.05, 3.8 + 0.05 * 41)])
def test_an_unsure_stretch_follows_a_sure_neighbour_only_if_they_are_parallel(widening, far_y_m):
    x_m, y_m = np.meshgrid(np.arange(1.0, 48, 2), [3.5, 0.0])
    logit = np.full(x_m.shape, 5.0)
    y_m[0] += widening * x_m[0]
    y_m[0, -6:] += 0.3
    logit[0, -6:] = 1.0
    unsure, sure = reviewed(x_m, y_m, logit, [9.0, 9]).boundaries
    assert np.interp(41, *unsure.T) == pytest.approx(far_y_m, abs=0.02)
    np.testing.assert_allclose(sure[:, 1], 0, atol=0.01)


def test_only_doubtful_paint_on_a_roads_edge_is_taken_for_its_kerb():
    x_m, y_m = np.meshgrid(np.arange(1.0, 48, 2), [4.0, 0.0, -4.0])
    tracing = reviewed(x_m, y_m, np.full(x_m.shape, 5.0), [1.0, 1, 5], edge_logit=[5, -5, 5])
    np.testing.assert_allclose([line[0, 1] for line in tracing.boundaries], [0, -4], atol=0.01)


def test_a_candidate_that_strays_from_another_only_briefly_is_no_line():
    x_m, y_m = np.meshgrid(np.arange(1.0, 48, 2), [0.0, 0.0])
    y_m[1, -4:] = [0.6, 1.2, 1.8, 2.4]
    assert spans_of(reviewed(x_m, y_m, np.full(x_m.shape, 5.0), [9.0, 5])) == [[0, 48]]


def test_labels_without_types_or_edges_teach_neither():
    sweep, lines = painted_road()
    config = tiny(batch_size=1, rows=144, columns=480, stride_m=2.0, candidates=40)
    model = perturb(build_network(config.model))

    def losses(labels):
        batch = ExampleStream([(sweep, labels)], config).batch(0)
        found = example_losses(model, tf.nest.map_structure(tf.constant, batch), config.loss)
        return {name: float(value[0]) for name, value in found.items()}

    unknown, known = losses(lines), losses(Labels(lines, ["solid", "dashed"], []))
    assert unknown["typing"] == 0 < known["typing"]
    assert 0 < unknown["presence"] < known["presence"]
    assert unknown["offset"] == known["offset"] > 0


@pytest.mark.parametrize("stored", [RunConfig(), PRESETS["compact"]], ids=["0.1.0", "fields"])
def test_the_default_command_resumes_either_design_of_compact(tmp_path, stored):
    content = {"format_version": 1, "config": configs.to_dict(stored), "data": ""}
    (tmp_path / "config.json").write_text(json.dumps(content))
    assert RUNS.configure(preset_to_resume(tmp_path, None, None)) == stored
    assert preset_to_resume(tmp_path, "paper", None) == "paper"


@pytest.mark.parametrize(
    "changes", [{"rows": 100}, {"review_width": 7}, {"vertices": 99}, {"max_boundaries": 21}]
)
def test_sizes_that_do_not_fit_are_refused(changes):
    with pytest.raises(UserError, match="bad configuration"):
        configs.override(PRESETS["compact"], changes)
