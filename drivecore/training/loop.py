"""The training loop: steps, summaries, validation, checkpoints and the best model."""

import dataclasses
import logging
import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams_api
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from drivecore.errors import UserError
from drivecore.training.config import TrainConfig
from drivecore.training.models import save_model
from drivecore.training.trainer import Task, Tensors, Trainer
from drivecore.training.workdir import Workdir

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Progress:
    """The content of `progress.json`.

    Attributes:
        step: The last checkpoint.
        resumed_from: The checkpoint that the latest start continued from, 0 if none.
        best_step: The step of the saved model, 0 before the first validation.
        best_score: Its validation score.
    """

    step: int = 0
    resumed_from: int = 0
    best_step: int = 0
    best_score: float | None = None


def fit(task: Task, config: TrainConfig, workdir: Workdir, hparams: Mapping[str, Any]) -> Progress:
    """Trains up to `config.steps`, continuing from the workdir's checkpoint if it has one.

    Args:
        task: Model, data, losses and validation.
        config: How to optimise.
        workdir: Already claimed for this run.
        hparams: Flat settings, for comparing runs in TensorBoard.
    """
    trainer = Trainer(task, config)
    progress = _restore(trainer, workdir)
    workdir.write_progress(**vars(progress))
    if trainer.step >= config.steps:
        log.info("Already trained for %d steps.", trainer.step)
        return progress
    writer = tf.summary.create_file_writer(str(workdir.events))
    bar = tqdm(total=config.steps, initial=trainer.step, unit="step", disable=None)
    with writer.as_default(), bar, logging_redirect_tqdm([logging.getLogger("drivecore")]):
        hparams_api.hparams({k: str(v) if isinstance(v, list) else v for k, v in hparams.items()})
        pending: list[Tensors] = []
        since = time.perf_counter()
        for batch in trainer.batches():
            pending.append(trainer.train(batch))
            bar.update()
            log_due, validation_due, checkpoint_due = (
                trainer.step % every == 0 or trainer.step == config.steps
                for every in (config.log_every, config.validate_every, config.checkpoint_every)
            )
            if not (log_due or validation_due or checkpoint_due):
                continue
            loss = _summarise(trainer, pending, len(pending) * config.batch_size, since)
            if validation_due:
                score = _validate(task, trainer, workdir, progress)
                log.info("Step %d: loss %.3f, validation score %.3f", trainer.step, loss, score)
                writer.flush()
            if checkpoint_due:
                _checkpoint(trainer, workdir, progress)
            pending, since = [], time.perf_counter()
    writer.close()
    return progress


def _restore(trainer: Trainer, workdir: Workdir) -> Progress:
    checkpoint = workdir.load_checkpoint()
    if checkpoint is None:
        return Progress()
    step, state = checkpoint
    trainer.set_state(step, state)
    log.info("Resuming from step %d.", step)
    best_step = int(state["best_step"])
    return Progress(step, step, best_step, float(state["best_score"]) if best_step else None)


def _summarise(trainer: Trainer, pending: list[Tensors], examples: int, since: float) -> float:
    """Writes the means since the last call, and returns the loss."""
    means = {name: np.mean([step[name].numpy() for step in pending], axis=0) for name in pending[0]}
    if not all(np.isfinite(mean).all() for mean in means.values()):
        raise UserError(
            f"the loss stopped being finite by step {trainer.step}; the last checkpoint and the "
            "best model are kept. Start from them with --init_from and a lower learning_rate"
        )
    means["examples_per_second"] = examples / (time.perf_counter() - since)
    means["learning_rate"] = float(trainer.optimizer.learning_rate)
    for name, mean in means.items():
        for index, value in np.ndenumerate(mean):
            tf.summary.scalar("/".join(["train", name, *map(str, index)]), value, trainer.step)
    return float(means["loss"])


def _validate(task: Task, trainer: Trainer, workdir: Workdir, progress: Progress) -> float:
    score = task.validate(trainer.average, trainer.step)
    if math.isfinite(score) and (progress.best_score is None or score < progress.best_score):
        progress.best_step, progress.best_score = trainer.step, score
        save_model(trainer.average, workdir.model)
    return score


def _checkpoint(trainer: Trainer, workdir: Workdir, progress: Progress) -> None:
    if progress.best_score is None:
        save_model(trainer.average, workdir.model)
    best = {"best_step": progress.best_step, "best_score": progress.best_score or 0.0}
    state = trainer.get_state() | {name: np.array(value) for name, value in best.items()}
    workdir.save_checkpoint(trainer.step, state)
    progress.step = trainer.step
    workdir.write_progress(**vars(progress))
