"""What to simulate."""

import dataclasses
from typing import Literal

from drivecore.configs import Count, Share
from hrnet_maps.config import Setting

AHEAD_M = 48.0
SIDE_M = 24.0


@dataclasses.dataclass(frozen=True)
class SimulationConfig:
    """The distribution that sweeps are drawn from.

    Attributes:
        sensors: `training`, or the `unseen` designs that training never draws.
        max_boundaries: A sweep with more keeps those nearest to the car's route.
        unpainted_share: Generated roads that have no boundary at all.
        accumulated_share: Sweeps that are the union of 2 to 10 consecutive ones.
        setting: `anywhere`, or the paper's: a `motorway` with retroreflective paint.
    """

    sensors: Literal["training", "unseen"] = "training"
    max_boundaries: Count = 8
    unpainted_share: Share = 0.06
    accumulated_share: Share = 0.1
    setting: Setting = "anywhere"
