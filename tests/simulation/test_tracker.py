import numpy as np
import pytest

from drivecore.scene import AgentClass
from rotr_tf.simulation.drivers import BICYCLE, Body
from rotr_tf.simulation.motion import Traffic
from rotr_tf.simulation.tracker import Tracker

CAR = Body(AgentClass.VEHICLE, "passenger", 4.5, 1.8)
TIME_S = np.arange(201) / 10


def eastbound(agents, along_m=10 * TIME_S - 100, body=CAR):
    """Agent i drives along y = 4 i."""
    xy = np.stack(np.broadcast_arrays(along_m, 4.0 * np.arange(agents)[:, None]), axis=-1)
    return Traffic([body] * agents, TIME_S, xy, np.zeros(xy.shape[:2]))


def observe(tracker, traffic):
    rng = np.random.default_rng(0)
    return tracker.observe(traffic, tracker.viewpoints(traffic, rng), rng)


def test_the_default_tracker_records_the_truth():
    traffic = eastbound(3, body=BICYCLE)
    tracks = observe(Tracker(), traffic)
    np.testing.assert_array_equal(tracks.xy, traffic.xy.reshape(-1, 2))
    np.testing.assert_array_equal(tracks.classes, AgentClass.CYCLIST)
    np.testing.assert_allclose(tracks.size_m[:, 0], BICYCLE.length_m)


def test_headings_and_sizes_can_be_withheld():
    tracks = observe(Tracker(headings=False, sizes=False), eastbound(1))
    assert np.isnan(tracks.heading_rad).all()
    assert np.isnan(tracks.size_m).all()


@pytest.mark.parametrize(("fault", "correlation"), [("white_m", 0.0), ("drift_m", 1.0)])
def test_noise_has_its_size_and_persistence(fault, correlation):
    tracks = observe(Tracker(**{fault: 0.2}), eastbound(100))
    error_m = tracks.xy[:, 0].reshape(100, -1) - (10 * TIME_S - 100)
    assert np.percentile(abs(error_m), 68) == pytest.approx(0.2, rel=0.25)
    measured = np.corrcoef(error_m[:, 1:].ravel(), error_m[:, :-1].ravel())[0, 1]
    assert measured == pytest.approx(correlation, abs=0.05)


def test_smoothing_removes_jitter():
    raw, smooth = (observe(Tracker(white_m=0.1, smoothing_s=s), eastbound(1)) for s in (0, 1.5))
    assert smooth.xy[:, 1].std() < 0.5 * raw.xy[:, 1].std()


def test_keyframes_turn_steady_acceleration_into_steps():
    traffic = eastbound(1, along_m=TIME_S**2 / 2)
    x_m = observe(Tracker(keyframes_s=3), traffic).xy[:, 0]
    acceleration_mps2 = np.diff(x_m, 2) * 100
    assert np.median(acceleration_mps2) < 0.3
    assert np.abs(x_m - TIME_S**2 / 2).max() < 4


def test_a_vehicle_that_returns_to_view_has_a_new_name():
    tracks = observe(Tracker(range_m=50), eastbound(1, along_m=100 * np.sin(TIME_S * np.pi / 20)))
    assert len(tracks) == 2
    assert tracks.xy[:, 0].max() < 50


def test_an_on_board_sensor_moves_with_the_traffic():
    traffic = eastbound(2)
    assert len(observe(Tracker(range_m=20, on_board=True), traffic).xy) == 2 * len(TIME_S)
    assert observe(Tracker(range_m=20), traffic) is None


def test_losses_leave_both_gaps_and_broken_tracks():
    tracks = observe(Tracker(losses_per_s=0.1), eastbound(30))
    assert len(tracks) > 30
    assert (np.diff(tracks.time_s) > 0.15).any()


def test_uneven_frames_stay_in_order():
    gaps_s = np.diff(Tracker(rate_hz=25, uneven=True).frame_times(60, np.random.default_rng(0)))
    assert 0 < gaps_s.min() < 0.03
    assert gaps_s.max() > 0.07


def test_random_trackers_respect_the_highest_rate():
    rng = np.random.default_rng(0)
    assert {Tracker.random(5, rng).rate_hz for _ in range(300)} == {2, 5}
