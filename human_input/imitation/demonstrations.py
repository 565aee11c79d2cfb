"""States labelled with an expert's actions."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import ArrayLike

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.errors import UserError
from human_input.common import pixels
from human_input.imitation.actions import (
    Actions,
    ActionSpace,
    check_actions,
    for_space,
    require_learnable,
    spanning,
)

Policy = Callable[[FloatArray], Actions]
"""Maps [batch, feature] flattened observations to actions."""


@dataclasses.dataclass(frozen=True, eq=False)
class Demonstrations:
    """What a policy is trained on.

    Attributes:
        states: [label, feature] flattened observations.
        actions: [label, ...] what the expert would do in each.
        space: Where the actions come from.
        image_shape: An observation's shape before flattening, if it is an image.
    """

    states: FloatArray
    actions: Actions
    space: ActionSpace
    image_shape: pixels.Shape = ()

    def __post_init__(self) -> None:
        require_learnable(self.space)
        if self.states.ndim != 2 or not np.isfinite(self.states).all():
            raise UserError("states must be a [label, feature] array of finite numbers")
        check_actions(self.actions, self.space, len(self.states), "the demonstrations")

    @classmethod
    def from_arrays(
        cls, observations: ArrayLike, actions: ArrayLike, space: ActionSpace | None = None
    ) -> Self:
        """Pairs [label, ...] observations, which may be images, with [label, ...] actions.

        Args:
            observations: One for each action.
            actions: What the expert did.
            space: The environment's `action_space`. Without it, [label] integers are choices, and
                other actions are continuous within the range that they span.
        """
        seen, done = np.atleast_1d(observations), np.atleast_1d(actions)
        if not (seen.size and done.size) or {seen.dtype.kind, done.dtype.kind} - set("biuf"):
            raise UserError("observations and actions must be arrays of numbers, and not empty")
        if len(seen) != len(done):
            raise UserError(
                f"there are {len(seen)} observations for {len(done)} actions; "
                "leave out the last observation of each episode"
            )
        done = done.astype(np.float32 if done.dtype.kind == "f" else int)
        if space is None:
            space = spanning(np.nan_to_num(done), discrete=done.ndim == 1 and done.dtype == int)
        image_shape = seen.shape[1:] if pixels.is_image(seen.shape[1:]) else ()
        kept: Any = np.uint8 if image_shape and seen.dtype == np.uint8 else np.float32
        states = seen.reshape(len(seen), -1).astype(kept, copy=False)
        return cls(states, for_space(done, None, space), space, image_shape)

    def in_space(self, space: ActionSpace) -> Self:
        """Returns these labels for an environment. A file knows only the actions that it holds."""
        actions = for_space(self.actions, self.space, space)
        return dataclasses.replace(self, actions=actions, space=space)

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


def as_array(space: spaces.Space[Any], observations: Any, count: int) -> FloatArray:
    """Returns a batch of observations as [count, ...] numbers: flattened, unless it is a `Box`."""
    if isinstance(space, spaces.Box):
        return np.reshape(observations, (count, *space.shape))
    each = iterate(batch_space(space, count), observations)
    return np.array([spaces.flatten(space, one) for one in each])
