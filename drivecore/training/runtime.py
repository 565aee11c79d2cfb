"""Runs trained networks: on LiteRT, which starts in milliseconds, or on TensorFlow.

Keras is the only definition of a network. A light one is converted for LiteRT when it is first
used, and the result is kept under the digest of its file. The bundled ones come converted.
"""

import contextlib
import functools
import hashlib
import io
import json
import logging
import os
import sys
import threading
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from drivecore import cache, configs, storage
from drivecore.arrays import Arrays
from drivecore.errors import InputError, UserError
from drivecore.training.runs import Runs
from drivecore.training.startup import native_notices_hidden, start_tensorflow
from drivecore.training.workdir import Workdir

if TYPE_CHECKING:
    import keras

Runtime = Literal["auto", "litert", "tensorflow"]
Forward = Callable[[Arrays], Arrays]

_REVISION = 1  # Raise it when a stored network is to compute or return something else.
_KEPT_CONVERSIONS = 20
_MOST_THREADS = 4  # The networks are too small to gain from more.
_LARGEST_DESCRIPTION_BYTES = 10_000_000

log = logging.getLogger(__name__)


class Runner[ModelConfig]:
    """The base of `Predictor` and `Tracer`: a network, ready to run.

    Args:
        model: A Keras model, which runs on TensorFlow with whatever weights it has at the time.
            `load` passes a workdir.
        runtime: For a workdir; see `load`.

    Attributes:
        config: The network's sizes and inputs.
        runtime: `litert` or `tensorflow`.
        workdir: Where it was loaded from, if it was.
    """

    runs: ClassVar[Runs[Any]]

    def __init__(self, model: "keras.Model | Workdir", runtime: Runtime = "auto") -> None:
        if runtime not in get_args(Runtime):
            raise UserError(f"unknown runtime {runtime!r}; use {', '.join(get_args(Runtime))}")
        self.workdir = model if isinstance(model, Workdir) else None
        light = None
        if isinstance(model, Workdir):
            kind = type(self.runs.stored_config(model.path).model)
            self._file = model.read_model()
            self.config: ModelConfig = self._stored_config(model, kind)
            self.check_config()
            if runtime == "litert" or (runtime == "auto" and not _accelerator_in_use()):
                light = self._on_litert(required=runtime == "litert")
        else:
            self.__dict__["model"], self.config = model, model.config
            self.check_config()
        self.runtime = "litert" if light else "tensorflow"
        self._run = light or on_tensorflow(self.model, self.forward)

    @classmethod
    def load(
        cls, workdir: "storage.PathLike | Self | None" = None, runtime: Runtime = "auto"
    ) -> Self:
        """Loads the best model of a training run.

        Args:
            workdir: The run. None or `bundled` gives the bundled weights. A model that is loaded
                already is returned as it is.
            runtime: `auto` runs `compact` models on LiteRT, unless this process has started
                TensorFlow on a GPU. Other models run on TensorFlow.
        """
        if isinstance(workdir, Runner):
            if not isinstance(workdir, cls):
                raise UserError(f"a {cls.__name__} is needed here, not a {type(workdir).__name__}")
            return workdir
        return cls(cls.runs.locate(workdir), runtime)

    @functools.cached_property
    def model(self) -> Any:
        """The Keras network. Asking for it starts TensorFlow."""
        assert self.workdir is not None
        return self.load_network(self.workdir, self._file)

    @functools.cached_property
    def trained_on(self) -> frozenset[str]:
        """Digests of the scenes or sweeps that its workdir says it has learned from."""
        return self.runs.trained_on(self.workdir.path) if self.workdir else frozenset()

    @classmethod
    def load_network(cls, workdir: Workdir, content: bytes | None = None) -> Any:
        """Returns a workdir's Keras network, from the `content` of its file if that is given."""
        cls.runs.stored_config(workdir.path)
        start_tensorflow()
        from drivecore.training.models import load_model

        kind = cls.network_class()  # Importing it registers its layers.
        model = load_model(workdir.model, content or workdir.read_model())
        if not isinstance(model, kind):
            raise InputError(workdir.model, f"is not a model of `{cls.runs.command}`")
        return model

    def run(self, inputs: Arrays) -> Arrays:
        """Returns the network's outputs for a batch of the shapes of `blank_inputs`."""
        return self._run(inputs)

    def conversion_name(self) -> str:
        """Returns the name of the file that holds this model converted for LiteRT."""
        return f"{hashlib.sha256(self._file).hexdigest()[:32]}-{_REVISION}.tflite"

    def convert(self) -> bytes:
        """Returns the network as a LiteRT model that takes `blank_inputs`."""
        from drivecore.training.export import to_litert

        return to_litert(self.model, self.forward, self.blank_inputs("litert"))

    def __repr__(self) -> str:
        path = self.workdir.path if self.workdir else "memory"
        source = "bundled" if str(path) == str(self.runs.bundled) else f"from {path}"
        return f"<{type(self).__name__} {source}, on {self.runtime}>"

    # What each kind of model says of itself.

    @staticmethod
    def network_class() -> type:
        """Imports and returns the Keras class."""
        raise NotImplementedError

    @staticmethod
    def forward(model: Any, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """Runs the Keras network, from named tensors to named tensors."""
        raise NotImplementedError

    def blank_inputs(self, runtime: str) -> Arrays:
        """Returns a batch of the size that suits a runtime."""
        raise NotImplementedError

    def is_light(self) -> bool:
        """Says whether LiteRT can run the network, and is the better place for it."""
        raise NotImplementedError

    def check_config(self) -> None:
        """Raises `UserError` if this is a kind of network that the class cannot run."""

    def _stored_config(self, workdir: Workdir, kind: type[ModelConfig]) -> ModelConfig:
        """Reads the configuration in the model's file. If that fails, Keras says what is wrong."""
        try:
            with zipfile.ZipFile(io.BytesIO(self._file)) as zipped, zipped.open("config.json") as f:
                stored = json.loads(f.read(_LARGEST_DESCRIPTION_BYTES))
            return configs.from_dict(kind, stored["config"]["config"])
        except Exception:  # Damage can trip zipfile and json in many ways.
            return self.model.config  # type: ignore[no-any-return,unused-ignore]

    def _on_litert(self, *, required: bool) -> Forward | None:
        name = self.conversion_name()
        if (shipped := conversions_of(self.runs) / name).exists():
            return _load_litert(shipped)
        kept = cache.root() / "litert" / name
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # Missing or damaged.
            return _load_litert(kept)
        if not self.is_light():
            if required:
                raise UserError("only `compact` models with our own encoder run on LiteRT")
            return None
        log.info("Converting the model for LiteRT. This is done once.")
        content = self.convert()
        with contextlib.suppress(OSError):  # Without a cache it is only slower next time.
            with storage.writing(kept, vouched=True) as file:
                file.write(content)
            by_age = sorted(kept.parent.glob("*.tflite"), key=os.path.getmtime)
            for old in by_age[:-_KEPT_CONVERSIONS]:
                old.unlink()
        return on_litert(content)


def conversions_of(runs: Runs[Any]) -> Path:
    """Returns the folder of a package that holds its bundled model, converted."""
    return runs.bundled.with_name("litert")


def on_tensorflow(model: Any, forward: Callable[[Any, Any], Mapping[str, Any]]) -> Forward:
    """Returns `forward(model, inputs)` as a traced function on arrays."""
    import tensorflow as tf

    traced = tf.function(lambda inputs: dict(forward(model, inputs)), autograph=False)
    return lambda inputs: {name: value.numpy() for name, value in traced(inputs).items()}


def on_litert(content: bytes) -> Forward:
    """Returns a LiteRT model's signature as a function on arrays. Threads take turns."""
    from ai_edge_litert.interpreter import Interpreter

    usable = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    with native_notices_hidden():
        interpreter = Interpreter(
            model_content=content, num_threads=min(len(usable), _MOST_THREADS)
        )
        interpreter.allocate_tensors()
    signature, turn = interpreter.get_signature_runner(), threading.Lock()

    def run(inputs: Arrays) -> Arrays:
        with turn:
            return dict(signature(**inputs))

    return run


@functools.lru_cache(4)  # A file's name stands for its content.
def _load_litert(path: Path) -> Forward:
    return on_litert(path.read_bytes())


def _accelerator_in_use() -> bool:
    tf = sys.modules.get("tensorflow")
    return tf is not None and bool(tf.config.get_visible_devices("GPU"))


def convert_bundled(kind: type[Runner[Any]]) -> None:
    """Replaces a package's converted model. Do so whenever its weights or its network change."""
    runner, folder = kind.load(runtime="tensorflow"), conversions_of(kind.runs)
    content = runner.convert()
    for old in folder.glob("*.tflite"):
        old.unlink()
    with storage.writing(folder / runner.conversion_name()) as file:
        file.write(content)
