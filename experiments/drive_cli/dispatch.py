"""The installed commands: each hands its first argument to a script in `experiments/`."""

import atexit
import contextlib
import gc
import importlib
import sys
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_ROTR_VERBS = {
    "train": "train a forecaster",
    "predict": "forecast the road users of a recording",
    "evaluate": "score a model beside the physics baselines",
    "prepare": "convert a dataset once into a store that training streams",
    "simulate": "make traffic in generated places",
    "ablate": "repeat the paper's experiments on context and heads",
    "reproduce": "simulate towns, and run those experiments with the paper's own network",
    "export": "write a model as a SavedModel or for LiteRT",
}
_HRNET_VERBS = {
    "train": "train a lane-boundary tracer",
    "predict": "trace the lane boundaries of LiDAR sweeps",
    "evaluate": "score a model on labelled or simulated sweeps",
    "simulate": "make labelled sweeps",
    "correct": "fix a sweep's boundaries by clicks, and save them as a label",
    "reproduce": "train the paper's own network and its baseline on motorways, and score them",
    "export": "write a model as a SavedModel or for LiteRT",
}
_HUMAN_INPUT_VERBS = {
    "cloning": "compare behavioural cloning with DAgger, or clone recorded actions",
    "irl": "learn a reward from demonstrations or from real tracks",
    "interaction": "compare ways to predict another driver and plan against the prediction",
    "fleet": "learn which robot of a fleet an operator would take over",
}


def rotr() -> None:
    """Runs `rotr VERB --flags`."""
    _dispatch("rotr", _ROTR_VERBS)


def hrnet() -> None:
    """Runs `hrnet VERB --flags`."""
    _dispatch("hrnet", _HRNET_VERBS)


def human_input() -> None:
    """Runs `human-input VERB --flags`."""
    _dispatch("human-input", _HUMAN_INPUT_VERBS)


def _dispatch(command: str, verbs: dict[str, str]) -> None:
    listing = "\n".join(f"  {verb:13}{summary}" for verb, summary in verbs.items())
    usage = f"usage: {command} VERB [--flags]\n\n{listing}\n\n`{command} VERB --help` lists flags."
    verb = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if verb in ("-h", "--help", "help"):
        print(usage)
    elif verb not in verbs:
        sys.exit(f"{command}: unknown verb {verb!r}\n{usage}")
    else:
        script = importlib.import_module(f"drive_commands.{command}_{verb}".replace("-", "_"))
        with _collecting_rarely() if verb == "predict" else contextlib.nullcontext():
            script.COMMAND.run(script.main, sys.argv[2:])


@contextlib.contextmanager
def _collecting_rarely() -> Iterator[None]:
    """A small job is mostly imports, which make many objects and no garbage to search for."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
