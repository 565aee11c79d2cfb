"""What `rotr train` and `hrnet train` share."""

import contextlib
import dataclasses
import itertools
import shlex
from collections.abc import Callable, Iterator
from typing import Any, get_args

from absl import flags

from drive_cli import shared_flags
from drive_cli.command import Command
from drivecore.errors import UserError
from drivecore.training.config import Strategy

_OPTIONS = (
    *("data", "val_data", "preset", "init_from"),
    *("steps", "seed", "checkpoint_every", "strategy", "tpu"),
)


@dataclasses.dataclass(frozen=True)
class TrainFlags:
    """The flags of a training script, once parsed."""

    command: Command
    settings: Callable[[], dict[str, Any]]

    def run(self, train: Callable[..., Any], **own: Any) -> None:
        """Calls a package's `train` with the flags and a script's `own` options."""
        values = self.command.flags
        options = {name: values[name].value for name in _OPTIONS}
        with self._suggesting_a_way_on():
            progress = train(values.workdir, set=self.settings(), **options, **own)
        print(progress.verdict(values.workdir))

    @contextlib.contextmanager
    def _suggesting_a_way_on(self) -> Iterator[None]:
        """If training diverges, adds the command that continues from the last good model."""
        from upath import UPath

        from drivecore.training.runs import GENTLER
        from drivecore.training.workdir import Diverged

        try:
            yield
        except Diverged as error:
            values = self.command.flags
            given = {name: values[name].value for name in values if values[name].present}
            settings = self.settings().items()
            kept = [f"{k}={v}" for k, v in settings if not k.endswith("learning_rate")]
            given["set"] = [*kept, f"learning_rate={error.learning_rate / GENTLER:g}"]
            if error.has_model:
                names = (f"{error.workdir}-{number}" for number in itertools.count(2))
                unused = next(name for name in names if not UPath(name).exists())
                given |= {"init_from": error.workdir, "workdir": unused}
            arguments = [*self.command.name.split(), *_spell(given)]
            raise UserError(f"{error}. To go on:\n  {shlex.join(arguments)}") from error


def define(command: Command, data_help: str) -> TrainFlags:
    """Defines the workdir, the data, the preset, the length of the run, and the devices."""
    values = command.flags
    flags.DEFINE_string(
        "workdir", None, "Folder or bucket path for the run.", values, required=True
    )
    flags.DEFINE_string("data", None, data_help, values)
    flags.DEFINE_string("val_data", None, "Validation data. Default: part of --data.", values)
    flags.DEFINE_string("preset", None, "compact (the default), paper or paper_small.", values)
    tuning = "Workdir of a model to fine-tune, with its settings, or `bundled`."
    flags.DEFINE_string("init_from", None, tuning, values)
    for name, text in (
        ("steps", "When to stop. It may grow on resuming."),
        ("seed", "Seed of the weights and the data order."),
        ("checkpoint_every", "Steps between checkpoints."),
    ):
        flags.DEFINE_integer(name, None, text, flag_values=values)
    devices = "Default: auto, which uses every GPU that it finds. multi_worker reads TF_CONFIG."
    flags.DEFINE_enum("strategy", None, get_args(Strategy), devices, values)
    flags.DEFINE_string("tpu", None, "Name or address of a TPU, or `local` on a TPU VM.", values)
    return TrainFlags(command, shared_flags.define_set(values))


def _spell(given: dict[str, Any]) -> Iterator[str]:
    for name, value in given.items():
        repeated = isinstance(value, list) and name == "set"
        for one in value if repeated else [value]:
            yield f"--{name}={','.join(one) if isinstance(one, list) else one}"
