"""One function that scores every robot, and the arg max over a fleet. Needs no TensorFlow."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from drivecore import storage
from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.errors import UserError
from human_input.common import network as networks

Scorer = Callable[[FloatArray], FloatArray]
"""Maps [robot, feature] states to [robot] scores: phi. Higher means more worth helping."""


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkScorer:
    """A learned phi.

    Attributes:
        network: Has one output.
        feature_names: [feature] the columns that it was trained on, if they had names.
    """

    network: networks.Network
    feature_names: tuple[str, ...] = ()

    def __call__(self, states: ArrayLike) -> FloatArray:
        """Maps [..., feature] to [...]."""
        return self.network(states).squeeze(axis=-1)

    def save(self, path: storage.PathLike) -> None:
        """Writes a JSON file."""
        networks.save(path, "scorer", self.network, {"feature_names": self.feature_names})

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        """Reads what `save` wrote."""

        def build(network: networks.Network, fields: dict[str, Any]) -> Any:
            scorer = cls(network, tuple(fields["feature_names"]))
            scorer(network.mean)  # Fails unless there is one output.
            return scorer

        return networks.load(path, "scorer", build)


def scores_of(scorer: Scorer, states: FloatArray, valid: BoolArray | None = None) -> FloatArray:
    """Scores [..., robot, feature] in one call. Robots that are not `valid` get minus infinity."""
    rows = states.reshape(-1, states.shape[-1]) if valid is None else states[valid]
    found = np.asarray(scorer(rows), float)
    if found.shape not in ((len(rows),), (len(rows), 1)):
        raise UserError(f"the scorer gave shape {found.shape} for {len(rows)} robots")
    if np.isnan(found).any():
        raise UserError("the scorer gave NaN; is a robot's state missing?")
    if valid is None:
        return found.reshape(states.shape[:-1])
    scores = np.full(valid.shape, -np.inf)
    scores[valid] = found.ravel()
    return scores


def choose(scorer: Scorer, states: FloatArray, valid: BoolArray | None = None) -> IntArray:
    """The lecture's step 3: returns [...] whom to help, of [..., robot, feature] fleets."""
    return scores_of(scorer, states, valid).argmax(axis=-1)
