import numpy as np
import pytest

from drivecore.scene import AgentClass
from rotr_tf.simulation.drivers import Body
from rotr_tf.simulation.engine import STEP_S, Journey
from rotr_tf.simulation.motion import naturalise

TRUCK = Body(AgentClass.VEHICLE, "truck", 10.0, 2.5)
STEPS_S = np.arange(0, 30, STEP_S)
FRAMES_S = np.arange(20, 280) / 10


def northbound(along_m, copies=20):
    front_xy = np.stack([np.zeros_like(along_m), along_m], axis=-1)
    journey = Journey(TRUCK, STEPS_S, front_xy, np.full(len(STEPS_S), np.pi / 2))
    return naturalise([journey] * copies, FRAMES_S, np.random.default_rng(0))


def test_a_waiting_vehicle_stands_still_half_its_length_behind_the_bumper():
    traffic = northbound(np.zeros_like(STEPS_S))
    assert np.ptp(traffic.xy, axis=1).max() < 1e-6
    np.testing.assert_allclose(traffic.xy[..., 1], -5, atol=0.01)
    np.testing.assert_allclose(traffic.heading_rad, np.pi / 2, atol=0.1)


def test_an_instant_stop_becomes_braking_that_ends_at_the_same_place():
    along_m = northbound(np.minimum(5 * STEPS_S, 60)).xy[..., 1]
    assert np.diff(along_m, 2).min() * 100 > -6
    assert np.diff(along_m).min() > -0.01
    np.testing.assert_allclose(along_m[:, -1], 55, atol=0.05)


def test_drivers_vary_their_speed_and_wander_within_the_lane():
    xy = northbound(10 * STEPS_S).xy
    speed_mps = np.diff(xy[..., 1]) * 10
    assert speed_mps.mean() == pytest.approx(10, abs=0.2)
    assert 0.2 < speed_mps.std() < 1
    assert 0.1 < xy[..., 0].std(axis=1).mean() < 0.4
