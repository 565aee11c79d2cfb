"""The public forecasting challenges: whom they ask about, and for which times."""

import dataclasses
from typing import Literal

import numpy as np

from drivecore.arrays import BoolArray
from drivecore.scene import Tracks

ChallengeName = Literal["argoverse2", "waymo"]

CLASSES = ("vehicle", "cyclist", "pedestrian")
"""Both challenges score all three."""


@dataclasses.dataclass(frozen=True)
class Challenge:
    """A single-agent forecasting challenge.

    Attributes:
        title: As its publisher calls it.
        horizon_s: How far ahead it asks.
        step_s: Time between the points that it scores.
        focal_only: Whether it scores the focal track, and not all marked ones.
    """

    title: str
    horizon_s: float
    step_s: float
    focal_only: bool

    @property
    def disclaimer(self) -> str:
        """What is said of data that it does not own."""
        return (
            f"Not all of the data is from {self.title}, or its store predates this release, so "
            "the targets are the marked tracks, else all road users"
        )

    def targets(self, tracks: Tracks) -> BoolArray:
        """Returns [track] whom it scores. In other data that is the marked, else everyone."""
        if self.focal_only and tracks.focal.any():
            return tracks.focal
        return tracks.marked if tracks.marked.any() else np.ones(len(tracks), bool)

    def owns(self, tracks: Tracks) -> bool:
        """Says whether tracks hold what only this challenge's files record."""
        return bool(tracks.focal.any() if self.focal_only else len(tracks.speed_mps))


CHALLENGES = {
    "argoverse2": Challenge("Argoverse 2 Motion Forecasting", 6.0, 0.1, focal_only=True),
    "waymo": Challenge("Waymo Open Motion", 8.0, 0.5, focal_only=False),
}
