"""Figures of forecasts on their scenes, after the supplement's Figures 2 to 4."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drivecore.scene import SAME_TIME_S, Scene
from rotr_tf.forecasts import Forecasts
from rotr_tf.plots import context, heat, trajectories
from rotr_tf.plots.sheet import Sheet
from rotr_tf.plots.targets import Target, coloured, named, narrowest_m, subjects, targets_of
from rotr_tf.plots.view import View

_LONE_PANEL_IN = 7.5
_PANEL_IN = 4.0
_BYSTANDER_OPACITY = 0.2
_MOST_DETAILED = 5  # With more subjects, ellipses and probabilities hide the paths.


def forecast_figure(
    scene: Scene,
    forecasts: Forecasts,
    *,
    history_s: float = 2.5,
    title: str | None = None,
    tracks: Collection[str] = (),
) -> Figure:
    """Draws the forecasts of one moment, each target in a colour of its own.

    The view frames the picture's subjects. Other moving targets are drawn faintly, and standing
    ones only as boxes.

    Args:
        scene: The recording.
        forecasts: At least one target. All share one `now_s`.
        history_s: How much of the past to draw.
        title: By default the scene's id and the time.
        tracks: Ids of the subjects. By default up to three targets: marked ones, else moving ones.

    Raises:
        ValueError: If there is no target or none of `tracks`, or more than one present.
    """
    if not len(forecasts) or np.ptp(forecasts.now_s) > SAME_TIME_S:
        raise ValueError("a figure needs at least one target, and the same now_s for all")
    targets = targets_of(scene, forecasts, history_s)
    if not (chosen := named(targets, tracks) if tracks else subjects(targets)):
        raise ValueError(f"none of the tracks {', '.join(tracks)} is among the forecasts")
    groups = [target.points for target in chosen]
    view = View.around([np.concatenate(groups)] if tracks else groups, narrowest_m(chosen))
    others = [target for target in targets if target not in chosen and target.is_in(view)]
    chosen, others = coloured([target for target in chosen if target.is_in(view)], others, {})
    return moment_sheet(scene, float(forecasts.now_s[0]), view, chosen, others, title).finish()


def moment_sheet(
    scene: Scene,
    now_s: float,
    view: View,
    chosen: Sequence[Target],
    others: Sequence[Target],
    title: str | None = None,
) -> Sheet:
    """Draws one view of a scene: the `chosen` targets in full, and the others faintly."""
    sheet = Sheet(1, 1, _LONE_PANEL_IN)
    title = f"{scene.scene_id} at {now_s:.1f} s" if title is None else title
    axes = sheet.panel(0, 0, view, title)
    context.draw_map(axes, view, scene, now_s)
    context.draw_road_users(axes, view, scene.tracks, now_s, chosen, others)
    bystanders = [target for target in others if target.moving]
    for group, opacity in ((bystanders, _BYSTANDER_OPACITY), (chosen, 1.0)):
        trajectories.draw_recorded(axes, group, opacity)
        trajectories.draw_modes(axes, group, opacity)
    names = trajectories.write_names(axes, chosen)
    if len(chosen) <= _MOST_DETAILED:
        trajectories.draw_ellipses(axes, chosen)
        trajectories.write_probabilities(axes, chosen, names)
    return sheet


def comparison_figure(
    cases: Sequence[tuple[Scene, Mapping[str, Forecasts]]], *, history_s: float = 2.5
) -> Figure:
    """Draws a row per case and a column per model, with one view along each row.

    Args:
        cases: Scenes, each with the forecasts of one target by named models.
        history_s: How much of the past to draw.

    Raises:
        ValueError: If a case has no model, or a forecast is not of exactly one target.
    """
    if not cases or not all(models for _, models in cases):
        raise ValueError("a comparison needs at least one case, and a model for each")
    names = list(dict.fromkeys(name for _, models in cases for name in models))
    sheet = Sheet(len(cases), len(names), _PANEL_IN)
    for row, (scene, models) in enumerate(cases):
        targets = {name: _only_target(scene, models[name], history_s) for name in models}
        view = View.around([np.concatenate([target.points for target in targets.values()])])
        for name, target in targets.items():
            axes = sheet.panel(row, names.index(name), view, name)
            _draw_case(axes, view, scene, target, float(models[name].now_s[0]))
            _draw_forecast(axes, target)
    return sheet.finish()


def heat_map_figure(cases: Sequence[tuple[Scene, Forecasts]], *, history_s: float = 2.5) -> Figure:
    """Draws a row per case: the sampled trajectories, and the heat maps that they come from.

    Args:
        cases: Scenes, each with the forecast of one target, heat maps included.
        history_s: How much of the past to draw.

    Raises:
        ValueError: If there is no case, or a forecast is not of one target with heat maps.
    """
    if not cases:
        raise ValueError("a figure needs at least one case")
    sheet = Sheet(len(cases), 2, _PANEL_IN, colour_bar=True)
    for row, (scene, forecasts) in enumerate(cases):
        if forecasts.heat_maps is None or forecasts.world_from_cell is None:
            raise ValueError(f"the forecast for scene {scene.scene_id} has no heat maps")
        target = _only_target(scene, forecasts, history_s)
        grid = forecasts.heat_maps[0], forecasts.world_from_cell[0]
        view = View.around([np.concatenate([target.points, heat.warm_points(*grid)])])
        left = sheet.panel(row, 0, view, "sampled trajectories")
        right = sheet.panel(row, 1, view, "heat maps")
        for axes in (left, right):
            _draw_case(axes, view, scene, target, float(forecasts.now_s[0]))
        _draw_forecast(left, target)
        colours = heat.time_colours(forecasts.t_s)
        heat.draw_heat_maps(right, *grid, colours.to_rgba(forecasts.t_s))
        sheet.colour_bar(row, colours, forecasts.t_s)
    return sheet.finish()


def _only_target(scene: Scene, forecasts: Forecasts, history_s: float) -> Target:
    if len(forecasts) != 1:
        raise ValueError(f"a case has one target, but {scene.scene_id} has {len(forecasts)}")
    return targets_of(scene, forecasts, history_s)[0]


def _draw_case(axes: Axes, view: View, scene: Scene, target: Target, now_s: float) -> None:
    context.draw_map(axes, view, scene, now_s)
    context.draw_road_users(axes, view, scene.tracks, now_s, [target])
    trajectories.draw_recorded(axes, [target])


def _draw_forecast(axes: Axes, target: Target) -> None:
    trajectories.draw_modes(axes, [target])
    trajectories.draw_ellipses(axes, [target])
    trajectories.write_probabilities(axes, [target])
