"""Runs a trained network on sweeps."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drivecore.arrays import Arrays, FloatArray
from drivecore.errors import UserError
from drivecore.sweep import Sweep
from drivecore.training.runtime import Forward, Runner, on_tensorflow
from hrnet_maps.birdseye import BirdseyeConfig, birdseye
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.config import RUNS, ModelConfig, Setting
from hrnet_maps.decoding import fields, recurrent
from hrnet_maps.decoding.seen import mark_seen
from hrnet_maps.tracing import Tracing

DECODERS = {"fields": fields, "recurrent": recurrent}
"""By `ModelConfig.design`."""


class Tracer(Runner[ModelConfig]):
    """A network that traces lane boundaries, ready for use. `Tracer.load(workdir)` makes one."""

    runs = RUNS

    @property
    def image(self) -> BirdseyeConfig:
        """The bird's-eye image that it reads."""
        return self.config.image

    @property
    def setting(self) -> Setting:
        """Where the sweeps of its training were simulated, or would have been."""
        return RUNS.stored_config(self.workdir.path).data.setting if self.workdir else "anywhere"

    def trace(self, sweep: Sweep, edges: bool = False) -> Tracing:
        """Finds and draws the lane boundaries, and with `edges` the road's edges too.

        The sweep of a tilted sensor is levelled first. Lines are in the sweep's own frame.

        Raises:
            InputError: If the sweep has points but none in view, or only one intensity.
        """
        levelling = Levelling(sweep)
        tracing = self.trace_image(birdseye(levelling.levelled(), self.image), edges)
        return _in_sensor_frame(tracing, levelling, sweep.sweep_id)

    def trace_image(self, image: FloatArray, edges: bool = False) -> Tracing:
        """Like `trace`, from a [row, column, channel] bird's-eye image."""
        outputs = self.run({"image": np.asarray(image, np.float32)[None]})
        tracing = self.decode({name: value[0] for name, value in outputs.items()}, edges)
        return mark_seen(tracing, image, self.image)

    def trace_from(self, sweep: Sweep, starts_xy: ArrayLike, edges: bool = False) -> Tracing:
        """Draws one boundary from each of [start, xy] points, in their order, however faint.

        With `edges`, each is paint or a road edge, whichever is likelier there.
        """
        levelling = Levelling(sweep)
        image = birdseye(levelling.levelled(), self.image)
        starts = levelling.to_level(np.reshape(starts_xy, (-1, 2)).astype(float))
        decoder = DECODERS[self.config.design]
        tracing = decoder.draw_from(self._draw, image, starts, self.config, edges)
        return _in_sensor_frame(mark_seen(tracing, image, self.image), levelling, sweep.sweep_id)

    def draw_from(self, sweep: Sweep, starts_xy: ArrayLike) -> list[FloatArray]:
        """Returns the [point, xy] painted boundaries of `trace_from`."""
        return self.trace_from(sweep, starts_xy).boundaries

    def decode(self, outputs: Mapping[str, Any], edges: bool = False) -> Tracing:
        """Reads the network's outputs for one image."""
        tracing: Tracing = DECODERS[self.config.design].decode(outputs, self.config, edges)
        return tracing

    @staticmethod
    def network_class() -> type:
        from hrnet_maps.model.network import Network

        return Network

    @staticmethod
    def forward(model: Any, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        outputs = model(inputs["image"])
        return {name: outputs[name] for name in DECODERS[model.config.design].DECODED}

    def blank_inputs(self, runtime: str) -> Arrays:
        return {"image": np.zeros((1, *self.image.shape), np.float32)}

    def is_light(self) -> bool:
        config = self.config
        return config.design == "fields" or (config.counter.scan and config.drawer.follow_heading)

    def check_config(self) -> None:
        if self.config.baseline_only:
            raise UserError("this model is only the baseline; give it to `evaluate --baseline`")

    @functools.cached_property
    def _draw(self) -> Forward:
        """The network from given starts. Only corrections need it."""
        return on_tensorflow(self.model, lambda model, inputs: model.draw_from(**inputs))


def _in_sensor_frame(tracing: Tracing, levelling: Levelling, sweep_id: str) -> Tracing:
    return dataclasses.replace(
        tracing,
        boundaries=[levelling.to_sensor(line) for line in tracing.boundaries],
        starts_xy=levelling.to_sensor(tracing.starts_xy),
        sweep_id=sweep_id,
    )
