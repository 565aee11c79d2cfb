"""The kinds of action that can be learned, and the checks on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from drivecore.errors import UserError

Actions = NDArray[Any]
"""[batch, *shape] floats for a `Box`, or [batch] integers for a `Discrete` space."""

ActionSpace = spaces.Box | spaces.Discrete


class Levels(spaces.Box):
    """One number that is chosen from a few, such as -0.5, 0 and 0.5, and is never in between."""


class Named(spaces.Discrete):
    """Choices such as "left" and "right". An action is an index into `names`."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(len(names))
        self.names = tuple(names)

    def numbers(self) -> Actions:
        """Returns [action] what an environment would be sent for each index.

        Raises:
            UserError: If the names are words. Their order says nothing of an environment's.
        """
        try:
            return np.array(self.names, float)
        except ValueError:
            raise UserError(
                f"the actions were recorded as words ({', '.join(self.names)}), and an environment "
                "takes numbers; record its number for each action"
            ) from None


def is_choice(space: ActionSpace) -> bool:
    """Returns whether actions are picked from a few, and so are learned by classification."""
    return isinstance(space, spaces.Discrete | Levels)


def spanning(actions: Actions, *, discrete: bool) -> ActionSpace:
    """Returns the smallest space that holds [label, ...] actions, or [label] discrete ones."""
    low, high = actions.min(axis=0), actions.max(axis=0)
    if discrete and actions.dtype.kind in "iu":
        return spaces.Discrete(int(high) - int(low) + 1, start=int(low))
    kind = Levels if discrete else spaces.Box
    return kind(np.asarray(low, np.float32), np.asarray(high, np.float32))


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
    kind = actions.dtype.kind
    if kind not in "biuf" or (kind == "f" and not np.isfinite(actions).all()):
        raise UserError(f"{source} gave an action that is not a finite number")
    if actions.shape != (expected := (count, *(space.shape or ()))):
        raise UserError(f"{source} gave actions of shape {actions.shape}, not {expected}")
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        for action in set(actions.tolist()):
            if action % 1 or not first <= action < first + int(space.n):
                raise UserError(f"{source} gave the action {action}, not one of {space}")


def for_space(actions: Actions, own: object, target: ActionSpace) -> Actions:
    """Returns [batch, ...] actions of the space `own` as an environment's space writes them."""
    if isinstance(own, Named):
        actions = own.numbers()[actions]
    if actions.shape[1:] in ((), (1,)) and target.shape in ((), (1,)) and actions.ndim:
        actions = actions.reshape(len(actions), *target.shape)
    return actions
