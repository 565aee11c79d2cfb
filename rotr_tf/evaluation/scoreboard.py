"""Running scores of a model and the baselines, for named groups of cases."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from drivecore.arrays import BoolArray, FloatArray
from drivecore.formats.maps.fit import is_off_road
from drivecore.roadmap import CENTRE_LINES, Element, RoadMap
from rotr_tf import metrics
from rotr_tf.datasets.cases import in_world
from rotr_tf.evaluation.baselines import BASELINES
from rotr_tf.evaluation.reports import GroupScores
from rotr_tf.forecasts import Modes
from rotr_tf.inputs.examples import Examples
from rotr_tf.predictor import Predictor


class Scoreboard:
    """Scores a model and the baselines at the [step] times `t_s`, on the same cases."""

    def __init__(self, predictor: Predictor, t_s: FloatArray) -> None:
        self._predictor, self._t_s = predictor, t_s
        self._counts: Counter[str] = Counter()
        self._means: dict[str, dict[str, metrics.Means]] = defaultdict(
            lambda: defaultdict(metrics.Means)
        )

    def add(
        self, examples: Examples, groups: Mapping[str, BoolArray], road_maps: Sequence[RoadMap] = ()
    ) -> None:
        """Forecasts examples whose last step is valid, and counts them in their groups.

        Args:
            examples: Drawn for the times of the board.
            groups: [case] who belongs to each.
            road_maps: [case] by which paths are judged to be off the road, if they are to be.
        """
        forecasts = {"model": self._predictor.modes(examples)}
        forecasts |= {name: run(examples.velocity, self._t_s) for name, run in BASELINES.items()}
        values = {
            name: metrics.case_metrics(modes, examples.future, examples.future_valid, self._t_s)
            for name, modes in forecasts.items()
        }
        if self._predictor.config.head.kind == "grid":
            values["model"]["final/outside_grid"] = self._outside_grid(examples)
        if road_maps:
            values["model"] |= self._off_road(forecasts["model"], examples, road_maps)
        for group, chosen in groups.items():
            self._counts[group] += int(chosen.sum())
            for name in values if chosen.any() else ():
                self._means[group][name].add(values[name], chosen)

    def result(self) -> dict[str, GroupScores]:
        """Returns the groups that have cases."""
        return {
            group: GroupScores(count, {k: v.result() for k, v in self._means[group].items()})
            for group, count in self._counts.items()
            if count
        }

    def _outside_grid(self, examples: Examples) -> FloatArray:
        inputs = self._predictor.inputs
        cell = examples.future[:, -1] * [1, -1] / examples.pixel_m[:, None] + inputs.origin_px + 0.5
        return ((cell < 0) | (cell >= [inputs.columns, inputs.rows])).any(axis=1).astype(float)

    def _off_road(
        self, modes: Modes, examples: Examples, road_maps: Sequence[RoadMap]
    ) -> metrics.Values:
        """Judges the modes and the recorded path once a second, where the map has roads."""
        seconds = slice(len(self._t_s) - 1, None, -max(1, round(1 / self._t_s[0])))
        truth = np.where(examples.future_valid[..., None], examples.future, np.nan)
        paths = np.concatenate([truth[:, None, seconds], modes.xy[:, :, seconds]], axis=1)
        paths = in_world(paths, examples)
        off = np.full(paths.shape[:2], np.nan)
        for road_map in set(road_maps):
            if np.isin(road_map.kinds, (Element.ROAD, *CENTRE_LINES)).any():
                own = [other is road_map for other in road_maps]
                points = is_off_road(paths[own].reshape(-1, 2), road_map)
                off[own] = points.reshape(paths[own].shape[:-1]).any(axis=-1)
        return {"truth/off_road": off[:, 0], "modes/off_road": off[:, 1:].mean(axis=1)}
