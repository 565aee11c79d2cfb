import dataclasses
import functools
import json

import numpy as np
import pytest
import tensorflow as tf

from drivecore.errors import InputError
from drivecore.formats.tracks import native
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene
from human_input.irl import following, recorded_study
from human_input.irl.config import RecordedConfig
from human_input.irl.drivers import hold_out, label_drivers
from human_input.irl.lanes import Lanes
from human_input.irl.recordings import collect
from human_input.irl.reward_file import load_reward
from tests.commands.manual import run_command
from tests.made_up import TIME_S, csv_text, moved, street, tracks_of

RADIUS_M = 200.0


def on_the_bend(along_m, left_m=0.0):
    angle_rad, radius_m = along_m / RADIUS_M, RADIUS_M - left_m
    return np.stack([radius_m * np.sin(angle_rad), RADIUS_M - radius_m * np.cos(angle_rad)], -1)


def platoon(seed):
    """Simulated drivers on a bend, each of whom takes on the speed of the one ahead."""
    rng = np.random.default_rng(seed)
    along_m, speed_mps, rows = np.arange(6) * 25.0, rng.uniform(8, 16, 6), []
    for _ in TIME_S:
        pull = 0.4 * np.diff(speed_mps, append=speed_mps[-1]) + rng.normal(0, 0.5, 6)
        speed_mps = speed_mps + 0.1 * pull
        rows.append(along_m := along_m + 0.1 * speed_mps)
    left_m = 0.2 * np.sin(TIME_S[:, None] * rng.uniform(0.5, 1, 6))
    paths = dict(zip("abcdef", on_the_bend(np.array(rows), left_m).swapaxes(0, 1), strict=True))
    lanes = [
        (Element.LANE, on_the_bend(np.linspace(at, at + 60, 13))) for at in range(-60, 360, 60)
    ]
    return Scene(f"platoon{seed}", tracks_of(paths), RoadMap.from_shapes(lanes))


def cases_of(scene):
    return collect([scene], 6, 1.0, 1000).cases


command = functools.partial(run_command, "human-input", "irl")


def test_a_lane_is_followed_through_its_links_and_only_in_its_direction():
    lanes = Lanes(platoon(0).road_map)
    frame, xy = lanes.frame_at(on_the_bend(10.0), 0.05), on_the_bend(np.array([10.0, 130.0]), 1.0)
    places = frame.lane_from_world(xy)
    np.testing.assert_allclose(places - (places[0, 0], 0), [[0, 1], [120, 1]], atol=0.05)
    np.testing.assert_allclose(frame.world_from_lane(places), xy, atol=0.01)
    assert lanes.frame_at(on_the_bend(10.0), np.pi) is None
    assert lanes.frame_at(on_the_bend(10.0, 8.0), 0.05) is None


def test_the_inferred_controls_reproduce_the_track():
    cases = cases_of(platoon(0))
    controls = tf.constant(following.controls_of(cases.situation, cases.future))
    np.testing.assert_allclose(
        following.roll_out(cases.situation, controls)[0], cases.future, atol=1e-9
    )


def test_a_situation_depends_on_neither_the_future_nor_the_frame():
    scene = platoon(0)
    later = scene.tracks.time_s > 1.0 + 1e-9
    altered = dataclasses.replace(scene.tracks, xy=scene.tracks.xy + 2.0 * later[:, None])
    expected = cases_of(scene).situation
    for other in (dataclasses.replace(scene, tracks=altered), moved(scene, (4e5, 5e6), 2.0)):
        for found, wanted in zip(cases_of(other).situation, expected, strict=True):
            np.testing.assert_allclose(found[:6], wanted[:6], atol=1e-5)


def test_a_driver_repeated_in_another_snippet_stays_on_one_side():
    rng = np.random.default_rng(0)
    first, second, third = np.cumsum(rng.uniform(0.5, 1.5, (3, 60, 2)), axis=1)
    steady = np.arange(120.0).reshape(60, 2)
    paths = [first, first[20:, ::-1] + 500, second, third, steady, steady + 9]
    drivers = label_drivers(["a", "b", "c", "c", "d", "e"], paths)
    assert drivers.tolist() == [0, 0, 1, 1, 2, 3]
    held_out = hold_out(drivers, 0.5, rng)
    assert len(set(drivers[held_out])) == 2
    assert not set(drivers[held_out]) & set(drivers[~held_out])


def test_the_command_learns_car_following_from_tracks(tmp_path):
    native.write_scenes(tmp_path / "tracks.scenes", [platoon(seed) for seed in range(4)])
    command(f"--data={tmp_path / 'tracks.scenes'}", f"--out={tmp_path / 'out'}", "--seeds=1")
    results = json.loads((tmp_path / "out/results.json").read_text())
    errors_m = {method: found["final_error_m"]["mean"] for method, found in results.items()}
    assert errors_m.pop("irl") < 0.7 * min(errors_m.values())
    assert errors_m.pop("least_squares") < min(errors_m.values())
    reward = load_reward(tmp_path / "out/reward.json", following.DriverFeatures._fields)
    ahead = cases_of(platoon(9)).situation
    slower = ahead._replace(
        leader_speed_mps=ahead.leader_speed_mps - 2, flow_speed_mps=ahead.flow_speed_mps - 2
    )
    ends_m = [
        following.predict(one, reward.planning_weights, 6)[:, -1, 0] for one in (ahead, slower)
    ]
    assert np.mean(ends_m[0] - ends_m[1]) > 1
    with pytest.raises(SystemExit, match="another folder"):
        command(f"--out={tmp_path / 'out'}")


def test_data_that_cannot_teach_is_refused_by_name(tmp_path):
    (tmp_path / "plain.csv").write_text(csv_text(street()))
    with pytest.raises(SystemExit, match=r"plain\.csv: has no lane map"):
        command(f"--data={tmp_path / 'plain.csv'}", f"--out={tmp_path / 'out'}")
    elsewhere = dataclasses.replace(street(), road_map=moved(street(), 500.0).road_map)
    for scene, cause in (
        (elsewhere, "no vehicle that drives along"),
        (street(cars=2), "2 drivers"),
    ):
        native.write_scenes(tmp_path / "few.scenes", [scene])
        with pytest.raises(InputError, match=cause):
            recorded_study.run(tmp_path / "few.scenes", RecordedConfig())


@pytest.mark.long
@pytest.mark.parametrize("folder", ["commonroad", "argoverse2/motion-forecasting", "taf-bw"])
def test_real_drivers_are_predicted_better_than_by_constant_velocity(drive_data, folder):
    found = recorded_study.run(drive_data / folder, RecordedConfig(seeds=1)).summary()
    assert found["irl"]["gain_percent"]["mean"] > 5
