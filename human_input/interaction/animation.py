"""One merge under each model of the human, as frames."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from drivecore import images
from human_input.interaction.config import GameConfig
from human_input.world import batches, pictures, roads
from human_input.world.dynamics import Cars
from human_input.world.roads import Road

_VIEW_M = (-26.0, 34.0)
_STILL_MS = 1500
_GHOST_ALPHA = 0.3


class Merge(NamedTuple):
    """One episode's [step] paths from its start, and its cost a step."""

    robot: Cars
    human: Cars
    expected: Cars
    cost: float


def frames(
    game: GameConfig, merges: Mapping[str, Merge], title: str
) -> Iterator[tuple[images.Picture, int]]:
    """Yields pictures and their milliseconds, with a row for each model, from the same start.

    The view moves at the human's first speed, so a human who brakes falls behind.
    """
    figure = Figure(figsize=(7.2, 0.9 + 1.3 * len(merges)), dpi=90)
    rows = figure.subplots(len(merges), squeeze=False)[:, 0]
    figure.subplots_adjust(0.02, 0.06, 0.98, 0.9, hspace=0.35)
    keys = [
        Patch(color=pictures.CAR_COLOUR, label="robot"),
        Patch(color=pictures.TRAFFIC_COLOUR, label="simulated human"),
        Patch(
            color=pictures.TRAFFIC_COLOUR, alpha=_GHOST_ALPHA, label="where the robot expects them"
        ),
    ]
    figure.legend(handles=keys, loc="lower center", ncols=3, frameon=False)
    steps = 1 + game.exchanges * game.horizon_steps
    for step in range(steps):
        for axes, (name, merge) in zip(rows, merges.items(), strict=True):
            _draw(axes, game, merge, step)
            touched = np.any(roads.overlap(merge.robot, merge.human)[: step + 1])
            label = f"{name}: cost {merge.cost:.1f}" + (", and they collide" if touched else "")
            axes.set_title(label, loc="left", size=10, pad=3, color="#d62728" if touched else "k")
        figure.suptitle(f"{title}, at {step * game.step_s:.1f} s")
        shown_ms = _STILL_MS if step in (0, steps - 1) else round(1000 * game.step_s)
        yield images.to_pixels(figure), shown_ms


def _draw(axes: Axes, game: GameConfig, merge: Merge, step: int) -> None:
    for earlier in [*axes.findobj(Collection), *axes.patches]:
        earlier.remove()
    middle_m = merge.human.speed_mps[0] * step * game.step_s
    straight = Road(np.zeros(1), np.zeros(1))
    pictures.draw_road(axes, game.world, straight, (middle_m + _VIEW_M[0], middle_m + _VIEW_M[1]))
    robot, human, expected = batches.take(merge[:3], step)
    pictures.draw_cars(axes, expected, pictures.TRAFFIC_COLOUR, _GHOST_ALPHA)
    pictures.draw_cars(axes, human, pictures.TRAFFIC_COLOUR)
    pictures.draw_cars(axes, robot, pictures.CAR_COLOUR)
    edge_m = game.world.half_width_m + 0.8
    axes.set(ylim=(-edge_m, edge_m), aspect="equal", frame_on=False)
