"""What to simulate."""

import dataclasses
from typing import Literal, Self

from drivecore.configs import Count, Share
from hrnet_maps.config import Setting

AHEAD_M = 48.0
SIDE_M = 24.0


@dataclasses.dataclass(frozen=True)
class SimulationConfig:
    """The distribution that sweeps are drawn from.

    Attributes:
        sensors: `training`, or the `unseen` designs that training never draws.
        max_boundaries: A sweep with more keeps the nearest. By default 16 in `streets`, else 8.
        unpainted_share: Roads without any painted line. By default 0.22 in `streets`, else 0.06.
        accumulated_share: Sweeps that are the union of several.
        setting: `streets` has networks of roads in all surroundings, and labels lines of any
            direction, their types and the road's edges. `anywhere` has single roads between plain
            verges, and labels only the paint that leads ahead. `motorway` narrows that to the
            paper's kind of road, with retroreflective paint. The last two never change, since
            published figures rest on them.
    """

    sensors: Literal["training", "unseen"] = "training"
    max_boundaries: Count | None = None
    unpainted_share: Share | None = None
    accumulated_share: Share = 0.1
    setting: Setting = "streets"

    @property
    def most_lines(self) -> int:
        """`max_boundaries`, or the setting's own."""
        return self.max_boundaries or (16 if self.setting == "streets" else 8)

    @property
    def unpainted(self) -> float:
        """`unpainted_share`, or the setting's own."""
        own = 0.22 if self.setting == "streets" else 0.06
        return own if self.unpainted_share is None else self.unpainted_share

    def spelled_out(self) -> Self:
        """Returns the same with the setting's own values filled in."""
        return dataclasses.replace(
            self, max_boundaries=self.most_lines, unpainted_share=self.unpainted
        )
