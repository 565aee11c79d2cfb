"""What the channels and columns of the network's inputs hold."""

import numpy as np

HISTORY_POINTS = 26

# Columns of an entity, in the target's frame.
X, Y, VX, VY, AX, AY = range(6)
POSITION_COV, VELOCITY_COV, ACCELERATION_COV = range(6, 9)
COS, SIN, LENGTH, WIDTH, CLASS, VALID = range(9, 15)
ENTITY_COLUMNS = 15
STATE = slice(VX, ACCELERATION_COV + 1)
STATE_NAMES = ("vx", "vy", "ax", "ay", "position cov", "velocity cov", "acceleration cov")

# Channels of the raster: the dynamic context, then the road map in one of two styles.
ROAD = 3
REACHABLE, MARKINGS, FORWARD, BACKWARD, LEFT, RIGHT = range(ROAD, ROAD + 6)
_DYNAMIC_NAMES = ("dynamic R", "dynamic G", "dynamic B")
CHANNEL_NAMES = {
    "picture": (*_DYNAMIC_NAMES, "road R", "road G", "road B"),
    "lanes": (*_DYNAMIC_NAMES, "reachable", "markings", "forward", "backward", "left", "right"),
}

# By `Element`, `AgentClass` and `Light`. The paper shows its colours but not their values.
ELEMENT_RGB = np.array(
    [
        (110, 110, 110),
        (255, 255, 255),
        (80, 80, 80),
        (40, 40, 40),
        (160, 160, 200),
        (200, 200, 200),
        (240, 240, 240),
        (255, 220, 0),
        (255, 0, 0),
    ],
    np.uint8,
)
CLASS_RGB = np.array([(0, 0, 255), (0, 160, 255), (160, 0, 255), (80, 80, 160)], np.uint8)
LIGHT_RGB = np.array([(0, 0, 0), (0, 255, 0), (255, 200, 0), (255, 0, 0)], np.uint8)
