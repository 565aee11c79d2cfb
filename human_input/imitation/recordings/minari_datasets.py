"""Recordings as Minari datasets, read by Minari's own library."""

import dataclasses
import json
import os
from pathlib import Path

import numpy as np

from drivecore.errors import InputError, UserError
from drivecore.formats.common import guards
from human_input.imitation import columns
from human_input.imitation.actions import require_learnable
from human_input.imitation.demonstrations import as_array
from human_input.imitation.recordings.recording import Recording, assemble

_METADATA = "metadata.json"
_DATA_FILES = (_METADATA, "main_data.hdf5")


def find(path: Path) -> Path | None:
    """Returns the data folder of the dataset that a path or an id names, if it names one."""
    if path.name in _DATA_FILES:
        path = path.parent
    elif not path.exists():
        path = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets"), path).expanduser()
    if (path / "data" / _METADATA).is_file():
        return path / "data"
    return path if (path / _METADATA).is_file() and not any(path.glob("*.npz")) else None


def read(folder: Path, discrete: bool) -> Recording:
    """Reads every episode of the dataset whose data is in a folder."""
    try:
        import minari
    except ImportError:
        cause = "is a Minari dataset, which needs the extra `minari`: pip install '.[minari]'"
        raise InputError(folder, cause) from None
    with guards.reading(folder / _METADATA, guards.MAX_DOCUMENT_BYTES):
        # For a missing space, Minari would import and run whatever the dataset names.
        stated = json.loads((folder / _METADATA).read_bytes())
        if not {"observation_space", "action_space"} <= set(stated):
            raise ValueError("does not state a Minari dataset's observation and action spaces")
    with guards.blaming(folder):
        dataset = minari.MinariDataset(folder)
        try:
            space = require_learnable(dataset.action_space)
        except UserError as error:
            raise ValueError(str(error)) from error
        observations, actions, returns, unpacked = [], [], [], 0
        for episode in dataset:
            seen = as_array(dataset.observation_space, episode.observations, len(episode) + 1)
            columns.require_small(unpacked := unpacked + seen.nbytes)
            observations.append(seen[:-1])
            actions.append(episode.actions)
            returns.append(np.sum(episode.rewards))
        if not actions:
            raise ValueError("has no episodes")
        recording = assemble(
            np.concatenate(observations),
            np.concatenate(actions),
            np.arange(len(actions)).repeat([len(each) for each in actions]),
            discrete=discrete,
            space=space,
        )
    mean_return = float(np.mean(returns))
    return dataclasses.replace(recording, env_spec=dataset.env_spec, mean_return=mean_return)
