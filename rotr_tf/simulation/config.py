"""What to simulate."""

import dataclasses
import math

from drivecore.errors import UserError

KINDS = {
    "signalised": 0.2,
    "priority": 0.1,
    "all_way_stop": 0.05,
    "grid": 0.1,
    "arterial": 0.1,
    "roundabout": 0.06,
    "fork": 0.03,
    "winding": 0.06,
    "corners": 0.05,
    "car_park": 0.02,
    "motorway": 0.11,
    "square": 0.09,
    "footpath": 0.08,
}
"""Each kind of place, and how often it is drawn beside the others."""


@dataclasses.dataclass(frozen=True)
class SimulationConfig:
    """A set of simulated scenes. With one release of this package, it fixes every scene.

    Attributes:
        scenes: How many, each on a network of its own.
        seed: Sets with different seeds share no network.
        duration_s: Length of a scene.
        kinds: The kinds of network to draw from, in their usual proportions.
        max_rate_hz: Faster trackers are slowed to this, for smaller files.
        clean: Record the truth and the whole map, with no tracker faults.
        scenes_per_file: The unit of work, and of resuming.
    """

    scenes: int = 100
    seed: int = 0
    duration_s: float = 40.0
    kinds: tuple[str, ...] = tuple(KINDS)
    max_rate_hz: float = 25.0
    clean: bool = False
    scenes_per_file: int = 20

    def __post_init__(self) -> None:
        least = {"scenes": 1, "seed": 0, "duration_s": 5, "max_rate_hz": 2, "scenes_per_file": 1}
        for name, bound in least.items():
            if not bound <= (value := getattr(self, name)) < math.inf:
                raise UserError(f"{name} must be a number of at least {bound}, not {value}")
        if not self.kinds or set(self.kinds) - set(KINDS):
            asked = ", ".join(self.kinds)
            raise UserError(f"kinds must be some of {', '.join(KINDS)}, not {asked!r}")
