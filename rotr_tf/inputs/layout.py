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

# Columns of the three kinds of vector, in the target's frame. A row that is not in use is zero.
IN_USE = 0

# A neighbour. The target is the first, without its motion, which the history tells.
NEIGHBOUR_XY, NEIGHBOUR_VELOCITY, NEIGHBOUR_ACCELERATION, NEIGHBOUR_HEADING = 1, 3, 5, 7
RELATIVE_VELOCITY, RECENT_TRAIL, OLDEST_TRAIL = 9, 11, 13
NEIGHBOUR_LENGTH, VELOCITY_SPREAD, SEEN_FOR, DISTANCE, CLOSEST_IN, CLOSEST_GAP = range(15, 21)
BY_ROUTE, ALONG_ROUTE, ACROSS_ROUTE, SPEED_ALONG, SPEED_ACROSS = range(21, 26)
NEIGHBOUR_CLASS = 26  # One-hot.
NEIGHBOUR_COLUMNS = 30

# A route: its first junction and first light, the road user ahead on it, and then its points.
HAS_JUNCTION, JUNCTION_AT, LIGHT_AT, LIGHT_FRESHNESS, ROUTE_LIGHT = range(1, 6)  # Three, one-hot.
HAS_LEADER, LEADER_AT, LEADER_SPEED, LEADER_CLOSING, LEADER_ACCELERATION = range(8, 13)
FIRST_POINT, ROUTE_POINTS = 13, 14
POINT_X, POINT_Y, POINT_COS, POINT_SIN, POINT_KIND = range(5)  # 1 on a lane, -1 in a junction.
POINT_COLUMNS = 5
ROUTE_COLUMNS = FIRST_POINT + ROUTE_POINTS * POINT_COLUMNS

# A piece of the map: its nearest point, and from there the way to three more of its points.
PIECE_XY, PIECE_OUTLINE, PIECE_DISTANCE, PIECE_LIGHT, PIECE_KIND = 1, 3, 9, 10, 13
PIECE_COLUMNS = 18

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
