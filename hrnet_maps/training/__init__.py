"""Trains a tracer, or the baseline alone, on labelled or simulated sweeps."""

import dataclasses
import functools
import logging

from drivecore import configs, storage
from drivecore.arrays import Arrays
from drivecore.training import devices, loop
from drivecore.training.models import digest_of
from drivecore.training.recorder import Progress
from drivecore.training.workdir import Workdir
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets.splits import Splits, open_splits, record_trained_on
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.model.network import HierarchicalNetwork, Tensors
from hrnet_maps.tracer import load_network
from hrnet_maps.training.objective import example_losses
from hrnet_maps.training.validation import Validation

log = logging.getLogger(__name__)


def train(
    workdir: storage.PathLike,
    config: RunConfig | None = None,
    splits: Splits | None = None,
    *,
    init_from: storage.PathLike | None = None,
) -> Progress:
    """Trains, or continues the same run exactly.

    Args:
        workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
        config: By default the `compact` preset.
        splits: What to train and validate on; see `open_splits`. By default simulated sweeps.
        init_from: The workdir of a model to fine-tune.
    """
    config, files = configs.override(config or RunConfig(), {}), Workdir(workdir)
    devices.connect(config.train)
    splits = splits or open_splits(config)
    count = len(splits.training)
    passes = config.train.steps * config.train.batch_size / count
    log.info("%s sweeps; %s steps make %.2f passes.", f"{count:,}", config.train.steps, passes)
    source = None if init_from is None else load_network(init_from)
    stream = ExampleStream(splits.training, config)
    task = TracingTask(config, stream, Validation(splits.validation, config), source)
    settings = {**configs.to_dict(config), "init_from": digest_of(source)}
    record = functools.partial(record_trained_on, workdir, splits, init_from)
    return loop.fit(task, config.train, files, loop.Run(settings, splits.fingerprint, record))


@dataclasses.dataclass(frozen=True)
class TracingTask:
    """Tracing as a `drivecore.training.trainer.Task`."""

    config: RunConfig
    stream: ExampleStream
    validation: Validation
    source: HierarchicalNetwork | None = None

    def build_model(self) -> HierarchicalNetwork:
        model = HierarchicalNetwork(self.config.model)
        if self.source is not None:
            model.start_from(self.source)
        return model

    def batch(self, step: int, rows: slice) -> Arrays:
        return self.stream.batch(step, rows)

    def losses(self, model: HierarchicalNetwork, batch: Tensors) -> Tensors:
        return example_losses(model, batch, self.config.loss)

    def validate(self, model: HierarchicalNetwork, step: int) -> float:
        return self.validation(model, step)
