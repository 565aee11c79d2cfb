"""What all code assumes of recorded traffic: its kinds of road user, its clocks and its speeds."""

import enum

SAME_TIME_S = 1e-6
"""Times closer than this are one moment."""

LONGEST_GAP_S = 1.05
"""A track is interpolated across gaps up to this long, so 1 Hz is the lowest usable rate."""

FASTEST_MPS = 120.0
"""No road user moves faster."""


class AgentClass(enum.IntEnum):
    """Kinds of road user. The values are stored."""

    VEHICLE = 0
    CYCLIST = 1
    PEDESTRIAN = 2
    OTHER = 3
