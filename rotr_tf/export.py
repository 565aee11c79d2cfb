"""Exports a forecaster, with an example from the bundled traffic."""

from typing import Any

from drivecore import configs, storage
from drivecore.formats.tracks.native import read_scenes
from drivecore.training.export import export_model
from rotr_tf import bundled, curves
from rotr_tf.datasets import moments
from rotr_tf.inputs import examples, layout
from rotr_tf.inputs.table import tabulate
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.predictor import Predictor

_EXAMPLE_NOW_S = 10.0
_EXAMPLE_TARGETS = 2


def export(model: Forecaster, out: storage.PathLike, format: str = "saved_model") -> dict[str, Any]:
    """Writes the network, from `Examples.pick()` to the head's outputs, and describes it.

    Args:
        model: The Keras network, such as `rotr_tf.load().model`.
        out: A new or empty folder, or an earlier export, which is replaced.
        format: `saved_model` or `litert`.
    """
    inputs = model.config.inputs
    table = tabulate(read_scenes(min((bundled.TRAFFIC / "val").glob("*.scenes")))[:1])
    # LiteRT's CPU kernels cannot resize the network that reads vectors.
    any_batch = format != "litert" or inputs.form != "vectors"
    count = _EXAMPLE_TARGETS if any_batch else 1
    targets = moments.present_at(table.tracks, 0, _EXAMPLE_NOW_S)[:count]
    example = examples.draw(
        [table], examples.make_requests(inputs, targets, _EXAMPLE_NOW_S), inputs
    )
    facts = {
        "t_s": inputs.t_s,
        "control_s": curves.control_times(model.config.labelled.horizon_s).tolist(),
        "origin_px": inputs.origin_px,
        "history_back_s": examples.history_times(inputs).tolist(),
        "channels": layout.CHANNEL_NAMES[inputs.map_style],
        "config": configs.to_dict(model.config),
    }
    return export_model(
        out, model, Predictor.forward, example.pick(), facts, format, any_batch=any_batch
    )
