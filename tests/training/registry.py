"""Every model and preset at a tiny size, behind one interface."""

import dataclasses
from collections.abc import Callable

import numpy as np

import hrnet_maps.datasets.stream
import hrnet_maps.export
import rotr_tf.export
from hrnet_maps.model.network import build_network
from hrnet_maps.training.task import TracingTask
from rotr_tf.datasets import splits, store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.inputs.examples import LABELS
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.training.task import ForecastTask
from tests import made_up
from tests.hrnet import made_up as made_up_roads

ROADS = [made_up_roads.painted_road(offsets) for offsets in ((1.8, -1.7), (), (9.0,))]


@dataclasses.dataclass(frozen=True)
class Family:
    tiny: Callable
    network: Callable
    task: Callable
    inputs_of: Callable
    export: Callable


def _forecasting(config, streets):
    stream = ExampleStream(splits.whole(store.open_store(streets), "train"), config)
    return ForecastTask(config, stream, None)


ROTR = Family(
    made_up.tiny,
    Forecaster,
    _forecasting,
    lambda batch: {name: x for name, x in batch.items() if name not in (*LABELS, "noise")},
    rotr_tf.export.export,
)
HRNET = Family(
    made_up_roads.tiny,
    build_network,
    lambda config, _: TracingTask(
        config, hrnet_maps.datasets.stream.ExampleStream(ROADS, config), None
    ),
    lambda batch: batch["image"] if "image" in batch else batch["levels"] / np.float32(127),
    hrnet_maps.export.export,
)

REGISTRY = {
    "compact-gaussian": (ROTR, "compact", {}),
    "compact-gmm": (ROTR, "compact", {"kind": "gmm_cvae"}),
    "compact-grid": (ROTR, "compact", {"kind": "grid", **made_up.TINY_GRID}),
    "raster-gmm": (ROTR, "raster", {"kind": "gmm_cvae"}),
    "paper-gaussian-gru": (ROTR, "paper", {"decoder": "gru"}),
    "paper-gmm": (ROTR, "paper", {"kind": "gmm_cvae"}),
    "paper-grid-gru": (ROTR, "paper", {"kind": "grid", "decoder": "gru", "horizon_s": 2}),
    "compact-tracer": (HRNET, "compact", {}),
    "released-tracer": (HRNET, "compact", {"design": "recurrent"}),
    "paper-tracer": (HRNET, "paper_small", {}),
    "compact-baseline": (HRNET, "compact", {"baseline_only": True}),
}
FORECASTERS = [name for name, (family, _, _) in REGISTRY.items() if family is ROTR]


def family_of(name):
    return REGISTRY[name][0]


def config_of(name, **changes):
    family, preset, own = REGISTRY[name]
    return family.tiny(preset, **own, **changes)


def perturb(model):
    random = np.random.default_rng(0)
    for weight in model.weights:
        weight.assign_add(random.normal(0, 0.05, weight.shape))
    return model
