"""What the bundled weights must make of plain situations."""

import numpy as np
import pytest

import rotr_tf
from drivecore.scene import Scene, Tracks
from rotr_tf.metrics import IMPOSSIBLE_MPS2
from tests.made_up import street

TIME_S = np.arange(41) / 10
CLASSES = ("vehicle", "cyclist", "pedestrian")


@pytest.fixture(scope="module")
def predictor():
    return rotr_tf.load()


def along_x(speed_mps, y=0.0):
    return np.column_stack([speed_mps * (TIME_S - 4), np.full(len(TIME_S), y)])


def scene_of(kind, *paths):
    """Every path ends at 4 s."""
    track = np.repeat(np.arange(len(paths)), [len(xy) for xy in paths])
    time_s = np.concatenate([TIME_S[-len(xy) :] for xy in paths])
    ids = [str(number) for number in range(len(paths))]
    return Scene("plain", Tracks.from_rows(ids, track, time_s, np.vstack(paths), classes=kind))


@pytest.mark.parametrize(
    ("kind", "speed_mps", "within_m"),
    [("pedestrian", 1.0, 0.2), ("pedestrian", 1.6, 0.2), ("cyclist", 5, 1), ("vehicle", 14, 2)],
)
def test_whoever_moves_steadily_goes_on(predictor, kind, speed_mps, within_m):
    end = predictor.predict(scene_of(kind, along_x(speed_mps)), classes=CLASSES).xy[0, 0, -1]
    assert np.hypot(*(end - [5 * speed_mps, 0])) < within_m


def test_parked_cars_stay_however_their_positions_jitter(predictor):
    rng = np.random.default_rng(0)
    cars = [rng.normal([7 * number, 0], 0.04, (len(TIME_S), 2)) for number in range(8)]
    ends = predictor.predict(scene_of("vehicle", *cars)).xy[:, 0, -1]
    assert np.hypot(*(ends - [xy.mean(axis=0) for xy in cars]).T).mean() < 0.3


def test_a_car_that_was_seen_once_follows_the_traffic_beside_it(predictor):
    ends = predictor.predict(scene_of("vehicle", np.zeros((1, 2)), along_x(20, 4))).xy[0, :, -1]
    assert ends[0, 0] > 40
    assert abs(ends[0, 1]) < 5
    assert np.ptp(ends[:, 0]) > 30


def test_a_lone_car_that_was_seen_once_may_go_anywhere(predictor):
    ends = predictor.predict(scene_of("vehicle", np.zeros((1, 2)))).xy[0, :, -1]
    assert np.hypot(*ends[0]) < 3
    assert (ends.min(axis=0) < -10).all()
    assert (ends.max(axis=0) > 10).all()


def test_paths_reach_eight_seconds_and_can_be_driven(predictor):
    xy = predictor.at(8, 0.1).predict(street(), 3.0).xy
    assert xy.shape[1:] == (6, 80, 2)
    assert np.linalg.norm(np.diff(xy, 2, axis=2), axis=-1).max() / 0.1**2 < IMPOSSIBLE_MPS2
