"""A recording with its forecasts, as the frames of a film."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from PIL import Image

from drivecore import images
from drivecore.arrays import FloatArray
from drivecore.scene import Scene
from rotr_tf.forecasts import Forecasts
from rotr_tf.plots import style
from rotr_tf.plots.scenes import moment_sheet
from rotr_tf.plots.targets import Target, coloured, named, narrowest_m, targets_of
from rotr_tf.plots.view import WIDEST_M, View

_DPI = 90
_SHOT_MS = (20, 200)  # Viewers cannot show a GIF faster. Longer steps become a time-lapse.
_STEADYING_FRAMES = 7
_LEGEND = (style.MODES, style.ELLIPSES, *style.LINES, *style.BOXES)  # So that it does not flicker.


def shots(
    scene: Scene,
    frames: Sequence[Forecasts],
    *,
    history_s: float = 2.5,
    tracks: Collection[str] = (),
) -> Iterator[tuple[Image.Image, int]]:
    """Yields a picture of each moment, and the milliseconds for which to show it.

    A target keeps its colour. The view stands still if it can, and otherwise follows the subjects.

    Args:
        scene: The recording.
        frames: The forecasts of some moments, in order of time. Each has a target.
        history_s: How much of the past to draw.
        tracks: Ids of the subjects. By default they are the marked targets, else all moving ones.
    """
    colours: dict[int, str] = {}
    moments = [targets_of(scene, forecasts, history_s) for forecasts in frames]
    casts = [named(each, tracks) or [t for t in each if t.marked] for each in moments]
    framed = [
        cast or [target for target in each if target.moving] or each
        for cast, each in zip(casts, moments, strict=True)
    ]
    visited = np.array([target.xy for each in framed for target in each])
    views = _steadied([_view(each) for each in framed], visited)
    now_s = [float(forecasts.now_s[0]) for forecasts in frames]
    shot_ms = int(np.clip(round(1000 * np.diff(now_s).min(initial=1)), *_SHOT_MS))
    for when_s, targets, cast, view in zip(now_s, moments, casts, views, strict=True):
        seen = [target for target in targets if target.is_in(view)]
        subjects = [t for t in seen if t in cast or (not cast and t.moving)]
        others = [target for target in seen if target not in subjects]
        subjects, others = coloured(subjects, others, colours)
        figure = moment_sheet(scene, when_s, view, subjects, others).finish(_LEGEND)
        figure.set_dpi(_DPI)
        yield images.to_image(figure).quantize(method=Image.Quantize.FASTOCTREE), shot_ms


def _view(targets: Sequence[Target]) -> View:
    paths = [np.concatenate([target.history, target.future, target.modes[0]]) for target in targets]
    return View.around(paths, narrowest_m(targets))


def _steadied(views: Sequence[View], visited: FloatArray) -> list[View]:
    """Returns one view if it can hold the [point, xy] visited, else a smooth pan at one scale."""
    low, high = np.min([v.low for v in views], axis=0), np.max([v.high for v in views], axis=0)
    side_m = max(view.side_m for view in views)
    if (whole_m := float((high - low).max())) <= max(side_m, WIDEST_M):
        return [View((low + high) / 2, whole_m)] * len(views)
    if np.ptp(visited, axis=0).max() <= WIDEST_M:  # A fixed sensor; only forecasts reach further.
        return [View((visited.min(axis=0) + visited.max(axis=0)) / 2, WIDEST_M)] * len(views)
    around = [(_STEADYING_FRAMES, _STEADYING_FRAMES), (0, 0)]
    centres = np.pad([view.centre for view in views], around, "reflect", reflect_type="odd")
    windows = np.lib.stride_tricks.sliding_window_view(centres, 2 * _STEADYING_FRAMES + 1, axis=0)
    return [View(centre, side_m) for centre in windows.mean(axis=-1)]
