"""A cloned policy, and its file. Neither needs TensorFlow."""

import dataclasses
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from drivecore import storage
from human_input.common import network as networks
from human_input.imitation.actions import Actions, ActionSpace, Levels, Named


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPolicy:
    """A network's action, clipped to a `Box`, or the likeliest of its choices.

    Attributes:
        network: Gives the flattened action, or a logit for each choice.
        space: The actions that it may take.
        state_names: [feature] the columns that it was trained on, if it came from a table.
        action_names: Likewise. A discrete action is called `action_names[action]`.
        choices: [logit] the action that each stands for. By default all of a `Discrete` space.
    """

    network: networks.Network
    space: ActionSpace
    state_names: tuple[str, ...] = ()
    action_names: tuple[str, ...] = ()
    choices: tuple[float, ...] = ()

    def __call__(self, states: ArrayLike) -> Actions:
        """Maps [..., feature] flattened observations, or images, to [..., *action shape]."""
        outputs = self.network(states)
        if self.choices:
            return np.array(self.choices, self.space.dtype)[outputs.argmax(axis=-1)]
        if isinstance(self.space, spaces.Discrete):
            return self.space.start + outputs.argmax(axis=-1)
        actions = outputs.reshape(outputs.shape[:-1] + self.space.shape)
        return np.clip(actions, self.space.low, self.space.high).astype(self.space.dtype)

    def save(self, path: storage.PathLike) -> None:
        """Writes a JSON file."""
        fields = {name: getattr(self, name) for name in ("state_names", "action_names", "choices")}
        networks.save(path, "policy", self.network, {**fields, "space": _describe(self.space)})

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Reads what `save` wrote."""

        def build(network: networks.Network, fields: dict[str, Any]) -> Any:
            names = tuple(fields["state_names"]), tuple(fields["action_names"])
            choices, outputs = tuple(fields.get("choices", ())), len(network(network.mean))
            space = _space(fields)
            if outputs != (len(choices) or spaces.flatdim(space)):
                raise ValueError("its outputs do not fit its actions")
            policy = cls(network, space, *names, choices)
            policy(network.mean)  # Fails unless the choices are numbers.
            return policy

        return networks.load(path, "policy", build)


def _describe(space: ActionSpace) -> dict[str, Any]:
    if isinstance(space, Named):
        return {"names": space.names}
    if isinstance(space, spaces.Discrete):
        return {"n": int(space.n), "start": int(space.start)}
    # As text, because JSON has no infinity.
    return {end: getattr(space, end).astype(str).tolist() for end in ("low", "high")}


def _space(fields: dict[str, Any]) -> ActionSpace:
    stored = fields["space"]
    if "names" in stored:
        return Named(stored["names"])
    if "n" not in stored:
        kind = Levels if fields.get("choices") else spaces.Box
        return kind(np.array(stored["low"], np.float32), np.array(stored["high"], np.float32))
    if fields["format_version"] == 1 and fields["action_names"]:  # Indices, even for numbers.
        return Named(fields["action_names"])
    if stored["n"] < 1:
        raise ValueError("it has no actions")
    return spaces.Discrete(int(stored["n"]), start=int(stored["start"]))
