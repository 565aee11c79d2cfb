"""States labelled with an expert's actions, and the action spaces that can be learned."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.errors import UserError

Actions = NDArray[Any]
"""[batch, *shape] floats for a `Box`, or [batch] integers for a `Discrete` space."""

Policy = Callable[[FloatArray], Actions]
"""Maps [batch, feature] flattened observations to actions."""

ActionSpace = spaces.Box | spaces.Discrete


@dataclasses.dataclass(frozen=True, eq=False)
class Demonstrations:
    """What a policy is trained on.

    Attributes:
        states: [label, feature] flattened observations.
        actions: [label, ...] what the expert would do in each.
        space: Where the actions come from.
    """

    states: FloatArray
    actions: Actions
    space: ActionSpace

    def __post_init__(self) -> None:
        require_learnable(self.space)
        if self.states.ndim != 2 or not np.isfinite(self.states).all():
            raise UserError("states must be a [label, feature] array of finite numbers")
        check_actions(self.actions, self.space, len(self.states), "the demonstrations")

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | IntArray | BoolArray) -> Self:
        return dataclasses.replace(self, states=self.states[rows], actions=self.actions[rows])

    def __add__(self, other: Self) -> Self:
        """Appends labels. The result keeps this one's space."""
        shapes = [(each.states.shape[1:], each.actions.shape[1:]) for each in (self, other)]
        if shapes[0] != shapes[1]:
            raise UserError(f"states and actions of shapes {shapes[1]} cannot join {shapes[0]}")
        return dataclasses.replace(
            self,
            states=np.concatenate([self.states, other.states]),
            actions=np.concatenate([self.actions, other.actions]),
        )


def require_learnable(space: spaces.Space[Any]) -> ActionSpace:
    """Returns an action space that has a loss here, and refuses any other by name."""
    if isinstance(space, spaces.Discrete):
        return space
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return space
    name = f"Box of {space.dtype}" if isinstance(space, spaces.Box) else type(space).__name__
    raise UserError(
        f"a {name} action space is not supported; wrap the environment so that its actions are "
        "Discrete or a Box of floats"
    )


def check_actions(actions: Actions, space: ActionSpace, count: int, source: str) -> None:
    """Raises `UserError`, naming `source`, unless there are `count` usable actions.

    A continuous action may lie outside its bounds: controllers often overshoot.
    """
    if actions.dtype.kind not in "biuf" or not np.isfinite(actions).all():
        raise UserError(f"{source} gave an action that is not a finite number")
    if actions.shape != (expected := (count, *(space.shape or ()))):
        raise UserError(f"{source} gave actions of shape {actions.shape}, not {expected}")
    if isinstance(space, spaces.Discrete):
        known = np.isin(actions, space.start + np.arange(space.n))
        if not known.all():
            raise UserError(f"{source} gave the action {actions[~known][0]}, not one of {space}")
