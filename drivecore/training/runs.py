"""The run layer: how calls and commands find a model, configure its training, and record it.

Each model package has one `Runs`. Nothing here needs TensorFlow until `fit`.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from drivecore import bad_files, configs, storage
from drivecore.errors import InputError, UserError
from drivecore.training.config import TrainConfig
from drivecore.training.workdir import FORMAT_VERSION, Progress, Workdir

if TYPE_CHECKING:
    from drivecore.training.trainer import Task

BUNDLED = "bundled"
"""Names the bundled weights wherever a workdir may be named."""

GENTLER = 4
"""How many times lower the learning rate is when training goes on from a trained model."""

_PATIENCE = 5


class _RunConfig(Protocol):
    @property
    def train(self) -> TrainConfig: ...


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """What a run records of its data.

    Attributes:
        fingerprint: Changes if the training or the validation data does.
        digests: Of each scene or sweep that is learned from, so that evaluation can tell.
        bad_files: What was left out, each with the cause.
        examples: How many make one pass; by default one for each digest.
    """

    fingerprint: str
    digests: Sequence[str] = ()
    bad_files: Sequence[str] = ()
    examples: int = 0


@dataclasses.dataclass(frozen=True)
class Runs[Config: _RunConfig]:
    """The training runs of one kind of model.

    Attributes:
        command: Makes them.
        presets: Configurations by name. The first is the default.
        bundled: The workdir of the weights that come with the package.
        digests_file: Where a workdir lists the digests of its training data.
        fine_tuning: Settings that fine-tuning does not take over from its starting model.
        from_bundled: More of those, if that is the bundled one.
    """

    command: str
    presets: Mapping[str, Config]
    bundled: Path
    digests_file: str
    fine_tuning: Mapping[str, Any]
    from_bundled: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def locate(self, model: storage.PathLike | None) -> Workdir:
        """Returns a workdir; for None or `bundled`, that of the bundled weights."""
        is_bundled = model is None or (isinstance(model, str) and model in ("", BUNDLED))
        return Workdir(self.bundled if is_bundled or model is None else model)

    def stored_config(self, model: storage.PathLike | None) -> Config:
        """Returns the configuration that a model was trained with."""
        workdir = self.locate(model)
        values = workdir.read_config()["config"]
        if not set(values.get("model", ())) & set(self._defaults["model"]):
            raise InputError(workdir.path, f"is not a workdir of `{self.command}`")
        return configs.from_dict(type(self._default), values)

    def trained_on(self, model: storage.PathLike | None) -> frozenset[str]:
        """Returns the digests of what a model has learned from; the bundled ones list none."""
        path = self.locate(model).path / self.digests_file
        return frozenset(
            storage.read_versioned(path, FORMAT_VERSION)["digests"] if path.exists() else ()
        )

    def defaults_kept_by(self, workdir: storage.PathLike) -> dict[str, Any]:
        """Returns the defaults of the fields that a run is too old to have.

        With these changes it resumes as it began, even if its preset now sets such a field.
        """
        files = Workdir(workdir)
        if not files.config.exists():
            return {}
        stored = configs.flatten(files.read_config()["config"])
        return {k: v for k, v in configs.flatten(self._defaults).items() if k not in stored}

    def configure(
        self,
        preset: str | Config | None = None,
        init_from: storage.PathLike | None = None,
        changes: Mapping[str, Any] | None = None,
    ) -> Config:
        """Returns the checked configuration of a run.

        Args:
            preset: A preset's name, or a configuration. Without one, a run from `init_from` keeps
                that model's settings at a lower learning rate, and stops early; any other has the
                default.
            init_from: The model to fine-tune.
            changes: As for `configs.override`.
        """
        if isinstance(preset, str):
            if preset not in self.presets:
                raise UserError(f"unknown preset {preset!r}; choose from {', '.join(self.presets)}")
            base = self.presets[preset]
        elif preset is not None:
            base = preset
        else:
            base = self._default if init_from is None else self._for_fine_tuning(init_from)
        return configs.override(base, changes or {})

    def require_ours(self, workdir: storage.PathLike) -> None:
        """Refuses, before any data is read, a workdir where a run would replace others' files."""
        Workdir(workdir).require_ours(self.digests_file)

    def fit(
        self,
        workdir: storage.PathLike,
        config: Config,
        task: "Task",
        data: TrainingData,
        init_from: storage.PathLike | None,
        parts: Mapping[str, str | None],
        refine: Callable[[Any], None] | None = None,
    ) -> Progress:
        """Trains in a workdir, or continues the same run there exactly.

        Args:
            workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
            config: Resolved.
            task: What is trained.
            data: What it is trained on.
            init_from: The model that it starts from, whose training data counts as seen.
            parts: Digests of whatever else makes this run what it is, by name.
            refine: As in `loop.Run`.
        """
        from drivecore.training import loop

        files = Workdir(workdir)
        inherited: Iterable[str] = () if init_from is None else self.trained_on(init_from)

        def record() -> None:
            seen = sorted({*data.digests, *inherited})
            content = {"format_version": FORMAT_VERSION, "digests": seen}
            storage.write_json(files.path / self.digests_file, content)
            bad_files.write_list(workdir, data.bad_files)

        settings = {**configs.to_dict(config), **parts}
        examples, fine_tunes = data.examples or len(data.digests), init_from is not None
        run = loop.Run(
            settings, data.fingerprint, record, self._defaults, examples, fine_tunes, refine
        )
        return loop.fit(task, config.train, files, run)

    @property
    def _default(self) -> Config:
        return next(iter(self.presets.values()))

    @property
    def _defaults(self) -> dict[str, Any]:
        """What a field means where a stored configuration lacks it."""
        return configs.to_dict(type(self._default)())

    def _for_fine_tuning(self, init_from: storage.PathLike) -> Config:
        """Keeps the model, its data settings and its optimiser. Devices and schedule start anew."""
        source = self.stored_config(init_from)
        train = dataclasses.replace(
            self._default.train,
            optimizer=source.train.optimizer,
            weight_decay=source.train.weight_decay,
            learning_rate=source.train.learning_rate / GENTLER,
            batch_size=min(source.train.batch_size, self._default.train.batch_size),
            validate_passes=1.0,
            patience=_PATIENCE,
        )
        schedule = configs.flatten(configs.to_dict(train), "train.")
        is_bundled = self.locate(init_from).path == self.locate(None).path
        own = self.from_bundled if is_bundled else {}
        return configs.override(source, {**schedule, **self.fine_tuning, **own})


def training_changes(
    settings: Mapping[str, Any] | Sequence[str] | None, named: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns the changes that a call of `train` asks for.

    Args:
        settings: Its `set`: values by key, or `key=value` texts. These win.
        named: Its other options, None where not given. One that names a field of `TrainConfig`
            means that field.
    """
    fields = {field.name for field in dataclasses.fields(TrainConfig)}
    given = {key: value for key, value in named.items() if value is not None}
    if "tpu" in given:
        given.setdefault("strategy", "tpu")
    changes = {f"train.{key}" if key in fields else key: value for key, value in given.items()}
    return changes | configs.parse_changes(settings)
