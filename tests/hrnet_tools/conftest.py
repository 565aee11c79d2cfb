import numpy as np
import pytest

from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.tracing import Tracing


class Ruler:
    """Stands in for the model: traces lines at y = 2 and -5, and draws straight ahead."""

    image = BirdseyeConfig()

    def trace(self, sweep):
        starts = np.array([(0, 2.0), (0, -5.0)])
        attention = np.zeros((2, 16, 60))
        attention[[0, 1], 15, [27, 36]] = 1
        return Tracing(self.draw_from(sweep, starts), np.ones(2), attention, starts)

    def draw_from(self, sweep, starts_xy):
        return [np.linspace((x, y), (48, y), 12) for x, y in starts_xy]


@pytest.fixture
def ruler():
    return Ruler()


@pytest.fixture
def sweep():
    points = np.random.default_rng(0).uniform((0, -9, -1.8, 0), (40, 9, -1.79, 1), (3000, 4))
    return Sweep("made-up", points[:, :3].astype("f4"), points[:, 3].astype("f4"))
