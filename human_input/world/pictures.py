"""The world from above: still pictures and animations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from drivecore import images, storage
from drivecore.arrays import FloatArray
from drivecore.geometry import rotation
from human_input.world import batches, roads
from human_input.world.config import CAR_LENGTH_M, CAR_WIDTH_M, WorldConfig
from human_input.world.dynamics import Cars
from human_input.world.roads import Road
from human_input.world.state import State

CAR_COLOUR = "#e8710a"
TRAFFIC_COLOUR = "#5f7f9f"
ASPHALT = "#e3e3e3"
_DASH_M = 6.0
_CORNERS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (CAR_LENGTH_M / 2, CAR_WIDTH_M / 2)


def lines_along(
    config: WorldConfig, road: Road, x_m: FloatArray, offsets_m: FloatArray
) -> FloatArray:
    """Returns [line, point, xy] lines at [line] offsets from a batch of one road."""
    x, y = (grid[None].astype(np.float32) for grid in np.meshgrid(x_m, offsets_m))
    lines = roads.world_from_road(config, road, Cars(x, y, 0 * x, 0 * x))
    return np.stack([lines.x_m[0], lines.y_m[0]], axis=-1).astype(np.float64)


def draw_road(axes: Axes, config: WorldConfig, road: Road, span_m: tuple[float, float]) -> None:
    """Draws a batch of one road between two values of x."""
    offsets_m = np.linspace(-config.half_width_m, config.half_width_m, config.lanes + 1)
    # Dashes lie at fixed values of x, so that they show the car's speed.
    first, last = np.floor(np.divide(span_m, 2 * _DASH_M)) * 2
    x_m = _DASH_M * np.arange(first, last + 4)
    right, *dividers, left = lines_along(config, road, x_m, offsets_m)
    axes.fill(*np.concatenate([right, left[::-1]]).T, color=ASPHALT, zorder=0)
    dashes = list(np.reshape(dividers, (-1, 2, 2)))
    axes.add_collection(LineCollection(dashes, color="white", linewidth=1.5, zorder=1))
    axes.set(xlim=span_m, xticks=[], yticks=[])


def draw_cars(axes: Axes, cars: Cars, colour: str, alpha: float = 1.0) -> None:
    """Draws cars of any shape, given in the world's frame."""
    x_m, y_m, heading_rad, _ = map(np.ravel, cars)
    corners = _CORNERS @ rotation(-heading_rad) + np.stack([x_m, y_m], axis=-1)[:, None]
    axes.add_collection(PolyCollection(list(corners), color=colour, alpha=alpha, zorder=3))


def draw_world(
    axes: Axes, config: WorldConfig, state: State, index: int = 0, colour: str = CAR_COLOUR
) -> None:
    """Draws one world of a batch, to scale, around its car."""
    car, traffic, road = batches.take(state, slice(index, index + 1))
    behind_m, ahead_m = config.traffic_window_m
    draw_road(axes, config, road, (car.x_m[0] + behind_m / 2, car.x_m[0] + ahead_m * 0.75))
    draw_cars(axes, roads.world_from_road(config, road, traffic), TRAFFIC_COLOUR)
    draw_cars(axes, car, colour)
    middle_m = float(roads.centre_line(config, road, car.x_m + ahead_m / 4)[0][0])
    reach_m = config.half_width_m + 10
    axes.set(ylim=(middle_m - reach_m, middle_m + reach_m), aspect="equal")


def world_figure(config: WorldConfig, state: State, index: int = 0) -> Figure:
    """Returns a picture of one world of a batch."""
    figure = Figure(figsize=(6.4, 2.48), dpi=80)
    draw_world(figure.add_axes((0, 0, 1, 1), frame_on=False), config, state, index)
    return figure


def save_animation(
    path: storage.PathLike, config: WorldConfig, states: State, index: int = 0
) -> None:
    """Writes one episode of [batch, step] states as a GIF that plays in real time."""
    episode = batches.take(states, index)
    figures = (world_figure(config, episode, step) for step in range(batches.size(episode)))
    images.save_gif(((figure, round(1000 * config.step_s)) for figure in figures), path)
