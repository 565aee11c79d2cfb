"""A task of a few weights, for tests of the loop itself. Run as a script, it is one worker."""

import dataclasses
import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from drivecore import configs
from drivecore.errors import UserError
from drivecore.training import loop
from drivecore.training.config import TrainConfig
from drivecore.training.workdir import Workdir

BASE = TrainConfig(steps=12, batch_size=4, warmup_steps=2, validate_every=4, checkpoint_every=4)


@dataclasses.dataclass
class Regression:
    on_validation: Callable[[int], None] = lambda step: None
    poisoned_step: int = -1
    score: Callable[[int], float] = lambda step: 1 / step

    def build_model(self):
        norm = keras.layers.BatchNormalization(synchronized=True, momentum=0.5)
        wide = keras.layers.Dense(16)  # Enough for Muon to orthogonalise.
        return keras.Sequential([keras.Input((3,)), norm, wide, keras.layers.Dense(1)])

    def batch(self, step, rows):
        x = np.random.default_rng(step).normal(size=(4, 3)).astype(np.float32)
        y = x.sum(axis=1) + (np.nan if step == self.poisoned_step else 0)
        # Devices get unequal numbers of valid examples.
        return {"x": x[rows], "y": y[rows], "valid": np.float32([1, 1, 1, 0])[rows]}

    def losses(self, model, batch):
        error = model(batch["x"], training=True)[:, 0] - batch["y"]
        return {"loss": batch["valid"] * error**2, "one": tf.ones_like(error)}

    def validate(self, model, step):
        self.on_validation(step)
        return self.score(step)


def fit(workdir, task=None, *, examples=0, fine_tunes=False, refine=None, **changes):
    config = configs.override(BASE, changes)
    run = loop.Run(
        {"train": configs.to_dict(config)},
        "toy",
        examples=examples,
        fine_tunes=fine_tunes,
        refine=refine,
    )
    return loop.fit(task or Regression(), config, Workdir(workdir), run)


def assert_same_state(workdir, other, atol=0):
    (step, state), (other_step, expected) = (Workdir(w).load_checkpoint() for w in (workdir, other))
    assert (step, set(state)) == (other_step, set(expected))
    for name, value in expected.items():
        np.testing.assert_allclose(state[name], value, rtol=0, atol=atol, err_msg=name)


if __name__ == "__main__":
    try:
        fit(sys.argv[1], **dict(setting.split("=") for setting in sys.argv[2:]))
    except UserError as error:
        sys.exit(str(error))
