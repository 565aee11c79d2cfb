import dataclasses
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
import shapely
import tensorflow as tf
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import optimize

from drivecore.errors import UserError
from drivecore.formats.sources import find_sources
from drivecore.roadmap import Element
from human_input.world import batches, optimizer, pictures, rewards, roads, tracks
from human_input.world.config import CAR_LENGTH_M, CAR_WIDTH_M, PlannerConfig, WorldConfig
from human_input.world.dynamics import Cars, roll_out
from human_input.world.env import FAILURE_REWARD, DrivingEnv, DrivingVectorEnv
from human_input.world.planner import Planner, plan_features
from human_input.world.simulator import Simulator
from human_input.world.state import observe, random_state, state_from

WORLD = WorldConfig()


def straight_on(observations):
    return np.zeros((len(observations), 2))


@pytest.fixture(scope="module")
def driven():
    simulator, rng = Simulator(), np.random.default_rng(0)
    return simulator.run(Planner(), simulator.reset(rng, 32), rng, 60)


def test_a_roll_out_is_the_papers_euler_steps():
    paper = WorldConfig(
        step_s=0.1, full_steering_per_m=1, full_acceleration_mps2=1, friction_per_s=1
    )
    controls = np.random.default_rng(0).uniform(-1, 1, (5, 2))
    state = np.array([-0.13, 0.0, np.pi / 2, 0.3])
    path = roll_out(paper, Cars(*tf.constant(state[:, None])), tf.constant(controls[None]))
    for (steer, push), found in zip(controls, np.array(path)[:, 0].T, strict=True):
        _, _, heading, speed = state
        rates = [speed * np.cos(heading), speed * np.sin(heading), speed * steer, push - speed]
        state = state + 0.1 * np.array(rates)
        np.testing.assert_allclose(found, state, atol=1e-12)


def test_the_rewards_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(1)
    state = tf.nest.map_structure(lambda a: tf.constant(a, tf.float64), random_state(WORLD, rng, 2))

    def reward(controls):
        return rewards.weigh(plan_features(WORLD, state, controls), rewards.EXPERT_WEIGHTS)

    controls, direction = tf.constant(rng.normal(0, 0.2, (2, 2, 8, 2)))
    with tf.GradientTape() as tape:
        tape.watch(controls)
        total = tf.reduce_sum(reward(controls))
    change = (
        np.sum(reward(controls + 1e-6 * direction) - reward(controls - 1e-6 * direction)) / 2e-6
    )
    assert np.sum(tape.gradient(total, controls) * direction) == pytest.approx(change, rel=1e-5)


def test_both_controls_have_a_barrier_and_the_fence_is_not_a_lane():
    assert rewards.barrier(
        tf.constant([[[1.2, 0]], [[0, -1.2]], [[1, -1]]])
    ).numpy() == pytest.approx([4, 4, 0], abs=1e-4)
    y_m = tf.constant([[0.0, 3.6, 7.2, -20.0]])
    nobody = Cars(*tf.zeros([4, 1, 0, 4]))
    amounts = rewards.features(
        WORLD, Cars(0 * y_m, y_m, 0 * y_m, 0 * y_m), tf.zeros([1, 4, 2]), nobody
    )
    np.testing.assert_allclose(amounts.lane[0], [1, 1, 0, 0], atol=1e-3)
    np.testing.assert_allclose(amounts.fence[0], [0, 0, 1, 1], atol=1e-3)


@given(st.integers(0, 2**32))
def test_crashes_are_overlapping_rectangles(seed):
    poses = np.random.default_rng(seed).uniform(-4, 4, (2, 3, 20))

    def boxes(x_m, y_m, heading_rad):
        box = shapely.box(-CAR_LENGTH_M / 2, -CAR_WIDTH_M / 2, CAR_LENGTH_M / 2, CAR_WIDTH_M / 2)
        turned = (shapely.affinity.rotate(box, angle, use_radians=True) for angle in heading_rad)
        return list(map(shapely.affinity.translate, turned, x_m, y_m))

    found = roads.overlap(*(Cars(*pose, None) for pose in poses))
    np.testing.assert_array_equal(found, shapely.intersects(*(boxes(*pose) for pose in poses)))


@pytest.mark.parametrize("changes", [{}, {"cars_per_lane": 0}, {"cars_per_lane": 2, "lanes": 2}])
def test_an_observation_holds_all_that_the_reward_depends_on(changes):
    world, rng = dataclasses.replace(WORLD, **changes), np.random.default_rng(2)
    state, controls = (
        random_state(world, rng, 16),
        tf.constant(rng.normal(0, 0.2, (16, 8, 2)), "float32"),
    )
    again = state_from(world, observe(world, state))
    expected = plan_features(world, state, controls)
    np.testing.assert_allclose(plan_features(world, again, controls), expected, atol=1e-3)


def test_an_observation_lists_a_lanes_cars_from_back_to_front():
    simulator, rng = Simulator(WorldConfig(lanes=1, cars_per_lane=4)), np.random.default_rng(0)
    gaps = simulator.run(straight_on, simulator.reset(rng, 8), rng, 60).observations[..., 5:9]
    assert (np.diff(gaps) > 0).all()


def test_the_optimiser_finds_what_scipy_finds():
    def height(points):
        x, y = points[:, 0, 0], points[:, 0, 1]
        return -((1 - x) ** 2) - 10 * (y - x**2) ** 2

    starts = np.random.default_rng(0).uniform(-1, 1, (6, 1, 2))
    best, _ = optimizer.maximize(height, tf.constant(starts), 40)
    reference = optimize.minimize(lambda point: -height(point[None, None])[0], [0, 0]).x
    np.testing.assert_allclose(best[:, 0], np.tile(reference, (6, 1)), atol=1e-3)


def test_the_expert_overtakes_safely_where_driving_straight_on_fails(driven):
    assert not driven.failed.any()
    assert np.abs(np.diff(np.round(driven.observations[..., 0]))).sum() >= 8
    simulator, rng = Simulator(), np.random.default_rng(0)
    blind = simulator.run(straight_on, simulator.reset(rng, 32), rng, 60)
    assert blind.failed[:, -1].mean() > 0.6
    assert not blind.valid[blind.failed[:, -2], -1].any()


def test_a_plan_does_not_depend_on_its_batch(driven):
    observations, expert = driven.observations[:, ::20], Planner(WORLD, PlannerConfig())
    np.testing.assert_allclose(expert(observations[3:8]), driven.controls[3:8, ::20], atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_check_env():
    check_env(gymnasium.make("human_input:DrivingWorld-v0").unwrapped, skip_render_check=True)
    assert isinstance(gymnasium.make_vec("DrivingWorld-v0", 2), DrivingVectorEnv)
    env = DrivingEnv(render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().shape[2] == 3


@pytest.mark.parametrize("action", [[0.0], [np.nan, 0.0]])
def test_bad_controls_are_refused(action):
    env = DrivingEnv()
    env.reset(seed=0)
    with pytest.raises(UserError, match="controls must"):
        env.step(np.array(action))


def test_a_failed_world_of_a_batch_starts_afresh_and_the_others_drive_on():
    env = DrivingVectorEnv(32)
    env.reset(seed=0)
    actions = np.zeros((32, 2))
    actions[0, 0] = 1
    while not (step := env.step(actions))[2][0]:
        pass
    observations, reward, terminated, _, info = step
    assert reward[0] < FAILURE_REWARD / 2
    assert (info["off_road"] | info["crashed"])[0]
    np.testing.assert_array_equal(env.state.car.x_m == 0, terminated)
    np.testing.assert_array_equal((observations == info["final_obs"]).all(axis=1), ~terminated)


EPISODE = """
import numpy as np
from human_input.world.config import WorldConfig
from human_input.world.env import DrivingEnv

def episode(seed):
    env = DrivingEnv(WorldConfig(steering_noise=0.1))
    first, _ = env.reset(seed=seed)
    return np.array([first, *(env.step(np.zeros(2))[0] for _ in range(5))]).tobytes().hex()
"""


def test_a_seed_gives_one_episode_in_any_process():
    """Guards against simulation that is slow or cannot be repeated."""
    exec(EPISODE, names := {})
    episode = names["episode"]
    assert episode(0) == episode(0) != episode(1)
    command = [sys.executable, "-c", f"{EPISODE}\nprint(episode(0))"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == episode(0)


def test_256_episodes_cost_little_more_than_one():
    """Guards against simulation that is slow or cannot be repeated."""

    def seconds(count):
        simulator, rng, times = Simulator(), np.random.default_rng(0), []
        for _ in range(3):
            start = time.process_time()
            simulator.run(straight_on, simulator.reset(rng, count), rng, 30)
            times.append(time.process_time() - start)
        return min(times)

    assert seconds(256) < 10 * seconds(1)


def test_episodes_are_saved_as_tracks_on_a_map_and_as_an_animation(driven, tmp_path):
    states = batches.take(driven.outcomes.state, slice(6))
    tracks.save_tracks(tmp_path / "episodes.scenes", WORLD, states)
    scenes = list(find_sources(tmp_path)[0].read())
    assert len(scenes) == 6
    for scene, x_m in zip(scenes, states.car.x_m, strict=True):
        found, road_map = scene.tracks, scene.road_map
        np.testing.assert_allclose(found.xy[found.rows(found.marked.argmax()), 0], x_m)
        for track in range(len(found)):
            assert (np.abs(np.diff(found.xy[found.rows(track), 0])) < 7).all()
        road = shapely.polygons(road_map.points(list(road_map.kinds).index(Element.ROAD)))
        assert shapely.contains_xy(road, found.xy).all()
    pictures.save_animation(tmp_path / "a.gif", WORLD, batches.take(states, np.s_[:, :3]))
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames == 3


@pytest.mark.long
def test_rotr_predict_reads_saved_episodes(driven, tmp_path):
    import pyarrow.parquet as pq

    tracks.save_tracks(tmp_path / "e.scenes", WORLD, batches.take(driven.outcomes.state, slice(2)))
    script = "from drive_cli.dispatch import rotr; rotr()"
    flags = [f"--data={tmp_path / 'e.scenes'}", f"--out={tmp_path / 'out'}"]
    subprocess.run([sys.executable, "-c", script, "predict", *flags], check=True)
    assert "car" in pq.read_table(tmp_path / "out/predictions.parquet")["track_id"].to_pylist()
