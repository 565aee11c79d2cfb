"""Recordings as NumPy's `.npz` archives. Nothing in one is ever unpickled."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivecore.arrays import IntArray
from drivecore.formats.common import guards
from human_input.imitation import columns
from human_input.imitation.recordings.recording import Recording, assemble

_OBSERVATIONS = ("states", "observations", "obs")
_ACTIONS = ("actions", "acts")
_ENDS = ("dones", "terminals", "timeouts", "terminations", "truncations", "terminated", "truncated")
_SHORTEST_STACKED = 8  # Steps. A shorter second axis is likelier part of one observation.


class _Steps(NamedTuple):
    observations: NDArray[Any]
    actions: NDArray[Any]
    episode: IntArray


def in_folder(folder: Path) -> list[Path]:
    """Returns a folder's archives in order of name, without hidden files."""
    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted(file for file in files if file.suffix.lower() == ".npz")


def read(files: Sequence[Path], discrete: bool) -> Recording:
    """Reads one or more archives, each with episodes of its own."""
    parts: list[_Steps] = []
    unpacked = episodes = 0
    for file in files:
        with guards.reading(file, columns.MAX_FILE_BYTES):
            with zipfile.ZipFile(file) as packed:
                unpacked += sum(item.file_size for item in packed.infolist())
            columns.require_small(unpacked)
            with np.load(file, allow_pickle=False) as archive:
                steps = _steps(archive)
            if parts and _shapes(steps) != _shapes(parts[0]):
                raise ValueError(
                    f"has {_shapes(steps)}, but {files[0].name} has {_shapes(parts[0])}"
                )
        parts.append(steps._replace(episode=episodes + steps.episode))
        episodes += steps.episode.max() + 1
    with guards.blaming(files[0] if len(files) == 1 else files[0].parent):
        observations, actions, episode = map(np.concatenate, zip(*parts, strict=True))
        return assemble(observations, actions, episode, discrete=discrete)


def _shapes(steps: _Steps) -> str:
    return f"observations {steps.observations.shape[1:]} and actions {steps.actions.shape[1:]}"


def _steps(archive: Any) -> _Steps:
    """Pairs each action with the observation before it, and drops each episode's final one."""
    seen, done = _array(archive, _OBSERVATIONS), _array(archive, _ACTIONS)
    length = done.shape[1] if done.ndim > 1 else 0
    if length >= _SHORTEST_STACKED and seen.shape[:2] == (len(done), length + 1):
        stacked = np.arange(len(done)).repeat(length)
        return _Steps(np.concatenate(seen[:, :-1]), np.concatenate(done), stacked)
    episode = _episodes(archive, len(seen), len(done))
    if len(seen) == len(done):
        return _Steps(seen, done, episode)
    earlier_ends = np.r_[0, np.cumsum(episode[1:] != episode[:-1])]
    if len(seen) != len(done) + earlier_ends[-1] + 1:
        raise ValueError(
            f"has {len(seen)} states but {len(done)} actions in {earlier_ends[-1] + 1} episode(s). "
            "An episode may have one final state more, if an array `episode`, `dones` or "
            "`episode_starts` tells the episodes apart"
        )
    return _Steps(seen[np.arange(len(done)) + earlier_ends], done, episode)


def _episodes(archive: Any, observations: int, actions: int) -> IntArray:
    """Returns [action] episode numbers from 0, by whichever convention the archive follows."""

    def marks(name: str) -> NDArray[Any]:
        values = archive[name]
        if values.size != actions:
            raise ValueError(f"has {actions} actions but {name} has shape {values.shape}")
        return values.ravel()

    if "episode" in archive:
        labels = archive["episode"]
        if observations > actions and labels.shape == (observations,):
            labels = labels[:-1][labels[:-1] == labels[1:]]
        return np.unique(labels if labels.shape == (actions,) else marks("episode"), False, True)[1]
    if "indices" in archive and "terminal" in archive:  # The `imitation` library's trajectories.
        return np.searchsorted(archive["indices"], np.arange(actions), side="right")
    if "episode_starts" in archive:
        return np.r_[0, np.cumsum(marks("episode_starts")[1:] != 0)]
    ends = [marks(name) != 0 for name in _ENDS if name in archive]
    return np.r_[0, np.cumsum(np.any([np.zeros(actions, bool), *ends], axis=0)[:-1])]


def _array(archive: Any, names: Sequence[str]) -> NDArray[Any]:
    """Returns [step, ...] the first of `names` that the archive has."""
    name = next((name for name in names if name in archive), None)
    if name is None:
        raise ValueError(f"has no array {' or '.join(names)} (found: {', '.join(archive)})")
    values = archive[name]
    if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
        raise ValueError(f"{name} is not an array of numbers with a row for each step")
    return values
