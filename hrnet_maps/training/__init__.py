"""Trains a tracer, or the baseline alone, on labelled or simulated sweeps."""

import logging

from drivecore import storage
from drivecore.training.startup import start_tensorflow
from drivecore.training.workdir import Progress
from hrnet_maps.config import RUNS, RunConfig
from hrnet_maps.datasets.splits import Splits, open_splits
from hrnet_maps.datasets.stream import ExampleStream
from hrnet_maps.tracer import Tracer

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
        config: By default the settings of `init_from`, else the `compact` preset.
        splits: What to train and validate on; see `open_splits`. By default simulated sweeps.
        init_from: The workdir of a model to fine-tune, or `bundled`.
    """
    config = RUNS.configure(config, init_from)
    splits = splits or open_splits(config)
    count = len(splits.training)
    passes = config.train.steps * config.train.batch_size / count
    log.info("%s sweeps; %s steps make %.2f passes.", f"{count:,}", config.train.steps, passes)

    start_tensorflow()
    from drivecore.training import devices, models
    from hrnet_maps.training.task import TracingTask
    from hrnet_maps.training.validation import Validation

    devices.connect(config.train)
    source = None if init_from is None else Tracer.load_network(RUNS.locate(init_from))
    stream = ExampleStream(splits.training, config)
    task = TracingTask(config, stream, Validation(splits.validation, config), source)
    parts = {"init_from": models.digest_of(source)}
    return RUNS.fit(workdir, config, task, splits.record, init_from, parts)
