"""A cloned policy, and its file. Neither needs TensorFlow."""

import dataclasses
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from drivecore import storage
from human_input.common import network as networks
from human_input.imitation.demonstrations import Actions, ActionSpace


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPolicy:
    """A network's action, clipped to a `Box`, or the likeliest action of a `Discrete` space.

    Attributes:
        network: Gives the flattened action, or a logit for each discrete one.
        space: The actions that it may take.
        state_names: [feature] the columns that it was trained on, if it came from a table.
        action_names: Likewise. For discrete actions, what each one is called.
    """

    network: networks.Network
    space: ActionSpace
    state_names: tuple[str, ...] = ()
    action_names: tuple[str, ...] = ()

    def __call__(self, states: ArrayLike) -> Actions:
        """Maps [..., feature] flattened observations to [..., *action shape]."""
        outputs = self.network(states)
        if isinstance(self.space, spaces.Discrete):
            return self.space.start + outputs.argmax(axis=-1)
        actions = outputs.reshape(outputs.shape[:-1] + self.space.shape)
        return np.clip(actions, self.space.low, self.space.high).astype(self.space.dtype)

    def save(self, path: storage.PathLike) -> None:
        """Writes a JSON file."""
        space: dict[str, Any]
        if isinstance(self.space, spaces.Discrete):
            space = {"n": int(self.space.n), "start": int(self.space.start)}
        else:  # As text, because JSON has no infinity.
            space = {end: getattr(self.space, end).astype(str).tolist() for end in ("low", "high")}
        names = {"state_names": self.state_names, "action_names": self.action_names}
        networks.save(path, "policy", self.network, {**names, "space": space})

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Reads what `save` wrote."""

        def build(network: networks.Network, fields: dict[str, Any]) -> Any:
            stored = fields["space"]
            space: ActionSpace
            if "n" in stored:
                space = spaces.Discrete(len(network(network.mean)), start=int(stored["start"]))
            else:
                low, high = (np.array(stored[end], np.float32) for end in ("low", "high"))
                space = spaces.Box(low, high)
            policy = cls(
                network, space, tuple(fields["state_names"]), tuple(fields["action_names"])
            )
            policy(network.mean)  # Fails if the outputs do not fit the space.
            return policy

        return networks.load(path, "policy", build)
