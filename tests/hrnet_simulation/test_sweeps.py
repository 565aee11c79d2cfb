import dataclasses
from concurrent import futures

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrnet_maps.simulation import SimulationConfig, labels, sensors, simulate
from hrnet_maps.simulation.drive import simulate_drive
from hrnet_maps.simulation.obstacles import Obstacles
from hrnet_maps.simulation.road import Line, Mark, Road
from hrnet_maps.simulation.world import draw_world, render

CONFIG = SimulationConfig(setting="anywhere")
X = np.arange(-20.0, 71.0, 2.0)


def along(y_m):
    return np.c_[X, np.full(len(X), y_m)]


def plain_world(lines, panels=(), kerb_m=0.0, pitch=0.0):
    """Flat, even asphalt 16 m wide, under a dense and faultless sensor."""
    painted = [Line(along(y_m), np.full(len(X), mark)) for y_m, mark in lines]
    road = Road(painted, [np.c_[along(0), np.full(len(X), 8.0)]], along(0))
    world = draw_world(np.random.default_rng(0), road, CONFIG)
    verge = world.ground.left._replace(
        shoulder_m=0.2, kerb_m=kerb_m, land_roughness_m=0.0, land_slope=0.0, pavement_m=20.0
    )
    even = dict.fromkeys(("roll", "sag", "camber", "waves_m", "blotches", "polish"), 0.0)
    faultless = {"gain": np.ones(64), "bias": np.zeros(64), "falloff": 0.0, "floor": 0.0}
    return dataclasses.replace(
        world,
        ground=world.ground._replace(**even, pitch=pitch, left=verge, right=verge),
        strokes=world.strokes[world.strokes[:, 6] >= 0],
        obstacles=Obstacles(np.reshape(panels, (-1, 8)).astype(float), []),
        scanner=sensors.Spinning(np.linspace(-20, -1, 64), 0.2),
        mount=world.mount._replace(
            x_m=0.0, height_m=2.0, range_noise_m=0.0, laser_lift_m=np.zeros(64)
        ),
        response=world.response._replace(**faultless, noise=0.05, contrast=10.0, levels=10.0),
        ground_z_m=-2.0,
    )


def scan(world, config=CONFIG, **options):
    return render(np.random.default_rng(1), world, config, **options)


def paint_of(sweep):
    return sweep.xyz[(sweep.intensity > 30) & (np.abs(sweep.xyz[:, 1]) < 7.5)]


@given(st.integers(0, 2**32), st.sampled_from(["training", "unseen"]))
def test_any_sweep_is_finite_and_its_labels_lead_ahead_in_view(seed, kind):
    config = dataclasses.replace(CONFIG, sensors=kind)
    sweep, boundaries = simulate(np.random.default_rng(seed), config)
    assert sweep.xyz.dtype == sweep.intensity.dtype == np.float32
    assert np.isfinite(sweep.xyz).all() and np.ptp(sweep.intensity) > 0
    assert len(boundaries) <= 8
    for x, y in (line.T for line in boundaries):
        assert (np.diff(x) > 0).all() and x[0] >= 0 and x[-1] <= 48 and np.abs(y).max() <= 24


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("anywhere", (750_919, 17_948_013, 51_814)), ("motorway", (479_652, 7_422_272, 80_170))],
)
def test_the_settings_of_published_figures_never_change(setting, expected):
    config = SimulationConfig(setting=setting)
    made = [simulate(np.random.default_rng(seed), config) for seed in range(20)]
    intensity = sum(sweep.intensity.sum(dtype=float) for sweep, _ in made)
    labels_m = sum(np.abs(line).sum() for _, lines in made for line in lines)
    found = (sum(len(sweep.xyz) for sweep, _ in made), intensity, labels_m)
    assert found == pytest.approx(expected, rel=1e-3)  # Processors round a few rays differently.


def test_threads_give_the_same_sweeps_and_every_count_occurs():
    def summary(seed):
        sweep, boundaries = simulate(np.random.default_rng(seed), CONFIG)
        return len(boundaries), sweep.xyz.sum(), sweep.intensity.sum()

    with futures.ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(summary, range(150)))
    assert threaded[:30] == [summary(seed) for seed in range(30)]
    assert {count for count, *_ in threaded} == set(range(9))


def test_paint_lies_on_its_labels_which_continue_through_dashes_and_the_blind_zone():
    sweep, boundaries, unseen = scan(plain_world([(-2.0, Mark.DASHED), (3.0, Mark.DOUBLE)]))
    assert [line[[0, -1]].tolist() for line in boundaries] == [
        [[0, 3], [48, 3]],
        [[0, -2], [48, -2]],
    ]
    assert boundaries.types == ["double", "dashed"] and boundaries.edges is None
    y = paint_of(sweep)[:, 1]
    assert unseen == 0 and np.abs(y[y < 0] + 2).max() < 0.25
    assert np.abs(y[y > 0] - 3).max() < 0.35 and (y > 3.05).any() and ((y > 0) & (y < 2.95)).any()


def test_returns_lie_on_a_tilted_road_and_on_the_pavement_above_it():
    x, y, z = scan(plain_world([], kerb_m=0.15, pitch=0.03)).sweep.xyz.T
    height = z + 2 - 0.03 * x
    np.testing.assert_allclose(height[np.abs(y) < 8], 0, atol=0.005)
    np.testing.assert_allclose(height[np.abs(y) > 9], 0.15, atol=0.01)


def test_a_panel_casts_a_shadow_and_a_line_hidden_by_one_has_no_label():
    wall = (-20, 4, 70, 4, -0.3, 5, 1, 0)
    sweep, boundaries, unseen = scan(plain_world([(6.0, Mark.SOLID), (2.0, Mark.SOLID)], wall))
    assert sweep.xyz[sweep.xyz[:, 0] > 1, 1].max() < 4.2
    assert [line[0, 1] for line in boundaries] == [2] and unseen == 1


@pytest.mark.parametrize("setting", ["anywhere", "streets"])
def test_a_line_without_a_label_leaves_no_paint(setting):
    world = plain_world([(5.0, Mark.SOLID), (-2.0, Mark.SOLID)])
    sweep, boundaries, _ = scan(world, SimulationConfig(max_boundaries=1, setting=setting))
    assert [line[0, 1] for line in boundaries] == [-2] and paint_of(sweep)[:, 1].max() < 0


def test_accumulated_scans_agree():
    world = plain_world([(2.0, Mark.SOLID)])
    one, three = (paint_of(scan(world, scans_m=scans).sweep) for scans in ([0], [-1.0, 0, 1.0]))
    assert len(three) > 2 * len(one) and np.abs(three[:, 1] - 2).max() < 0.3


@pytest.mark.parametrize(
    ("count", "clarity", "spread_m", "visible"),
    [(6, 4, 4, True), (5, 50, 9, False), (24, 2, 9, True), (99, 1.9, 9, False), (99, 9, 3, False)],
)
def test_the_evidence_rule(count, clarity, spread_m, visible):
    xy = np.c_[np.linspace(0, spread_m, count), np.zeros(count)]
    assert labels.has_evidence(xy, np.full(count, clarity)) == visible


def test_lines_are_turned_to_lead_ahead_and_cut_at_the_side():
    boundary, _ = labels.boundary_of(np.array([[40.0, 40.0], [10.0, 10.0], [-10.0, 10.0]]))
    np.testing.assert_allclose(boundary, [[0, 10], [10, 10], [24, 24]])
    boundary, across_m = labels.boundary_of(np.array([[20.0, -30.0], [20.0, 30.0]]))
    assert len(boundary) == 0 and across_m == pytest.approx(48)


def test_training_never_draws_an_unseen_sensor():
    def design(scanner):
        return getattr(scanner, "curve", scanner.lasers)

    random = np.random.default_rng(0)
    trained = {design(sensors.draw_scanner(random, CONFIG)) for _ in range(3000)}
    assert {32, 64, "rosette", "raster"} <= trained
    assert not trained & set(map(design, sensors.UNSEEN.values()))


def test_the_labels_of_a_drive_agree_in_the_world():
    from drivecore.geometry import distance_to_lines

    drive = list(simulate_drive(np.random.default_rng(3), 6))
    first, last = (
        [line @ s.world_from_sensor[:2, :2].T + s.world_from_sensor[:2, 3] for line in lines]
        for s, lines in (drive[0], drive[-1])
    )
    assert drive[-1][0].world_from_sensor[0, 3] == pytest.approx(6, abs=0.2)
    assert min(distance_to_lines(b[:3], a).max() for a in first for b in last) < 1e-6
