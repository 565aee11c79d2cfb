"""What a training run stores, and the rules for continuing it. Needs no TensorFlow."""

import contextlib
import dataclasses
import io
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from upath import UPath

from drivecore import bad_files, configs, storage
from drivecore.arrays import Arrays
from drivecore.errors import InputError, UserError
from drivecore.training.config import FREE_ON_RESUME

FORMAT_VERSION = 1
_KEPT_CHECKPOINTS = 2
_COUNT = "arrays"  # No checksum covers an archive's directory, so damage there can hide arrays.

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Progress:
    """The content of `progress.json`.

    Attributes:
        step: The last checkpoint.
        resumed_from: The checkpoint that the latest start continued from, 0 if none.
        best_step: The step of the saved model. It is 0 before the first validation, and while
            nothing has beaten the model that the run started from.
        best_score: Its validation score. Lower is better.
        start_score: That of the model that the run started from, if there is one.
    """

    step: int = 0
    resumed_from: int = 0
    best_step: int = 0
    best_score: float | None = None
    start_score: float | None = None

    @classmethod
    def resumed(cls, step: int, checkpoint: Arrays) -> Self:
        """Returns the progress of a run that continues from a checkpoint."""
        best_step = int(checkpoint["best_step"])
        start_score = float(checkpoint["start_score"]) if "start_score" in checkpoint else None
        best_score = float(checkpoint["best_score"]) if best_step else start_score
        return cls(step, step, best_step, best_score, start_score)

    def for_checkpoint(self) -> Arrays:
        """Returns what `resumed` reads."""
        kept = {"best_step": self.best_step, "best_score": self.best_score or 0.0}
        kept |= {} if self.start_score is None else {"start_score": self.start_score}
        return {name: np.array(value) for name, value in kept.items()}

    def verdict(self, workdir: storage.PathLike) -> str:
        """Says which model a run has kept, and whether that is better than its start."""
        kept = f"The model in {workdir} is that of step {self.best_step or self.step}."
        if self.start_score is None:
            return kept
        if not self.best_step:
            cause = f"no step beat the validation score of {self.start_score:.3f}"
            return f"Fine-tuning did not help: {cause}. The model in {workdir} is the starting one."
        change = f"from {self.start_score:.3f} to {self.best_score:.3f}"
        return f"Fine-tuning helped: the validation score fell {change}. {kept}"


class Workdir:
    """The files of one run."""

    def __init__(self, path: storage.PathLike) -> None:
        self.path = storage.resolve(path)
        self.config = self.path / "config.json"
        self.progress = self.path / "progress.json"
        self.model = self.path / "model.keras"
        self.checkpoints = self.path / "checkpoints"
        self.events = self.path / "tensorboard"
        self.require_ownership: Callable[[], None] = lambda: None

    def read_config(self) -> dict[str, Any]:
        """Returns the stored `config` and `data` fingerprint."""
        if not self.config.exists():
            raise InputError(self.path, "is not a workdir: it has no config.json")
        stored = storage.read_versioned(self.config, FORMAT_VERSION)
        if not {"config", "data"} <= set(stored):
            raise InputError(self.path, "is not a workdir: its config.json is of something else")
        return stored

    def read_model(self) -> bytes:
        """Returns the content of the model's file."""
        if not self.model.exists():
            cause = "does not exist: the run has not reached its first checkpoint"
            raise InputError(self.model, cause)
        return self.model.read_bytes()

    def require_ours(self, *others: str) -> None:
        """Refuses a folder in which a run would replace what we did not write.

        Args:
            *others: Names of the model's own files.
        """
        if self.config.exists():
            self.read_config()
        elif taken := [path for path in self._trained_files() if path.exists()]:
            raise InputError(taken[0], "was not written by this run, and would be replaced")
        storage.claim(self.path, [self.progress.name, bad_files.LIST_NAME, *others])

    @contextlib.contextmanager
    def claimed(
        self, config: Mapping[str, Any], data: str, defaults: Mapping[str, Any] | None = None
    ) -> Iterator[None]:
        """Keeps other runs out. Records a new run, or checks that the one stored here is the same.

        Args:
            config: Resolved configuration, whose `train` section is a `TrainConfig`.
            data: Fingerprint of the training and validation data.
            defaults: What a field means that the stored configuration is too old to have.
        """
        # Also before the lock, so that a bucket is not taken over from a live run.
        self._require_same_run(config, data, defaults or {})
        self.require_ours()
        with storage.sole_writer(self.path) as self.require_ownership:
            self._require_same_run(config, data, defaults or {})
            content = {"format_version": FORMAT_VERSION, "config": config, "data": data}
            storage.write_json(self.config, content)
            yield

    def write_progress(self, **progress: float | None) -> None:
        """Publishes how far the run has come."""
        storage.write_json(self.progress, {"format_version": FORMAT_VERSION, **progress})

    def save_checkpoint(self, step: int, arrays: Arrays) -> None:
        """Writes a checkpoint, and then drops all but the newest few."""
        with storage.writing(self._checkpoint(step), vouched=True) as file:
            np.savez(file, allow_pickle=False, **{_COUNT: np.array(len(arrays))}, **arrays)
        earlier = [saved for saved in self._saved_steps() if saved <= step]
        for old in earlier[:-_KEPT_CHECKPOINTS]:
            self._checkpoint(old).unlink()

    def load_checkpoint(self) -> tuple[int, Arrays] | None:
        """Returns the newest whole checkpoint and its step, if there is any."""
        steps = self._saved_steps()
        for step in reversed(steps):
            if (arrays := self.read_checkpoint(step)) is not None:
                return step, arrays
            log.warning("%s is damaged; trying the one before.", self._checkpoint(step))
        if steps:
            raise InputError(self.checkpoints, "every checkpoint is damaged")
        return None

    def read_checkpoint(self, step: int) -> Arrays | None:
        """Returns one step's checkpoint, unless it is missing or damaged."""
        if not self._checkpoint(step).exists():
            return None
        content = self._checkpoint(step).read_bytes()
        try:
            with np.load(io.BytesIO(content)) as archive:
                # NumPy reads only as far as a header says, which can stop short of the checksum.
                arrays = {} if archive.zip.testzip() else dict(archive)
            return arrays if arrays.pop(_COUNT) == len(arrays) else None
        except Exception:  # Damage can trip zipfile and NumPy in many ways.
            return None

    def _require_same_run(
        self, config: Mapping[str, Any], data: str, defaults: Mapping[str, Any]
    ) -> None:
        if not self.config.exists():
            return
        stored = self.read_config()
        before = configs.flatten(defaults) | configs.flatten(stored["config"])
        now = configs.flatten(config)
        free = {f"train.{name}" for name in FREE_ON_RESUME}
        changes = [
            f"{key} was {before[key]} and is now {now[key]}"
            for key in now
            if key in before and key not in free and before[key] != now[key]
        ]
        if stored["data"] != data:
            changes.append("the data has changed")
        if max(self._saved_steps(), default=0) > now["train.steps"]:
            changes.append(f"it is already past step {now['train.steps']}")
        if changes and (self._saved_steps() or self.model.exists()):
            advice = f"To build on it, use a new workdir and --init_from={self.path}"
            raise InputError(self.path, f"holds another run: {'; '.join(changes)}. {advice}")

    def _trained_files(self) -> list[UPath]:
        return [self.model, *map(self._checkpoint, self._saved_steps())]

    def _checkpoint(self, step: int) -> UPath:
        return self.checkpoints / f"step-{step:09d}.npz"

    def _saved_steps(self) -> list[int]:
        names = (path.name for path in self.checkpoints.glob("step-*.npz"))
        found = (re.fullmatch(r"step-([0-9]{9})\.npz", name) for name in names)
        return sorted(int(match[1]) for match in found if match)


class Diverged(UserError):
    """The loss or a weight is no longer finite. Nothing of that state was saved."""

    def __init__(self, workdir: Workdir, step: int, learning_rate: float) -> None:
        self.workdir, self.has_model = workdir.path, workdir.model.exists()
        self.learning_rate = learning_rate
        kept = f"{workdir.model} is the last good model" if self.has_model else "nothing was saved"
        super().__init__(f"the loss stopped being finite by step {step}; {kept}")
