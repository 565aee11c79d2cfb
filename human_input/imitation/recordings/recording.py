"""What every reader of recordings returns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from drivecore.arrays import IntArray
from drivecore.errors import UserError
from human_input.imitation import columns
from human_input.imitation.actions import Actions, ActionSpace, Named, is_choice, spanning
from human_input.imitation.demonstrations import Demonstrations

MAX_DISCRETE_ACTIONS = 256

_LARGEST_WHOLE = 1e15


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """A file's content. Unless it states its actions' space, that is the range that it holds.

    Attributes:
        demonstrations: The rows. Actions that were recorded as numbers are those numbers.
        state_names: [feature], or nothing for images.
        action_names: [dimension]. A discrete action is called `action_names[action]`, if it is a
            word or a whole number of up to `MAX_DISCRETE_ACTIONS` in size.
        episode: [label] numbered in order of appearance. All 0 if the file does not say.
        env_spec: The environment that a Minari dataset names.
        mean_return: Of a Minari dataset's episodes.
    """

    demonstrations: Demonstrations
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    episode: IntArray
    env_spec: EnvSpec | None = None
    mean_return: float | None = None


def assemble(
    observations: NDArray[Any],
    actions: NDArray[Any],
    episode: NDArray[Any] | None,
    *,
    discrete: bool,
    space: ActionSpace | None = None,
    state_names: Sequence[str] = (),
    action_names: Sequence[str] = (),
) -> Recording:
    """Makes a recording of [label, ...] arrays, and raises `ValueError` if they are unusable."""
    flat, taken = (values.reshape(len(values), -1) for values in (observations, actions))
    state_names = state_names or [f"state_{index}" for index in range(flat.shape[1])]
    action_names = action_names or [f"action_{index}" for index in range(taken.shape[1])]
    for values, names in ((flat, state_names), (taken, action_names)):
        if values.dtype.kind == "f":
            columns.require_finite(values, names)
    if discrete and not isinstance(space, spaces.Discrete):
        if taken.shape[1] > 1:
            raise ValueError(f"discrete actions take one number a step, not {taken.shape[1]}")
        actions, space = _choices(taken[:, 0])
    elif space is None:
        actions = taken.astype(np.float32)
    try:
        rows = Demonstrations.from_arrays(observations, actions, space)
    except UserError as error:
        raise ValueError(str(error)) from error
    if is_choice(rows.space):
        if (count := len(np.unique(rows.actions))) > MAX_DISCRETE_ACTIONS:
            limit = f"over the limit of {MAX_DISCRETE_ACTIONS} for discrete ones"
            raise ValueError(f"has {count:,} different actions, {limit}")
        action_names = _choice_names(rows.space)
    labels = np.zeros(len(rows)) if episode is None else episode
    _, first, index = np.unique(labels, return_index=True, return_inverse=True)
    numbered = np.argsort(np.argsort(first))[index]
    named = () if rows.image_shape else tuple(state_names)
    return Recording(rows, named, tuple(action_names), numbered)


def _choices(recorded: NDArray[Any]) -> tuple[Actions, ActionSpace]:
    """Numbers stay as they are, also when they come as text. Only words become indices."""
    kinds, index = np.unique(recorded, return_inverse=True)
    try:
        numbers = kinds.astype(float)
    except ValueError:
        return index, Named(kinds.tolist())
    columns.require_finite(numbers[index, None], ["the action"])
    whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < _LARGEST_WHOLE
    actions = numbers.astype(int if whole else np.float32)[index]
    return actions, spanning(actions, discrete=True)


def _choice_names(space: ActionSpace) -> Sequence[str]:
    if isinstance(space, Named):
        return space.names
    if not isinstance(space, spaces.Discrete):
        return ()
    low, high = int(space.start), int(space.start + space.n - 1)
    if max(-low, high) > MAX_DISCRETE_ACTIONS:
        return ()
    # Negative actions index from the end.
    return [str(action) for action in (*range(high + 1), *range(low, 0))]
