"""Figures 2 to 4 of the supplement, from our own models.

Like the supplement's, they show cases where the last model gains most over the first. They
illustrate; the table measures.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from upath import UPath

from drivecore import images
from drivecore.scene import Scene
from drivecore.training.summaries import log_figure
from rotr_tf.datasets import cases
from rotr_tf.datasets.splits import Subset
from rotr_tf.inputs.examples import draw
from rotr_tf.plots import scenes
from rotr_tf.predictor import Predictor

_ROWS = 3
_CANDIDATES = 512


def write_figures(
    folder: UPath,
    subset: Subset,
    comparisons: Mapping[str, Mapping[str, Predictor]],
    grid: Predictor | None,
) -> None:
    """Writes a figure for each comparison and one of heat maps, as files and to TensorBoard."""
    drawn = {}
    for title, models in comparisons.items():
        first, *_, last = models.values()
        rows = [
            (scene, {name: model.inspect(scene, [track], now_s) for name, model in models.items()})
            for scene, track, now_s in _telling_cases(subset, last, first)
        ]
        if rows:
            drawn[title] = scenes.comparison_figure(rows, history_s=last.inputs.history_s)
    if grid is not None and (chosen := _telling_cases(subset, grid, None)):
        shown = [(scene, grid.inspect(scene, [track], now_s)) for scene, track, now_s in chosen]
        drawn["heat_maps"] = scenes.heat_map_figure(shown, history_s=grid.inputs.history_s)
    writer = tf.summary.create_file_writer(str(folder / "figures" / "tensorboard"))
    with writer.as_default():
        for title, figure in drawn.items():
            images.save_png(figure, folder / "figures" / f"{title}.png")
            log_figure(f"supplement/{title}", figure, 0)
    writer.close()


def _telling_cases(
    subset: Subset, better: Predictor, worse: Predictor | None
) -> list[tuple[Scene, int, float]]:
    """Returns cases, one a scene, where `better` gains most over `worse` or its own top-1."""
    found = next(cases.find_cases(subset, better.inputs, ("vehicle",)))
    sample = np.random.default_rng(0).permutation(len(found.requests))[:_CANDIDATES]
    requests = found.requests[sample]

    def final_errors(predictor: Predictor) -> np.ndarray:
        for name in ("others", "road_map"):
            requests[name] = getattr(predictor.inputs, name)
        examples = draw([found.table], requests, predictor.inputs)
        ends = predictor.modes(examples).xy[:, :, -1]
        return np.linalg.norm(ends - examples.future[:, None, -1], axis=-1)

    errors = final_errors(better)
    gain = (errors if worse is None else final_errors(worse))[:, 0] - 2 * errors.min(axis=1)
    by_scene: dict[str, tuple[Scene, int, float]] = {}
    for case in map(found.locate, sample[np.argsort(-gain)]):
        by_scene.setdefault(case[0].scene_id, case)
    with_maps_first = sorted(by_scene.values(), key=lambda case: not len(case[0].road_map))
    return with_maps_first[:_ROWS]
