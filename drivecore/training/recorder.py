"""What the chief writes while a run trains: summaries, the best model and checkpoints."""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams_api

from drivecore import configs
from drivecore.arrays import Arrays
from drivecore.training.models import save_model
from drivecore.training.summaries import event_log
from drivecore.training.trainer import Trainer
from drivecore.training.workdir import Progress, Workdir

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Recorder:
    """Writes a trainer's present state into its workdir, and keeps `progress` up to date."""

    trainer: Trainer
    workdir: Workdir
    progress: Progress
    publish_events: Callable[[], None]
    refine: Callable[[Any], None] | None = None

    def summarise(self, means: Arrays, examples_per_second: float) -> None:
        """Writes scalars for TensorBoard."""
        rate = float(self.trainer.optimizer.learning_rate)
        values = {**means, "examples_per_second": examples_per_second, "learning_rate": rate}
        for name, array in values.items():
            for index, value in np.ndenumerate(array):
                tag = "/".join(["train", name, *map(str, index)])
                tf.summary.scalar(tag, value, self.trainer.step)

    def validate_start(self) -> None:
        """Scores the weights that the run starts from, which makes them the ones to beat."""
        log.info("Starting model: validation score %.3f", self._keep_if_best())
        self.progress.start_score = self.progress.best_score

    def validate(self, loss: float) -> None:
        """Scores the averaged weights, and saves them if they are the best so far."""
        if self.refine is None:
            score = self._keep_if_best()
        else:
            average = self.trainer.average
            unrefined = average.get_weights()
            self.refine(average)
            score = self._keep_if_best()
            average.set_weights(unrefined)
        log.info("Step %d: loss %.3f, validation score %.3f", self.trainer.step, loss, score)

    def checkpoint(self, state: Arrays) -> None:
        """Saves all that continuing needs, given the trainer's state."""
        progress = self.progress
        self.workdir.require_ownership()
        if progress.best_score is None:
            self.save_model()
        self.workdir.save_checkpoint(self.trainer.step, state | progress.for_checkpoint())
        progress.step = self.trainer.step
        self.workdir.write_progress(**vars(progress))
        self.publish_events()

    def save_model(self) -> None:
        """Makes the averaged weights the workdir's model."""
        self.workdir.require_ownership()
        save_model(self.trainer.average, self.workdir.model)

    def _keep_if_best(self) -> float:
        trainer, progress = self.trainer, self.progress
        score = trainer.task.validate(trainer.average, trainer.step)
        if math.isfinite(score) and (progress.best_score is None or score < progress.best_score):
            progress.best_step, progress.best_score = trainer.step, score
            self.save_model()
        self.publish_events()
        return score


@contextlib.contextmanager
def recording(
    trainer: Trainer,
    workdir: Workdir,
    progress: Progress,
    settings: Mapping[str, Any],
    refine: Callable[[Any], None] | None = None,
) -> Iterator[Recorder]:
    """Opens the event log of a claimed workdir, and publishes where the run starts."""
    with event_log(workdir.events) as publish_events:
        recorder = Recorder(trainer, workdir, progress, publish_events, refine)
        if progress.step and not workdir.model.exists():
            progress.best_step, progress.best_score, progress.start_score = 0, None, None
            recorder.checkpoint(trainer.get_state())
        workdir.write_progress(**vars(progress))
        flat = configs.flatten(settings).items()
        hparams_api.hparams({k: v if isinstance(v, int | float) else str(v) for k, v in flat})
        yield recorder
