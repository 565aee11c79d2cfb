import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.geometry import arc_length, distance_to_lines, resample
from hrnet_maps.simulation import SimulationConfig, labels, sensors, simulate
from hrnet_maps.simulation.contours import outlines
from hrnet_maps.simulation.drive import draw_drive, simulate_drive, true_map
from hrnet_maps.simulation.obstacles import Obstacles
from hrnet_maps.simulation.plan import Plan
from hrnet_maps.simulation.road import Line, Mark, Road, segments_of
from hrnet_maps.simulation.streets import land
from hrnet_maps.simulation.streets.frontages import Band, plots_along
from hrnet_maps.simulation.streets.junctions import join
from hrnet_maps.simulation.world import draw_world, render

CONFIG = SimulationConfig()


def nearest_m(points, lines):
    return distance_to_lines(points, *lines)


def faultless_scan(road, seed=0):
    """Scans an empty, level road with a dense sensor that shows paint clearly."""
    random = np.random.default_rng(seed)
    world = draw_world(random, dataclasses.replace(road, drive_m=1.0), CONFIG)
    even = {"gain": np.ones(96), "bias": np.zeros(96), "falloff": 0.0, "floor": 0.0}
    exact = {"x_m": 0.0, "height_m": 2.0, "range_noise_m": 0.0, "laser_lift_m": np.zeros(96)}
    world = dataclasses.replace(
        world,
        obstacles=Obstacles(np.empty((0, 8)), []),
        scanner=sensors.Spinning(np.linspace(-20, -2, 96), 0.2),
        mount=world.mount._replace(**exact),
        response=world.response._replace(**even, noise=0.05, contrast=10.0, reach_m=200.0),
        ground_z_m=0.0,
        flaws=None,
    )
    return render(random, world, CONFIG)


def two_lanes(at=0j, heading=1 + 0j):
    plan = Plan(48.0, np.zeros_like, behind_m=56.0)
    plan.place(at, heading)
    plan.edges = [plan.edge(y_m, Mark.DASHED, painted=y_m == 0) for y_m in (3.5, 0.0, -3.5)]
    plan.lanes = [(plan.edges[i].offset_m, plan.edges[i + 1].offset_m, 1) for i in (0, 1)]
    return plan


@given(st.integers(0, 2**32), st.sampled_from(["training", "unseen"]))
def test_any_sweep_is_finite_and_its_labels_are_typed_and_in_view(seed, kind):
    sweep, found = simulate(np.random.default_rng(seed), SimulationConfig(sensors=kind))
    assert sweep.xyz.dtype == sweep.intensity.dtype == np.float32
    assert np.isfinite(sweep.xyz).all() and np.ptp(sweep.intensity) > 0
    assert len(found) <= 16 and set(found.types) <= {"solid", "dashed", "double"}
    for line in found.with_edges()[0]:
        assert ((line >= (0, -24)) & (line <= (48, 24))).all()
        assert line[0, 0] <= line[-1, 0] and arc_length(line)[-1] >= 4


def test_streets_have_many_lines_or_none_and_lines_across_the_view():
    made = [simulate(np.random.default_rng(seed))[1] for seed in range(80)]
    assert min(map(len, made)) == 0 and max(map(len, made)) > 8
    spans = np.array([np.ptp(line, axis=0) for one in made for line in one])
    assert (spans[:, 1] > 3 * spans[:, 0]).any()
    assert np.mean([len(one.edges) >= 2 for one in made]) > 0.7


def test_a_kerb_of_three_centimetres_lies_on_its_label(monkeypatch):
    level = Band(1e3, 0.0, 0.0, 1.0, 0.0)
    plot = next(plots_along(np.random.default_rng(0), "tidy"))
    plot = plot._replace(kerb=level._replace(width_m=0.15, step_m=0.03), pavement=level, land=level)
    monkeypatch.setattr(land, "plots_along", lambda *_: iter([plot] * 9))
    monkeypatch.setattr(land, "_weather", lambda *_: None)
    sweep, found, _ = faultless_scan(dataclasses.replace(two_lanes().finish(), surroundings="tidy"))
    left_m, right_m = (edge[:, 1].mean() for edge in found.edges)
    _, y_m, z_m = sweep.xyz.T
    assert left_m == pytest.approx(-right_m, abs=0.01) and left_m > 3.6
    np.testing.assert_allclose(z_m[np.abs(y_m) < left_m - 0.02], 0, atol=0.005)
    np.testing.assert_allclose(z_m[np.abs(y_m) > left_m + 0.1], 0.03, atol=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_edges_turn_into_a_side_road_whose_line_stops_short(seed):
    main, side = two_lanes(), two_lanes(20 + 0j, 1j)
    join(np.random.default_rng(seed), main, side, 0.0, (1,))
    road, arm = main.finish(1), side.finish(1)
    road = Road(road.lines + arm.lines, road.lanes + arm.lanes, road.route, surroundings="tidy")
    edges = land.draw_land(np.random.default_rng(0), road, segments_of(road.lanes), 1.0).edges
    (far,) = (edge for edge in edges if edge[:, 1].max() < 0)
    assert np.ptp(far[:, 1]) < 0.1 and len(edges) == 3
    for corner in (edge for edge in edges if edge is not far):
        assert np.ptp(corner, axis=0).min() > 20
        turns = np.diff(np.unwrap(np.arctan2(*np.diff(corner, axis=0).T)))
        assert np.abs(turns).max() < np.radians(50)
    assert min(line.xy[:, 1].min() for line in arm.lines) > 3.5


def test_a_line_that_leaves_the_view_and_comes_back_is_two_labels():
    bend = np.array([[10.0, -10], [10, 30], [20, 30], [20, -10]])
    road = dataclasses.replace(two_lanes().finish(), surroundings="open")
    line = Line(resample(bend, 91), np.full(91, Mark.SOLID_AND_DASHED))
    _, found, _ = faultless_scan(dataclasses.replace(road, lines=[line]))
    assert sorted(round(part[:, 0].mean()) for part in found) == [10, 20]
    assert found.types == ["double", "double"] and found.edges == []


def test_an_edge_goes_on_through_a_short_shadow_but_not_out_of_sight():
    edge = np.c_[np.arange(0, 48.1, 0.5), np.full(97, 3.0)]
    x_m = edge[:, 0]
    road = edge[((x_m > 4) & (x_m < 10)) | ((x_m > 20) & (x_m < 30))] - (0, 0.3)
    (seen,) = labels.seen_edges([edge], road)
    assert seen[0, 0] == 0 and seen[-1, 0] == pytest.approx(30, abs=1)


def test_contours_close_round_islands_and_keep_the_inside_on_their_left():
    x, y = np.indices((30, 30))
    values = np.minimum(np.hypot(x - 15, y - 15) - 6.2, y - 2.5)
    border, loop = outlines(values, 0j, 1.0, 1.0)
    np.testing.assert_allclose(border[[0, -1]], [[29, 2.5], [0, 2.5]])
    np.testing.assert_allclose(np.hypot(*(loop - 15).T), 6.2, atol=0.06)
    assert np.unwrap(np.arctan2(*(loop - 15).T[::-1]))[[0, -1]] @ (-1, 1) == pytest.approx(
        2 * np.pi
    )


def test_a_pitched_sensor_looks_down_ahead_and_level_to_the_side():
    tilted = sensors.Tilted(sensors.Spinning(np.zeros(1), 1.0), np.radians(20), 0.0)
    azimuth, slope, _ = tilted.rays(np.random.default_rng(0), np.pi / 2, 1.0)
    np.testing.assert_allclose(slope, -np.tan(np.radians(20)) * np.cos(azimuth), atol=1e-5)


def test_the_labels_of_a_drive_lie_on_its_true_map():
    random = np.random.default_rng(5)
    world = draw_drive(random, 40)
    truth = true_map(world)
    for sweep, found in list(simulate_drive(random, 40, world=world))[::13]:
        pose = sweep.world_from_sensor
        placed = found.map(lambda line, pose=pose: line @ pose[:2, :2].T + pose[:2, 3])
        assert nearest_m(np.concatenate(placed.lines), truth.lines).max() < 1e-6
        assert nearest_m(np.concatenate(placed.edges), truth.edges).max() < 1e-6


def test_a_drive_keeps_the_paint_of_lines_without_a_label():
    config = SimulationConfig(max_boundaries=1)
    world = draw_drive(np.random.default_rng(5), 40)
    bare, kept = (
        render(np.random.default_rng(0), world, config, keep_paint=keep) for keep in (False, True)
    )
    assert len(bare.boundaries) == len(kept.boundaries) == 1
    assert kept.sweep.intensity.sum() > bare.sweep.intensity.sum()
