"""The training loop: steps, and when to summarise, validate, save and stop."""

import contextlib
import dataclasses
import json
import logging
import signal
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from drivecore import configs
from drivecore.arrays import Arrays
from drivecore.errors import InputError, UserError
from drivecore.training import devices, signals
from drivecore.training.config import TrainConfig
from drivecore.training.recorder import Recorder, recording
from drivecore.training.trainer import Task, Tensors, Trainer
from drivecore.training.workdir import Diverged, Progress, Workdir

_AGREE_EVERY = 10  # Steps between asking the other workers whether one was told to stop.
_LOST_PEER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Run:
    """What tells one run from another.

    Attributes:
        settings: The resolved configuration, whose `train` section is the `TrainConfig`.
        data: Fingerprint of the training and validation data.
        record: Writes the model's own files, once the workdir is known to be this run's.
        defaults: The settings that stand for those which an earlier release did not store.
        examples: How many make one pass over the data; 0 if that is not known.
        fine_tunes: Whether it starts from a trained model, which it keeps until a step beats it.
        refine: Changes a model's weights before they are scored and saved. Training goes on from
            the unchanged ones.
    """

    settings: Mapping[str, Any]
    data: str
    record: Callable[[], None] = lambda: None
    defaults: Mapping[str, Any] | None = None
    examples: int = 0
    fine_tunes: bool = False
    refine: Callable[[Any], None] | None = None


def fit(task: Task, config: TrainConfig, workdir: Workdir, run: Run) -> Progress:
    """Trains up to `config.steps`, continuing from the workdir's checkpoint if it has one.

    It stops sooner if `config.patience` runs out. Ctrl-C and SIGTERM take effect after a
    checkpoint. In a cluster only the chief writes.

    Raises:
        Diverged: If the loss or a weight stops being finite.
    """
    cluster = devices.connect(config)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_explaining_failures(cluster, workdir))
        _require_agreement(cluster, run)
        # Entered before the workdir, so that a signal is delivered after all is closed.
        outer = stack.enter_context(contextlib.ExitStack())
        if cluster.is_chief:
            stack.enter_context(workdir.claimed(run.settings, run.data, run.defaults))
            run.record()
        trainer = Trainer(task, config)
        progress = _restore(trainer, cluster, workdir)
        recorder = None
        if cluster.is_chief:
            events = recording(trainer, workdir, progress, run.settings, run.refine)
            recorder = stack.enter_context(events)
        config = dataclasses.replace(
            config, validate_every=config.validation_interval(run.examples)
        )
        if trainer.step >= config.steps:
            log.info("Already trained for %d steps.", trainer.step)
        elif not _out_of_patience(trainer, config, recorder):
            if recorder is not None and run.fine_tunes and not trainer.step:
                recorder.validate_start()
            _train(trainer, config, recorder, workdir, outer.enter_context(signals.deferred()))
        # No worker leaves before the chief has saved.
        progress.step = cluster.largest(progress.step)
    return progress


def _train(
    trainer: Trainer,
    config: TrainConfig,
    recorder: Recorder | None,
    workdir: Workdir,
    stop_requests: list[int],
) -> None:
    cluster = trainer.cluster
    bar = tqdm(total=config.steps, initial=trainer.step, unit="step", disable=None)
    loggers = [logging.getLogger("drivecore")]
    pending: list[Tensors] = []
    with bar, logging_redirect_tqdm(loggers), contextlib.closing(trainer.batches()) as batches:
        since = time.perf_counter()
        for batch in batches:
            pending.append(trainer.train(batch))
            bar.update()
            may_stop = cluster.workers == 1 or trainer.step % _AGREE_EVERY == 0
            stopping = may_stop and cluster.largest(len(stop_requests)) > 0
            log_due, validation_due, checkpoint_due = (
                trainer.step % every == 0 or trainer.step == config.steps
                for every in (config.log_every, config.validate_every, config.checkpoint_every)
            )
            checkpoint_due |= stopping
            if not (log_due or validation_due or checkpoint_due):
                continue
            means = _means(pending)
            state = trainer.get_state() if validation_due or checkpoint_due else {}
            if not (_finite(means) and _finite(state)):
                raise Diverged(workdir, trainer.step, config.learning_rate)
            if recorder is not None:
                seconds = time.perf_counter() - since
                recorder.summarise(means, len(pending) * config.batch_size / seconds)
                if validation_due:
                    recorder.validate(float(means["loss"]))
            stalled = validation_due and _out_of_patience(trainer, config, recorder)
            if recorder is not None and (checkpoint_due or stalled):
                recorder.checkpoint(state)
            if stopping:
                log.info("Stopped and saved at step %d. The same command resumes.", trainer.step)
                if not stop_requests:  # Another worker got the signal.
                    stop_requests.append(signal.SIGTERM)
            if stopping or stalled:
                return
            pending, since = [], time.perf_counter()


def _out_of_patience(trainer: Trainer, config: TrainConfig, recorder: Recorder | None) -> bool:
    """Tells every worker whether the chief has waited long enough for a better model."""
    if not config.patience or trainer.step % config.validate_every or trainer.step == config.steps:
        return False
    waited = 0
    if recorder is not None and recorder.progress.best_score is not None:
        waited = trainer.step - max(recorder.progress.best_step, config.warmup_steps)
    if trainer.cluster.largest(waited) < config.patience * config.validate_every:
        return False
    advice = "--set=patience=0 trains on"
    log.info(
        "Stopped early at step %d, as validation no longer improves; %s.", trainer.step, advice
    )
    return True


def _require_agreement(cluster: devices.Cluster, run: Run) -> None:
    settings = configs.flatten(run.settings).items()
    shared = {key: value for key, value in settings if key != "train.input_threads"}
    digest = zlib.crc32(json.dumps([shared, run.data], sort_keys=True).encode())
    if cluster.largest(digest) != -cluster.largest(-digest):
        raise UserError("the workers were started with different settings or data")


def _restore(trainer: Trainer, cluster: devices.Cluster, workdir: Workdir) -> Progress:
    """Loads the checkpoint that the chief chooses."""
    checkpoint = workdir.load_checkpoint() if cluster.is_chief else None
    step = cluster.largest(checkpoint[0] if checkpoint else 0)
    if not step:
        return Progress()
    state = checkpoint[1] if checkpoint else workdir.read_checkpoint(step)
    if state is None:
        cause = f"lacks the chief's checkpoint of step {step}: all workers need the same workdir"
        raise InputError(workdir.path, cause)
    trainer.set_state(step, state)
    log.info("Resuming from step %d.", step)
    return Progress.resumed(step, state)


def _means(steps: list[Tensors]) -> Arrays:
    return {name: np.mean([step[name].numpy() for step in steps], axis=0) for name in steps[0]}


def _finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


@contextlib.contextmanager
def _explaining_failures(cluster: devices.Cluster, workdir: Workdir) -> Iterator[None]:
    """Turns failures of the machine, as opposed to the code, into one line."""
    advice = f"The last checkpoint in {workdir.path} is kept"
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        cause = f"out of memory or disk space: {devices.first_line(error)}"
        raise UserError(f"{cause}. {advice}") from error
    except _LOST_PEER as error:
        if cluster.workers == 1:
            raise
        raise UserError(f"lost another worker. {advice}: start all of them again") from error
