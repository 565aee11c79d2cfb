"""Runs a trained network on scenes."""

import copy
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from drivecore import configs, geometry
from drivecore.arrays import Arrays
from drivecore.errors import UserError
from drivecore.roadmap import RoadMap
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, Scene
from drivecore.storage import PathLike
from drivecore.training.runtime import Runner
from rotr_tf.config import RUNS, InputConfig, ModelConfig
from rotr_tf.datasets import moments
from rotr_tf.decoding import decode
from rotr_tf.forecasts import Forecasts, Modes
from rotr_tf.inputs import examples as drawing
from rotr_tf.inputs.examples import Examples
from rotr_tf.inputs.table import SceneTable, tabulate

if TYPE_CHECKING:
    from rotr_tf.streaming import Stream

# A call costs TensorFlow more than it does LiteRT, where small batches waste less on padding.
_PIXELS_A_BATCH = {"tensorflow": 32 * 64 * 64, "litert": 8 * 64 * 64}
_VECTORS_A_BATCH = {"tensorflow": 128, "litert": 28}
_PIXELS_DRAWN = 256 * 64 * 64  # At a time, so that a crowd's rasters need not fit in memory.


class Predictor(Runner[ModelConfig]):
    """A forecaster, ready for use. `Predictor.load(workdir)` makes one."""

    runs = RUNS

    @functools.cached_property
    def inputs(self) -> InputConfig:
        """What it sees, and the times that it forecasts."""
        return self.config.inputs

    @property
    def longest_s(self) -> float:
        """The furthest that it can forecast."""
        return self.config.labelled.horizon_s

    def at(self, horizon_s: float | None = None, step_s: float | None = None) -> Self:
        """Returns the same forecaster for other times. Its modes and their odds stay the same.

        A network of free points, such as Grid Map, is interpolated by a cubic spline.

        Args:
            horizon_s: How far ahead, up to `longest_s`. By default as before.
            step_s: Time between points, of which the horizon is a multiple. By default as before.
        """
        asked = {"horizon_s": horizon_s, "step_s": step_s}
        changes = {name: value for name, value in asked.items() if value is not None}
        if horizon_s is not None and horizon_s > self.longest_s + SAME_TIME_S:
            cause = f"horizon_s={horizon_s:g} is beyond this model's {self.longest_s:g} s"
            raise UserError(f"{cause}; train or fine-tune one with --horizon_s={horizon_s:g}")
        other = copy.copy(self)
        other.inputs = configs.override(self.inputs, changes)
        return other

    @property
    def batch_size(self) -> int:
        """Every batch is padded to it, so a forecast does not depend on its neighbours."""
        return _batch_size(self.inputs, self.runtime)

    def predict(
        self, scene: Scene, now_s: float | None = None, classes: Sequence[str] = ("vehicle",)
    ) -> Forecasts:
        """Forecasts the road users that are present, from nothing later than the present.

        Args:
            scene: Tracks and map.
            now_s: On the scene's clock: yours if you made its tracks, and for a file seconds after
                its earliest timestamp. The default is the dataset's present, else the last time.
            classes: Which road users are targets, besides the marked ones.

        Raises:
            UserError: If the scene does not hold that moment, or a class is unknown.
        """
        elapsed_s = scene.now_s if now_s is None else float(scene.elapsed_s(now_s))
        if now_s is not None and not 0 <= elapsed_s <= scene.duration_s + LONGEST_GAP_S:
            raise UserError(f"now_s={now_s:.12g} is no moment of {scene.describe_span()}")
        return next(self.predict_times(scene.from_zero(), [elapsed_s], classes))

    def predict_times(
        self, scene: Scene, times_s: Iterable[float], classes: Sequence[str] = ("vehicle",)
    ) -> Iterator[Forecasts]:
        """Like `predict` for several moments, indexing the scene only once."""
        table = tabulate([scene])
        for now_s in map(float, map(scene.elapsed_s, times_s)):
            targets = moments.targets_at(table.tracks, 0, now_s, classes)
            yield self.forecast(scene, table, targets, now_s)

    def stream(self, road_map: RoadMap | PathLike | None = None, **options: Any) -> "Stream":
        """Returns a `Stream`, which forecasts frame by frame.

        Args:
            road_map: A scene's, or a map's file, which is placed under the first frame's tracks.
            **options: `targets`, `horizon_s` and `step_s`, and how to read a table's columns.
        """
        from rotr_tf.streaming import Stream

        return Stream(self, road_map, **options)

    def inspect(self, scene: Scene, tracks: ArrayLike, now_s: float) -> Forecasts:
        """Forecasts chosen tracks, and keeps the heat maps of a grid head."""
        now_s = float(scene.elapsed_s(now_s))
        return self.forecast(scene, tabulate([scene]), np.asarray(tracks), now_s, heat_maps=True)

    def modes(self, examples: Examples, *, heat_maps: bool = False) -> Modes:
        """Forecasts drawn examples, in their own frames."""
        parts, size = [], drawn_at_once(self.inputs)
        for first in range(0, max(1, len(examples.pose)), size):
            part = examples.select(slice(first, first + size))
            modes = decode(self._outputs(part), part, self.config, self.inputs.t_s)
            parts.append(modes if heat_maps else modes._replace(heat_maps=None))
        return _joined(parts)

    def _outputs(self, examples: Examples) -> Arrays:
        """Runs the network on whole batches, of which the last is filled up with blanks."""
        count, size = len(examples.pose), self.batch_size
        padded = drawing.blank_examples(self.inputs, max(1, -(-count // size)) * size).pick()
        for name, values in examples.pick().items():
            padded[name][:count] = values
        batches = [
            self.run({name: values[first : first + size] for name, values in padded.items()})
            for first in range(0, max(1, count), size)
        ]
        return {name: np.concatenate([out[name] for out in batches])[:count] for name in batches[0]}

    @staticmethod
    def network_class() -> type:
        from rotr_tf.model.forecaster import Forecaster

        return Forecaster

    @staticmethod
    def forward(model: Any, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        return dict(model(inputs))

    def blank_inputs(self, runtime: str) -> Arrays:
        return drawing.blank_examples(self.inputs, _batch_size(self.inputs, runtime)).pick()

    def is_light(self) -> bool:
        return not (self.config.encoder.state_channels or self.model.own_encoder)

    def forecast(
        self,
        scene: Scene,
        table: SceneTable,
        tracks: ArrayLike,
        now_s: float,
        *,
        heat_maps: bool = False,
    ) -> Forecasts:
        """Forecasts tracks from `tabulate([scene])`, `now_s` after the earliest timestamp."""
        requests = drawing.make_requests(self.inputs, tracks, now_s)
        parts, places, size = [], [], drawn_at_once(self.inputs)
        for first in range(0, max(1, len(requests)), size):
            examples = drawing.draw([table], requests[first : first + size], self.inputs)
            parts.append(self.modes(examples, heat_maps=heat_maps))
            places.append(np.column_stack([examples.pose, examples.pixel_m]))
        modes, (origin, heading, pixel_m) = _joined(parts), np.hsplit(np.vstack(places), [2, 3])
        world_from_target = geometry.rotation(heading[:, 0])
        covariance = world_from_cell = None
        if modes.covariance is not None:
            # R C R^T as one product for each target, which is far quicker than one for each point.
            both_sides = np.einsum("bik,bjl->bklij", world_from_target, world_from_target)
            flat = modes.covariance.reshape(*modes.xy.shape[:-1], 4)
            covariance = (flat @ both_sides.reshape(-1, 1, 4, 4)).reshape(modes.covariance.shape)
        if modes.heat_maps is not None:
            axes = world_from_target * (pixel_m[:, None] * [1.0, -1.0])
            world_from_cell = np.dstack([axes, origin - axes @ self.inputs.origin_px])
        return Forecasts(
            tracks=requests["track"].copy(),
            track_ids=scene.tracks.ids[requests["track"]],
            now_s=requests["now_s"].copy(),
            t_s=np.array(self.inputs.t_s),
            xy=modes.xy @ world_from_target[:, None].swapaxes(2, 3) + origin[:, None, None],
            probability=modes.probability / modes.probability.sum(axis=1, keepdims=True),
            covariance=covariance,
            heat_maps=modes.heat_maps,
            world_from_cell=world_from_cell,
        )


def drawn_at_once(inputs: InputConfig) -> int:
    """Returns how many examples to draw at a time."""
    return max(16, _PIXELS_DRAWN // (inputs.frames * inputs.rows * inputs.columns))


def _batch_size(inputs: InputConfig, runtime: str) -> int:
    if inputs.form == "vectors":
        return _VECTORS_A_BATCH[runtime]
    return max(2, _PIXELS_A_BATCH[runtime] // (inputs.frames * inputs.rows * inputs.columns))


def _joined(parts: Sequence[Modes]) -> Modes:
    if len(parts) == 1:
        return parts[0]
    fields = zip(*parts, strict=True)
    return Modes._make(None if field[0] is None else np.concatenate(field) for field in fields)
