"""Why a clone drifts and DAgger does not: the states that each has labels for, and visits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from drivecore.arrays import FloatArray
from human_input.imitation.demonstrations import Policy
from human_input.world import pictures, roads
from human_input.world.config import WorldConfig
from human_input.world.simulator import Simulator
from human_input.world.state import state_from

_CARS = 24
_MOST_LABELS = 3000
_LABEL_COLOUR, _LATER_COLOUR = "0.1", "0.6"
_FAILURE: dict[str, Any] = {
    "marker": "X",
    "color": "#d62728",
    "linestyle": "",
    "markersize": 8,
    "zorder": 5,
}


class Driver(NamedTuple):
    """One row of the figure.

    Attributes:
        policy: Who drives.
        colour: Of its paths.
        labelled: [label, feature] the states that the expert labelled, if any.
        trained_on: How many of them came before this policy. The best round need not be the last.
    """

    policy: Policy
    colour: str
    labelled: FloatArray | None = None
    trained_on: int = 0


def paths_figure(
    world: WorldConfig, drivers: Mapping[str, Driver], rng: np.random.Generator
) -> Figure:
    """Draws a row for each driver: its paths over the lanes, and its states beside its labels."""
    simulator = Simulator(world)
    start = simulator.reset(rng, _CARS)
    time_s = world.step_s * np.arange(world.episode_steps + 1)
    figure = Figure(figsize=(10, 0.7 + 2.4 * len(drivers)), dpi=100, layout="constrained")
    rows = figure.subplots(
        len(drivers), 2, sharex="col", sharey=True, squeeze=False, width_ratios=(3, 2)
    )
    for (paths, states), (name, driver) in zip(rows, drivers.items(), strict=True):
        episodes = simulator.run(driver.policy, start, rng)
        seen = np.concatenate([episodes.observations[:, :1], episodes.outcomes.observation], axis=1)
        offset_m, heading_deg = _offset_and_heading(world, seen)
        offset_m[:, 1:][~episodes.valid] = np.nan
        car, step = np.nonzero(episodes.failed & episodes.valid)
        for axes, x in ((paths, np.broadcast_to(time_s, offset_m.shape)), (states, heading_deg)):
            _draw_lanes(axes, world)
            axes.plot(x.T, offset_m.T, color=driver.colour, linewidth=0.8, alpha=0.8)
            axes.plot(x[car, step + 1], offset_m[car, step + 1], **_FAILURE)
        paths.set_title(f"{name}: {len(car)} of {_CARS} cars fail", loc="left")
        paths.set_ylabel("metres left of centre")
        if driver.labelled is not None:
            _draw_labels(states, world, driver.labelled, driver.trained_on)
    rows[-1, 0].set(xlabel="seconds", xlim=(0, time_s[-1]))
    rows[-1, 1].set_xlabel("angle to the road (degrees)")
    keys = {
        "a state that the expert labelled": Line2D([], [], c=_LABEL_COLOUR, marker=".", ls=""),
        "labelled after the best round": Line2D([], [], c=_LATER_COLOUR, marker=".", ls=""),
        "leaves the road or crashes": Line2D([], [], **_FAILURE),
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("A clone drifts into states that have no labels. DAgger asks for labels there.")
    return figure


def _offset_and_heading(world: WorldConfig, observations: FloatArray) -> FloatArray:
    """Maps [..., feature] to [(metres from the centre line, degrees to the road), ...]."""
    state = state_from(world, observations.reshape(-1, observations.shape[-1]))
    car = roads.road_from_world(world, state.road, state.car)
    return np.reshape([car.y_m, np.degrees(car.heading_rad)], (2, *observations.shape[:-1]))


def _draw_lanes(axes: Axes, world: WorldConfig) -> None:
    edge_m = world.half_width_m
    axes.axhspan(-edge_m, edge_m, color=pictures.ASPHALT, zorder=0)
    for line_m in world.lane_centres_m[1:] - world.lane_width_m / 2:
        axes.axhline(line_m, color="white", linestyle=(0, (6, 5)), linewidth=2, zorder=1)
    axes.set_ylim(-edge_m - 1, edge_m + 1)


def _draw_labels(axes: Axes, world: WorldConfig, labelled: FloatArray, trained_on: int) -> None:
    offset_m, heading_deg = _offset_and_heading(world, labelled)
    every = 1 + len(labelled) // _MOST_LABELS
    for rows, colour in [
        (np.s_[trained_on::every], _LATER_COLOUR),
        (np.s_[:trained_on:every], _LABEL_COLOUR),
    ]:
        axes.plot(heading_deg[rows], offset_m[rows], ".", color=colour, markersize=2, zorder=4)
    astray = np.abs(offset_m[:, None] - world.lane_centres_m).min(axis=1) > 1
    axes.set_title(f"{astray.mean():.0%} of the labels are over 1 m from a lane's centre", size=10)
