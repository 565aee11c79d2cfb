"""`reward.json`: learned weights by the name of their feature."""

from collections.abc import Sequence

import numpy as np

from drivecore import storage
from drivecore.errors import InputError
from human_input.irl.cioc import Reward

FORMAT_VERSION = 1

_VECTORS = ("weights", "planning_weights")


def save_reward(path: storage.PathLike, names: Sequence[str], reward: Reward) -> None:
    """Writes a reward whose features have these names."""
    vectors = {
        key: dict(zip(names, getattr(reward, key).tolist(), strict=True)) for key in _VECTORS
    }
    header = {"format_version": FORMAT_VERSION, "log_likelihood": reward.log_likelihood}
    storage.write_json(path, header | vectors)


def load_reward(path: storage.PathLike, names: Sequence[str]) -> Reward:
    """Reads a reward, which must have exactly these features."""
    stored = storage.read_versioned(path, FORMAT_VERSION)
    try:
        if set(stored["weights"]) != set(names):
            raise InputError(
                path, f"has the features {', '.join(stored['weights'])}, not {', '.join(names)}"
            )
        weights, planning = (
            np.array([stored[key][name] for name in names], float) for key in _VECTORS
        )
        return Reward(weights, planning, float(stored["log_likelihood"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(path, "is not a saved reward") from error
