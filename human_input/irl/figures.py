"""Rewards as pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from drivecore.arrays import FloatArray
from human_input.irl import following
from human_input.irl.recordings import Case
from human_input.world import batches, pictures, rewards
from human_input.world.config import PlannerConfig, WorldConfig
from human_input.world.dynamics import Cars
from human_input.world.planner import Planner
from human_input.world.roads import Road
from human_input.world.simulator import Simulator
from human_input.world.state import State

_SPAN_M = (-6.0, 70.0)
_DRIVEN_STEPS = 40
_SHOWN_CASES = 3

WORLD_FEATURES = rewards.Features(
    lane="being at a lane's centre",
    fence="nearing the road's edge",
    road="being near the middle of the road",
    speed="missing the target speed",
    cars="being near another car",
    heading="pointing across the road",
    steering="turning the wheel",
    acceleration="using the pedals",
)._asdict()

DRIVER_FEATURES = following.DriverFeatures(
    acceleration="speeding up or braking",
    jerk="changing the acceleration",
    carry_on="leaving the latest speed at once",
    speed_change="drifting from the present speed",
    progress="going fast",
    closing="going fast behind a near leader",
    leader_speed="differing from the leader's speed",
    flow_speed="differing from the traffic's speed",
    gap="following closely",
    offset="being off the lane's centre",
    drift="moving across the lane",
    swerve="accelerating across the lane",
)._asdict()


def weights_figure(
    meanings: Mapping[str, str], weights: Mapping[str, FloatArray], spread: FloatArray, title: str
) -> Figure:
    """Draws how much each feature matters to each reward, and writes its weight beside the bar.

    Args:
        meanings: What each feature measures, by its name.
        weights: [feature] of each reward, by its name.
        spread: [feature] standard deviations over the demonstrations. Features differ in their
            units, so a bar is a weight times this.
        title: Above the figure.
    """
    height = 1.3 + len(meanings) * (0.22 + 0.14 * len(weights))
    figure = Figure(figsize=(8, height), dpi=110, layout="constrained")
    axes, rows, thickness = figure.subplots(), np.arange(len(meanings)), 0.8 / len(weights)
    for index, (name, values) in enumerate(weights.items()):
        places = rows + thickness * (index - (len(weights) - 1) / 2)
        bars = axes.barh(places, values * spread, thickness, label=name)
        axes.bar_label(bars, [f"{value:.3g}" for value in values], padding=3, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(rows, [f"{meaning} ({name})" for name, meaning in meanings.items()])
    axes.set_xlabel("← avoided      weight times the feature's spread      sought →")
    axes.set(ylim=(len(rows) - 0.5, -0.5), xmargin=0.15)
    axes.use_sticky_edges = False
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, title="numbers are weights", title_fontsize=8)
    figure.suptitle(title)
    return figure


def road_rewards(
    world: WorldConfig, planner: PlannerConfig, weights: Mapping[str, Sequence[float] | FloatArray]
) -> Figure:
    """Draws each reward of being at each place behind a row of slower cars, and where it leads.

    The view moves with the row, so the path shows how the car closes on it or passes it.
    """
    state = _behind_a_row(world)
    row_speed_mps, reach_m = world.traffic_speed_mps[0], world.half_width_m + 1.2
    x_m, y_m = np.meshgrid(np.linspace(*_SPAN_M, 200), np.linspace(-reach_m, reach_m, 80))
    x, y = (tf.constant(grid.reshape(1, -1), tf.float32) for grid in (x_m, y_m))
    places = Cars(x, y, 0 * x, 0 * x + world.target_speed_mps)
    others = batches.take(state.traffic, np.s_[..., None])
    amounts = rewards.features(world, places, tf.zeros([*x.shape, 2]), others)

    figure = Figure(figsize=(8, 1.55 * len(weights) + 0.3), dpi=110, layout="constrained")
    panels = figure.subplots(len(weights), squeeze=False)[:, 0]
    for axes, (name, values) in zip(panels, weights.items(), strict=True):
        reward = rewards.weigh(amounts, values).numpy().reshape(x_m.shape)
        mesh = axes.pcolormesh(x_m, y_m, reward - reward.max(), vmin=-6, vmax=0, cmap="cividis")
        for line_m in np.linspace(-world.half_width_m, world.half_width_m, world.lanes + 1):
            axes.axhline(line_m, color="black", linewidth=0.5, linestyle=(0, (8, 8)))
        policy, rng = Planner(world, planner, values), np.random.default_rng(0)
        car = Simulator(world).run(policy, state, rng, _DRIVEN_STEPS).outcomes.state.car
        travelled_m = row_speed_mps * world.step_s * np.arange(1, _DRIVEN_STEPS + 1)
        axes.plot(car.x_m[0] - travelled_m, car.y_m[0], ".-", color="#d62728", markersize=4)
        pictures.draw_cars(axes, state.traffic, "white")
        pictures.draw_cars(axes, state.car, "#d62728")
        axes.set(xlim=_SPAN_M, ylim=(-reach_m, reach_m), aspect="equal", xticks=[], yticks=[])
        axes.set_title(f"{name} reward", loc="left", fontsize=10)
    figure.colorbar(
        mesh, ax=panels, label="reward of a step, below the best", extend="min", shrink=0.8
    )
    return figure


def _behind_a_row(world: WorldConfig) -> State:
    lanes_m = world.lane_centres_m.repeat(world.cars_per_lane)[None]
    rank = np.arange(lanes_m.size) % max(world.cars_per_lane, 1)
    x_m = 40.0 + 15 * rank + lanes_m
    traffic = Cars(x_m, lanes_m, 0 * x_m, 0 * x_m + world.traffic_speed_mps[0])
    car = Cars(
        *np.array([[0, world.lane_centres_m[world.lanes // 2] + 0.1, 0, world.target_speed_mps]]).T
    )
    return tf.nest.map_structure(np.float32, State(car, traffic, Road(np.zeros(1), np.zeros(1))))


def driver_rewards(cases: Case, weights: FloatArray) -> Figure:
    """Draws the reward of heading steadily for each end point, beside what the driver did.

    The cases are those at even quantiles of how much faster the leader is.
    """
    start, steps = cases.situation, cases.future.shape[1]
    pull = start.leader_share * (start.leader_speed_mps - start.velocity_mps[:, 0])
    rows = np.argsort(pull)[(np.linspace(0.05, 0.95, _SHOWN_CASES) * len(pull)).astype(int)]
    grid = np.meshgrid(np.linspace(-0.25, 0.25, 41), np.linspace(-0.6, 0.6, 61))
    controls = tf.constant(np.stack(grid, axis=-1).reshape(-1, 1, 2).repeat(steps, axis=1))

    figure = Figure(figsize=(8, 5.6), dpi=110, layout="constrained")
    panels = figure.subplots(_SHOWN_CASES)
    for axes, row in zip(panels, rows, strict=True):
        one = batches.take(start, np.full(len(controls), row))
        totals = np.sum(rewards.weigh(following.features(one, controls), weights), axis=1)
        ends_m = following.roll_out(one, controls)[0][:, -1].numpy().T.reshape(2, *grid[0].shape)
        below = (totals - totals.max()).reshape(grid[0].shape)
        mesh = axes.contourf(*ends_m, below, np.linspace(-8, 0, 17), cmap="cividis", extend="min")
        steady_m = start.place_m[row] + start.velocity_mps[row] * following.STEP_S * steps
        axes.plot(*steady_m, "wo", markeredgecolor="black", label="constant velocity")
        axes.plot(*cases.future[row, -1], "*", color="#d62728", markersize=11, label="the driver")
        leader = (
            f"leader {start.leader_gap_m[row]:.0f} m ahead at {start.leader_speed_mps[row]:.1f} m/s"
        )
        ahead = leader if start.leader_share[row] > 0.01 else "no leader"
        axes.set_title(
            f"driving at {start.velocity_mps[row, 0]:.1f} m/s, {ahead}", loc="left", fontsize=10
        )
        axes.set_ylabel("left (m)")
    panels[0].legend(loc="upper right", fontsize=8)
    panels[-1].set_xlabel(f"metres along the lane after {following.STEP_S * steps:g} s")
    figure.colorbar(mesh, ax=panels, label="learned reward, below the best", shrink=0.8)
    return figure
