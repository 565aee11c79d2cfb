import numpy as np
import pytest

from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.tracing import Tracing


class Ruler:
    """Stands in for the model: traces lines at y = 2 and -5, and edges beyond 7 m, all straight."""

    image = BirdseyeConfig()

    def trace(self, sweep, edges=False):
        return self.trace_from(sweep, [(0, 2.0), (0, -5.0), (0, -8.0)][: 2 + edges], edges)

    def trace_from(self, sweep, starts_xy, edges=False):
        starts = np.array(starts_xy, float)
        attention = np.zeros((len(starts), 16, 60))
        attention[range(len(starts)), 15, ((24 - starts[:, 1]) / 0.8).astype(int)] = 1
        types = ["road_edge" if edges and abs(y_m) > 7 else "solid" for y_m in starts[:, 1]]
        lines = self.draw_from(sweep, starts)
        return Tracing(lines, np.ones(len(starts)), attention, starts, types=types)

    def draw_from(self, sweep, starts_xy):
        return [np.linspace((x, y), (48, y), 12) for x, y in starts_xy]


@pytest.fixture
def ruler():
    return Ruler()


@pytest.fixture
def sweep():
    points = np.random.default_rng(0).uniform((0, -9, -1.8, 0), (40, 9, -1.79, 1), (3000, 4))
    return Sweep("made-up", points[:, :3].astype("f4"), points[:, 3].astype("f4"))
