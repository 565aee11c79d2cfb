"""A road network as a planner would sketch it: nodes, and roads between them."""

import dataclasses
import enum

import numpy as np

from rotr_tf.simulation.curves import Points

CYCLE_LANE_M = 1.7
PARKING_M = 2.3
RING_RANK = 9
"""The rank of a roundabout's ring, above that of any other street."""


class Control(enum.Enum):
    """Who goes first at a node."""

    END = enum.auto()  # where traffic enters and leaves the network
    PRIORITY = enum.auto()
    STOP = enum.auto()
    ALL_WAY_STOP = enum.auto()
    SIGNALS = enum.auto()


@dataclasses.dataclass(frozen=True)
class Street:
    """A cross-section, and how much it is used.

    Attributes:
        lanes: Lanes in the direction in which the street is drawn, to the right of its axis.
        lanes_back: Lanes in the other direction. Either count may be 0.
        speed_mps: What the average driver does on a free, straight road.
        rank: The higher rank has priority. A driveway has 0.
        use: Traffic a lane, relative to the network's other streets.
        parking: Whether a parking strip lies beside each carriageway.
        cycle_lane: Whether a cycle lane does.
        median_m: Between the carriageways. One as wide as a lane holds turn lanes at junctions.
        mapped: Whether maps show it.
    """

    lanes: int
    lanes_back: int
    speed_mps: float
    rank: int = 1
    use: float = 1.0
    parking: bool = False
    cycle_lane: bool = False
    median_m: float = 0.0
    mapped: bool = True

    def reversed(self) -> "Street":
        """Returns the same street, drawn from its other end."""
        return dataclasses.replace(self, lanes=self.lanes_back, lanes_back=self.lanes)

    def kerb_m(self, lane_width_m: float) -> float:
        """Returns the distance from the axis to the kerb on its right."""
        strips_m = CYCLE_LANE_M * self.cycle_lane + PARKING_M * self.parking
        return self.median_m / 2 + self.lanes * lane_width_m + strips_m if self.lanes else 0.0


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """A junction or an end."""

    xy: complex
    control: Control


@dataclasses.dataclass(frozen=True, eq=False)
class Road:
    """A street between two nodes."""

    start: Node
    end: Node
    axis: Points
    street: Street


@dataclasses.dataclass
class Plan:
    """A network under construction, for right-hand traffic, with its main feature at the origin.

    Attributes:
        lane_width_m: Of every driving lane.
        flow_per_s: Vehicles entering a lane whose `use` is 1.
        sidewalks: Whether there are sidewalks, crosswalks and pedestrians.
        kerb_radius_m: Of the corners of junctions.
        jam_mps: If set, the mean speed of the stop-and-go traffic that fills `mainline`.
        mainline: A motorway's through roads, in order. Empty in town.
    """

    lane_width_m: float = 3.5
    flow_per_s: float = 0.0
    sidewalks: bool = False
    kerb_radius_m: float = 0.0
    jam_mps: float | None = None
    nodes: list[Node] = dataclasses.field(default_factory=list)
    roads: list[Road] = dataclasses.field(default_factory=list)
    mainline: list[Road] = dataclasses.field(default_factory=list)

    def node(self, xy: complex, control: Control) -> Node:
        """Adds a node."""
        self.nodes.append(Node(xy, control))
        return self.nodes[-1]

    def extend(
        self, start: Node, axis: Points, street: Street, control: Control = Control.END
    ) -> Node:
        """Adds a road from `start` along an axis, and returns its new far node."""
        end = self.node(axis[-1], control)
        self.join(start, end, street, axis)
        return end

    def join(self, start: Node, end: Node, street: Street, axis: Points | None = None) -> None:
        """Adds a road between two nodes: straight, or along an axis."""
        axis = np.array([start.xy, end.xy], complex) if axis is None else axis
        self.roads.append(Road(start, end, axis, street))
