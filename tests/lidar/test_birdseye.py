import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from drivecore.errors import InputError, UserError
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import (
    CHANNELS,
    PAPER,
    BirdseyeConfig,
    birdseye,
    points_in_view,
    to_metres,
    to_pixels,
)
from hrnet_maps.birdseye.ground import find_ground
from tests.lidar.roads import LINES_Y, flat, road_sweep, with_box

ALL = BirdseyeConfig(rows=96, columns=480, channels=CHANNELS)
Y = to_metres(np.stack([np.zeros(480), np.arange(480)], axis=-1), ALL)[:, 1]
RELIEFS = {
    "flat": flat,
    "tilted": lambda x, y: -0.045 * x + 0.04 * y,
    "cambered": lambda x, y: -0.03 * np.abs(y),
    "hill": lambda x, y: 0.0012 * np.maximum(x - 10, 0) ** 2,
    "crest": lambda x, y: -0.0005 * x**2,
}


def channels(sweep):
    return dict(zip(CHANNELS, np.moveaxis(birdseye(sweep, ALL), -1, 0), strict=True))


def profile(sweep, name="contrast"):
    """Returns [column] a channel's mean over the returns from 5 to 20 m ahead."""
    image = channels(sweep)
    return image[name][56:86].sum(axis=0) / (image["occupancy"][56:86].sum(axis=0) + 1e-6)


def ground_of(sweep):
    xyz, _ = points_in_view(sweep, 48, 24)
    return xyz, find_ground(xyz, 48, 24)


def test_the_car_is_at_the_bottom_and_left_is_left():
    corners = to_pixels(np.array([[0.0, 0.0], [48.0, 24.0]]), PAPER)
    np.testing.assert_allclose(corners, [[959.5, 479.5], [-0.5, -0.5]])
    xy = np.array([[3.3, -7.1]])
    np.testing.assert_allclose(to_metres(to_pixels(xy, ALL), ALL), xy)


def test_the_papers_image_has_one_channel_in_which_paint_is_brightest():
    image = birdseye(road_sweep(lines_y=[1.775]), PAPER)
    assert image.shape == (960, 960, 1)
    assert image.dtype == np.float32
    assert abs(image.sum(axis=0).argmax() - 444) <= 1


@pytest.mark.parametrize("relief", RELIEFS)
def test_paint_stands_out_though_lasers_differ_by_as_much(relief):
    found = profile(road_sweep(RELIEFS[relief], paint=0.15, bias=0.15))
    distance = np.abs(Y[:, None] - LINES_Y).min(axis=1)
    assert found[distance < 0.01].min() > 0.5
    assert found[(distance > 0.3) & (np.abs(Y) < 12)].max() < 0.2


@pytest.mark.parametrize("y", [1.70, 1.725, 1.75, 1.78])
def test_a_line_keeps_its_position_within_a_pixel(y):
    near = np.abs(Y - y) < 0.3
    weights = profile(road_sweep(lines_y=[y]))[near]
    assert np.average(Y[near], weights=weights**2) == pytest.approx(y, abs=0.02)


def test_the_edge_of_a_bright_verge_is_not_a_line():
    sweep = road_sweep(lines_y=[])
    sweep.intensity[sweep.xyz[:, 1] < -3] += 0.2
    assert profile(sweep)[np.abs(Y) < 12].max() < 0.25


def test_a_kerb_shows_in_the_height():
    found = profile(road_sweep(lambda x, y: 0.12 * (y < -4)), "height")
    assert found[np.abs(Y + 4.35) < 0.1].mean() - found[np.abs(Y + 3.65) < 0.1].mean() > 0.4


@pytest.mark.parametrize(("scale", "lift_m"), [(255, 0), (65535, 1.8), (1e-3, -2.2), (1, 2.8)])
def test_scale_order_and_height_change_nothing(scale, lift_m):
    """Guards against results that depend on how intensity is stored."""
    sweep = with_box(road_sweep(RELIEFS["cambered"], bias=0.1), (9, -1, -1.5), (13, 1, -0.3))
    order = np.random.default_rng(0).permutation(len(sweep.xyz))
    other = Sweep(
        "other", sweep.xyz[order] + np.float32([0, 0, lift_m]), sweep.intensity[order] * scale
    )
    difference = np.abs(birdseye(other, ALL) - birdseye(sweep, ALL))
    assert np.count_nonzero(difference > 0.01) < 20  # A point may round across a threshold.


def test_a_mirrored_sweep_gives_the_mirrored_image():
    sweep = road_sweep(bias=0.1)
    mirrored = dataclasses.replace(sweep, xyz=sweep.xyz * np.float32([1, -1, 1]))
    assert np.abs(birdseye(mirrored, ALL)[:, ::-1] - birdseye(sweep, ALL)).max() < 0.05


def test_paint_shows_on_asphalt_that_reads_zero():
    sweep = road_sweep()
    found = profile(dataclasses.replace(sweep, intensity=np.float32(sweep.intensity > 0.42)))
    assert found[np.abs(Y - 1.75) < 0.01] > 0.9
    assert found[np.abs(Y) < 1].max() < 0.01


@pytest.mark.parametrize("height_m", [0.6, 1.8, 4.0])
@pytest.mark.parametrize("relief", RELIEFS)
def test_the_ground_is_found(relief, height_m):
    xyz, ground = ground_of(road_sweep(RELIEFS[relief], height_m=height_m))
    assert ground.on_ground.mean() > 0.99
    assert np.quantile(np.abs(ground.height_m), 0.95) < 0.05
    np.testing.assert_allclose(ground.drape(xyz[::99, :2]), xyz[::99], atol=0.25)


def test_vehicles_walls_and_the_own_bonnet_are_not_ground():
    sweep = road_sweep(lines_y=[])
    boxes = [
        ((0, -0.9, -0.9), (2.2, 0.9, -0.8)),
        ((6, -1, -1.55), (10.5, 1, -0.4)),
        ((2, 2.5, -1.5), (20, 5, 1.5)),
        ((0, -6, -1.8), (40, -5.9, 1)),
    ]
    for low, high in boxes:
        sweep = with_box(sweep, low, high)
    xyz, intensity = points_in_view(sweep, 48, 24)
    on_ground = find_ground(xyz, 48, 24).on_ground
    assert on_ground[intensity > 0.8].mean() < 0.005
    assert on_ground[intensity < 0.8].mean() > 0.95
    row, column = np.round(to_pixels(np.array([6.1, 0.05]), ALL)).astype(int)
    assert channels(sweep)["obstacle"][row, column - 3 : column + 3].all()


def test_reflections_from_below_the_road_do_not_move_it():
    sweep = road_sweep()
    sweep.xyz[::997, 2] -= 2.5
    xyz, ground = ground_of(sweep)
    assert ground.on_ground[xyz[:, 2] > -2].mean() > 0.99


def test_no_point_in_view_is_an_error_that_states_the_extent():
    """Guards against a crash on empty input."""
    far = Sweep("far", np.float32([[500, 100, 3], [620, 140, 9]]), np.float32([1, 2]))
    with pytest.raises(InputError, match=r"far: has no point in view.*x 500.0 to 620.0"):
        birdseye(far, ALL)


def test_no_points_give_a_blank_image():
    assert not birdseye(Sweep("none", np.empty((0, 3)), np.empty(0)), ALL).any()


def test_constant_intensity_is_an_error():
    """Guards against results that depend on how intensity is stored."""
    sweep = road_sweep()
    sweep.intensity[:] = 100
    with pytest.raises(InputError, match="constant intensity 100"):
        birdseye(sweep, ALL)


def test_an_unknown_channel_is_refused():
    with pytest.raises(UserError, match="channels must be"):
        BirdseyeConfig(channels=("colour",))


@given(
    arrays(np.float32, (12, 2), elements=st.floats(0, 1, width=32)),
    arrays(np.float32, (12, 2), elements=st.floats(width=32), fill=st.nothing()),
)
def test_any_cloud_gives_a_bounded_image_or_a_message(places, z_and_intensity):
    xyz = np.column_stack([places * 48 - (0, 24), z_and_intensity[:, 0]])
    try:
        image = birdseye(Sweep("any", xyz, z_and_intensity[:, 1]), ALL)
    except InputError:
        return
    assert (np.abs(image) <= 1.001).all()
