"""From labels to what the network is asked for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore import configs
from drivecore.errors import UserError
from hrnet_maps.birdseye import BirdseyeConfig, polylines, regions, to_pixels
from hrnet_maps.config import PRESETS, ModelConfig, RunConfig
from hrnet_maps.datasets import labelled, targets
from hrnet_maps.datasets.stream import ExampleStream
from tests.hrnet.made_up import painted_road

CONFIG, VIEW = ModelConfig(), BirdseyeConfig()


def targets_of(lines, config=CONFIG):
    drawable = targets.drawable([np.array(line, float) for line in lines], config)
    wanted = targets.make_targets(drawable, config, 0.0, np.random.default_rng(0))
    return wanted | targets.dense_targets(drawable, config)


@given(st.lists(st.tuples(st.integers(-30, 70), st.integers(-40, 40)), min_size=2, max_size=6))
def test_any_line_gives_finite_targets_in_view(points):
    for line in targets.drawable([np.array(points, float)], CONFIG):
        assert (np.diff(line[:, 0]) > 0).all()
        assert (np.abs(line - (24, 0)) <= 24 + 1e-9).all()
    assert all(np.isfinite(array).all() for array in targets_of([points]).values())


def test_a_line_is_cut_where_it_crosses_the_edge_of_the_view():
    line = np.array([[-10.0, 0], [10, 20], [20, 30]])
    np.testing.assert_allclose(polylines.clip_to_view(line, VIEW), [[0, 10], [10, 20], [14, 24]])
    assert len(polylines.clip_to_view(line - (100, 0), VIEW)) == 0


@pytest.mark.parametrize("preset", ["paper", "paper_small"])
@given(st.floats(0.01, 47.99), st.floats(-23.99, 23.99))
def test_a_region_holds_its_point_and_shows_at_its_place(preset, x, y):
    config, xy = PRESETS[preset].model, np.array([x, y])
    region, centres = regions.region_at(xy, config), regions.region_centres(config)
    assert (np.abs(centres[region] - xy) <= np.array(config.region_grid.pixel_m) / 2 + 1e-9).all()
    shown = np.argwhere(regions.as_image(np.arange(len(centres)) == region, config))[0]
    np.testing.assert_allclose(shown, to_pixels(centres[region], config.region_grid), atol=1e-9)


def test_boundaries_are_listed_from_the_left_whatever_their_order_and_direction():
    found = targets_of([[(48, -2), (0, -2)], [(12, 5), (30, 6.8)], [(0, 1.3), (48, 1.3)]])
    assert found["valid"].tolist() == [True] * 3 + [False] * 5
    assert regions.first_vertex(found["region"], CONFIG)[:3].tolist() == [4, 0, 0]
    assert found["last"][:3].tolist() == [10, 16, 16]
    np.testing.assert_array_equal(found["start"], found["region"])
    np.testing.assert_allclose(found["y_m"][:3, -1], [8.6, 1.3, -2], atol=1e-5)
    row, column = np.round(to_pixels(np.array([20.25, 5.85]), CONFIG.map_grid)).astype(int)
    assert found["distance_m"][row, column] == pytest.approx(0.025, abs=1e-3)
    assert found["slope"][row, column] == pytest.approx(0.1)


def test_of_too_many_boundaries_the_nearest_are_kept():
    found = targets_of([[(0, y), (48, y)] for y in range(-9, 21, 3)])
    assert np.abs(found["y_m"]).max() == 12


def test_mirroring_and_shifting_keep_the_labels_on_the_paint():
    config = configs.override(RunConfig(), {"batch_size": 8})
    batch = ExampleStream([painted_road([3.05])], config).batch(0)
    brightest = batch["image"][..., 0].sum(axis=1).argmax(axis=1)
    y_m = batch["y_m"][:, 0, 0]
    np.testing.assert_allclose(24 - (brightest + 0.5) * 0.1, y_m, atol=0.01)
    assert y_m.min() < 0 < y_m.max() and len(set(np.abs(y_m).round(2))) > 2


def test_a_batch_depends_on_the_seed_and_the_step_alone():
    config = configs.override(RunConfig(), {"batch_size": 4})
    sweeps = labelled.SimulatedSweeps(6, labelled.TRAINING)
    used = ExampleStream(sweeps, config)
    first, second = used.batch(0), used.batch(3)
    uncached = ExampleStream(sweeps, configs.override(config, {"cached_sweeps": 0}))
    for name, rows in uncached.batch(3, slice(2, 4)).items():
        np.testing.assert_array_equal(rows, second[name][2:])
    other = ExampleStream(sweeps, configs.override(config, {"seed": 1})).batch(0)
    assert not np.array_equal(first["image"], other["image"])


@pytest.mark.parametrize(
    "changes", [{"rows": 100}, {"regions": "16,50"}, {"drawer.steps": 20}, {"patch": "3,1"}]
)
def test_sizes_that_do_not_fit_are_refused(changes):
    with pytest.raises(UserError, match="bad configuration"):
        configs.override(RunConfig(), changes)
