import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecore.scene import AgentClass
from rotr_tf.simulation.engine import Traffic
from rotr_tf.simulation.faults import Faults
from rotr_tf.simulation.movers import STEP_S, random_movers
from rotr_tf.simulation.tracker import Tracker

STEPS_S = STEP_S * np.arange(-5, 106)
TIME_S = np.arange(201) / 10


def steady(time_s):
    return 10 * time_s - 100


def traffic_at(xy, agent_class=AgentClass.VEHICLE):
    movers = random_movers(np.full(len(xy), agent_class), np.random.default_rng(0))
    xy = np.broadcast_to(xy, (len(xy), len(STEPS_S))).astype(complex)
    return Traffic(movers, STEPS_S, xy, np.ones_like(xy))


def eastbound(agents, along_m=steady, agent_class=AgentClass.VEHICLE):
    """Agent i drives along y = 4 i."""
    return traffic_at(along_m(STEPS_S) + 4j * np.arange(agents)[:, None], agent_class)


def observe(tracker, traffic, seed=0):
    rng = np.random.default_rng(seed)
    viewpoints = tracker.viewpoints(traffic, rng)
    return tracker.observe(traffic, viewpoints, tracker.frame_times(20, rng), rng)


def speeds_with(**faults):
    return np.diff(observe(Tracker(Faults(**faults)), eastbound(1)).xy[:, 0]) * 10


def test_the_default_tracker_records_the_truth():
    traffic = eastbound(1, lambda time_s: time_s**2 / 2, AgentClass.CYCLIST)
    tracks = observe(Tracker(), traffic)
    np.testing.assert_allclose(tracks.xy[:, 0], TIME_S**2 / 2, atol=1e-3)
    np.testing.assert_array_equal(tracks.classes, AgentClass.CYCLIST)
    np.testing.assert_allclose(tracks.size_m[:, 0], traffic.movers["length_m"], atol=0.05)


def test_headings_sizes_and_classes_can_be_withheld():
    tracker = Tracker(headings=False, sizes=False, classes=False)
    tracks = observe(tracker, eastbound(1, agent_class=AgentClass.CYCLIST))
    assert np.isnan(tracks.heading_rad).all()
    assert np.isnan(tracks.size_m).all()
    assert tracks.classes == AgentClass.VEHICLE


def test_some_cyclists_are_taken_for_pedestrians():
    tracks = observe(Tracker(mistaken_share=0.3), eastbound(50, agent_class=AgentClass.CYCLIST))
    assert 0.15 < np.mean(tracks.classes == AgentClass.PEDESTRIAN) < 0.45


@pytest.mark.parametrize(("fault", "correlation"), [("white_m", 0.0), ("drift_m", 1.0)])
def test_noise_has_its_size_and_persistence(fault, correlation):
    tracks = observe(Tracker(Faults(**{fault: 0.2})), eastbound(100))
    error_m = tracks.xy[:, 0].reshape(100, -1) - steady(TIME_S)
    assert np.percentile(abs(error_m), 68) == pytest.approx(0.18, rel=0.25)
    measured = np.corrcoef(error_m[:, 1:].ravel(), error_m[:, :-1].ravel())[0, 1]
    assert measured == pytest.approx(correlation, abs=0.05)


def test_smoothing_removes_jitter_and_may_slow_the_ends():
    assert speeds_with(white_m=0.1, smoothing_s=1.5).std() < 0.2 * speeds_with(white_m=0.1).std()
    np.testing.assert_allclose(speeds_with(smoothing_s=1.5), 10)
    assert speeds_with(smoothing_s=1.5, slow_ends=True)[[0, -1]].max() < 7


def test_a_filter_that_starts_from_rest_settles():
    speed_mps = speeds_with(settling_s=1.0)
    assert speed_mps[0] < 1
    assert speed_mps[50] == pytest.approx(10, abs=0.1)


def test_stale_frames_repeat_a_position_and_then_catch_up():
    speed_mps = speeds_with(stale_share=0.1)
    assert 0.04 < np.mean(speed_mps == 0) < 0.16
    assert speed_mps.mean() == pytest.approx(10, abs=0.1)


def test_keyframes_turn_steady_acceleration_into_steps():
    traffic = eastbound(1, lambda time_s: time_s**2 / 2)
    x_m = observe(Tracker(Faults(keyframes_s=3)), traffic).xy[:, 0]
    assert np.median(np.diff(x_m, 2) * 100) < 0.3
    assert np.abs(x_m - TIME_S**2 / 2).max() < 4


def test_a_vehicle_that_returns_to_view_has_a_new_name():
    traffic = eastbound(1, lambda time_s: 100 * np.sin(time_s * np.pi / 20))
    tracks = observe(Tracker(range_m=50), traffic)
    assert len(tracks) == 2
    assert tracks.xy[:, 0].max() < 53


def test_an_on_board_sensor_moves_with_the_traffic():
    traffic = eastbound(2)
    assert len(observe(Tracker(range_m=20, on_board=True), traffic).xy) == 2 * len(TIME_S)
    assert observe(Tracker(range_m=20), traffic) is None


def test_a_vehicle_hides_only_what_is_behind_it():
    tracks = observe(Tracker(occluded=True), traffic_at([[15], [40], [40 + 6j], [-40]]))
    assert {tuple(xy) for xy in tracks.xy.round()} == {(15, 0), (40, 6), (-40, 0)}


def test_losses_leave_both_gaps_and_broken_tracks():
    tracks = observe(Tracker(losses_per_s=0.1), eastbound(30))
    assert len(tracks) > 30
    assert (np.diff(tracks.time_s) > 0.15).any()


def test_uneven_frames_stay_in_order():
    gaps_s = np.diff(Tracker(rate_hz=25, uneven=True).frame_times(60, np.random.default_rng(0)))
    assert 0 < gaps_s.min() < 0.035
    assert gaps_s.max() > 0.07


@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), max_rate_hz=st.floats(2, 25))
def test_no_tracker_moves_anyone_into_another_lane_or_passes_its_rate(seed, max_rate_hz):
    tracker = Tracker.on_road(max_rate_hz, np.random.default_rng(seed))
    tracks = observe(tracker, eastbound(4, lambda time_s: time_s), seed)
    assert tracker.rate_hz <= max_rate_hz
    for track in range(len(tracks)):
        y_m = tracks.xy[tracks.rows(track), 1]
        assert np.ptp(y_m) < 4
        assert abs(np.median(y_m) - 4 * round(np.median(y_m) / 4)) < 1
