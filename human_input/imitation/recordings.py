"""Reads recorded states and actions from a CSV or NumPy file."""

import dataclasses
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from drivecore.arrays import FloatArray, IntArray
from drivecore.formats.common import guards
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.table import MissingColumnsError, column_key
from human_input.imitation import columns
from human_input.imitation.demonstrations import Demonstrations

MAX_DISCRETE_ACTIONS = 256

_ACTION_HEADERS = ("action", "action_0", "action_1", "action0", "action1", "action_steering")
_STATE_ARRAYS = ("states", "observations", "obs")
_ACTION_ARRAYS = ("actions", "acts")


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """A file's content. Its actions' space is the range, or the set, that it holds.

    Attributes:
        demonstrations: The rows.
        state_names: [feature].
        action_names: [dimension], or for discrete actions what each index stands for.
        episode: [label] numbered in order of appearance. All 0 if the file does not say.
    """

    demonstrations: Demonstrations
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    episode: IntArray


def read_recording(
    path: str | Path,
    actions: Sequence[str] = (),
    states: Sequence[str] = (),
    *,
    discrete: bool = False,
) -> Recording:
    """Reads a table with a row for each step, or an `.npz` with `states` and `actions`.

    Args:
        path: The file.
        actions: A table's action columns. By default `action`, or `action_0`, `action_1`, ...
        states: Its state columns. By default all others but `columns.BOOKKEEPING`.
        discrete: Whether the one action column names a choice, in text or numbers.

    Raises:
        InputError: If the file cannot be used.
    """
    path = Path(path)
    with guards.reading(path, columns.MAX_FILE_BYTES):
        if path.suffix.lower() == ".npz":
            if actions or states:
                raise ValueError("has no named columns to choose from; that needs a CSV file")
            return _read_arrays(path, discrete)
        return _read_table(path, [*map(column_key, actions)], [*map(column_key, states)], discrete)


def _read_table(path: Path, actions: list[str], states: list[str], discrete: bool) -> Recording:
    try:
        file = CsvFile.open(path, *([actions] if actions else [[n] for n in _ACTION_HEADERS]))
    except MissingColumnsError as error:
        raise ValueError(f"{error}; name the action columns with --actions") from error
    actions = actions or [name for name in file.columns if re.match(r"action(_|\d|$)", name)]
    states = states or columns.state_columns(file, actions)
    if both := set(states) & set(actions):
        raise ValueError(f"column {min(both)} cannot be both a state and an action")
    if discrete and len(actions) > 1:
        raise ValueError(f"discrete actions take one column, not {', '.join(actions)}")
    episode = ["episode"] if file.has(["episode"]) and "episode" not in states + actions else []
    labels, numbers = (actions + episode, states) if discrete else (episode, states + actions)
    advice = "--states picks the state's columns, and --discrete allows text as the action"
    text, values = columns.read_columns(file, labels, numbers, advice)
    if len(values) > 3 and values[-1].all() and np.allclose(values[-1], values[:-1].sum(axis=0)):
        raise ValueError("its last row is the total of the others; delete it")
    taken = text[actions[0]] if discrete else values[:, len(states) :]
    if discrete and (taken == "").any():
        raise ValueError(f"{actions[0]} is blank in data row {np.argmax(taken == '') + 1}")
    return _recording(values[:, : len(states)], taken, text.get("episode"), states, actions)


def _read_arrays(path: Path, discrete: bool) -> Recording:
    with zipfile.ZipFile(path) as packed:
        if sum(item.file_size for item in packed.infolist()) > columns.MAX_FILE_BYTES:
            raise ValueError(f"unpacks to more than {columns.MAX_FILE_BYTES / 1e6:.0f} MB")
    with np.load(path, allow_pickle=False) as archive:
        states, actions = (_array(archive, names) for names in (_STATE_ARRAYS, _ACTION_ARRAYS))
        episode = archive.get("episode")
    if len(states) != len(actions):
        raise ValueError(f"has {len(states)} states but {len(actions)} actions")
    if episode is not None and episode.shape != (len(states),):
        raise ValueError(f"has {len(states)} states but episode has shape {episode.shape}")
    if discrete and actions.shape[1] > 1:
        raise ValueError(f"discrete actions take one number a step, not {actions.shape[1]}")
    state_names = [f"state_{index}" for index in range(states.shape[1])]
    action_names = [f"action_{index}" for index in range(actions.shape[1])]
    columns.require_finite(np.c_[states, actions], state_names + action_names)
    return _recording(
        states, actions[:, 0] if discrete else actions, episode, state_names, action_names
    )


def _array(archive: Any, names: Sequence[str]) -> NDArray[Any]:
    """Returns [step, number] the first of `names` that the archive has."""
    name = next((name for name in names if name in archive), None)
    if name is None:
        raise ValueError(f"has no array {' or '.join(names)} (found: {', '.join(archive)})")
    values = archive[name]
    if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
        raise ValueError(f"{name} is not an array of numbers with a row for each step")
    return values.reshape(len(values), -1)


def _recording(
    states: FloatArray,
    actions: NDArray[Any],
    episode: NDArray[Any] | None,
    state_names: Sequence[str],
    action_names: Sequence[str],
) -> Recording:
    """Takes [label] discrete actions, or [label, dimension] continuous ones."""
    space: spaces.Box | spaces.Discrete
    if actions.ndim == 1:
        kinds, actions = _kinds(actions)
        if len(kinds) > MAX_DISCRETE_ACTIONS:
            limit = f"over the limit of {MAX_DISCRETE_ACTIONS} for discrete ones"
            raise ValueError(f"has {len(kinds):,} different actions, {limit}")
        space, action_names = spaces.Discrete(len(kinds)), kinds
    else:
        actions = actions.astype(np.float32)
        space = spaces.Box(actions.min(axis=0), actions.max(axis=0))
    _, first, index = np.unique(
        np.zeros(len(states)) if episode is None else episode,
        return_index=True,
        return_inverse=True,
    )
    demonstrations = Demonstrations(states.astype(np.float32), actions, space)
    order = np.argsort(np.argsort(first))
    return Recording(demonstrations, tuple(state_names), tuple(action_names), order[index])


def _kinds(actions: NDArray[Any]) -> tuple[list[str], IntArray]:
    """Returns the distinct actions and [label] indices. Whole numbers sort as numbers."""
    kinds, index = np.unique(actions, return_inverse=True)
    if kinds.dtype.kind == "U" and all(re.fullmatch(r"-?\d{1,9}", kind) for kind in kinds):
        return _kinds(kinds.astype(int)[index])
    return [str(kind) for kind in kinds], index
