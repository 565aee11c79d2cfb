"""A road network as a planner would sketch it: nodes, and streets between them."""

import dataclasses
import enum

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from rotr_tf.simulation import curves

_TAPER_M = 16.0
_SHORTEST_WITH_TURN_LANE_M = 85.0


class Control(enum.Enum):
    """Who goes first at a node. The values are SUMO's node types."""

    END = "dead_end"  # where traffic enters and leaves the network
    PRIORITY = "priority"
    STOP = "priority_stop"
    ALL_WAY_STOP = "allway_stop"
    SIGNALS = "traffic_light"


@dataclasses.dataclass(frozen=True)
class Street:
    """A cross-section, and how much it is used.

    Attributes:
        lanes: Lanes in the direction in which the street is drawn.
        lanes_back: Lanes in the other direction. Either count may be 0.
        speed_mps: What the average driver does on a free, straight road.
        rank: The higher rank has priority.
        use: Traffic a lane, relative to the network's other streets.
        parking: Whether a parking strip lies beside each carriageway.
        turn_lane: Whether a median gives way to a lane for turning across traffic at junctions.
        mapped: Whether maps show it.
    """

    lanes: int
    lanes_back: int
    speed_mps: float
    rank: int = 1
    use: float = 1.0
    parking: bool = False
    turn_lane: bool = False
    mapped: bool = True

    def reversed(self) -> "Street":
        """Returns the same street, drawn from its other end."""
        return dataclasses.replace(self, lanes=self.lanes_back, lanes_back=self.lanes)


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """A junction or an end, at [xy] metres."""

    name: str
    xy: FloatArray
    control: Control


@dataclasses.dataclass(frozen=True, eq=False)
class Carriageway:
    """One direction of a street. Its lanes lie to the right of the [point, xy] `border`."""

    name: str
    start: Node
    end: Node
    border: FloatArray
    street: Street


@dataclasses.dataclass
class Plan:
    """A network under construction, for right-hand traffic, with its main feature at the origin.

    Attributes:
        lane_width_m: Of every driving lane.
        sidewalks: Whether there are sidewalks, crosswalks and pedestrians.
        cornering_mps2: The sideways acceleration that sets the speed in bends and turns.
        flow_per_s: Vehicles entering a lane whose `use` is 1.
        jam_mps: If set, the mean speed of the stop-and-go traffic that fills `mainline`.
        mainline: A motorway's through carriageways, in order. Empty in town.
        widenings: Pairs of carriageways of which the second adds a turn lane to the first.
    """

    lane_width_m: float
    sidewalks: bool
    cornering_mps2: float
    flow_per_s: float
    jam_mps: float | None = None
    nodes: list[Node] = dataclasses.field(default_factory=list)
    carriageways: list[Carriageway] = dataclasses.field(default_factory=list)
    mainline: list[Carriageway] = dataclasses.field(default_factory=list)
    widenings: list[tuple[Carriageway, Carriageway]] = dataclasses.field(default_factory=list)

    def node(self, xy: FloatArray, control: Control) -> Node:
        """Adds a node."""
        self.nodes.append(Node(f"n{len(self.nodes)}", xy, control))
        return self.nodes[-1]

    def extend(
        self, start: Node, axis: FloatArray, street: Street, control: Control = Control.END
    ) -> Node:
        """Adds a street from `start` along a [point, xy] axis, and returns its new far node."""
        end = self.node(axis[-1], control)
        self.join(start, end, street, axis)
        return end

    def join(self, start: Node, end: Node, street: Street, axis: FloatArray | None = None) -> None:
        """Adds a street between two nodes: straight, or along a [point, xy] axis."""
        axis = np.stack([start.xy, end.xy]) if axis is None else axis
        steps = np.diff(axis, axis=0)
        bend_rad = np.abs(np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))).max(initial=0)
        radius_m = np.linalg.norm(steps[0]) / max(bend_rad, 1e-6)
        speed_mps = min(street.speed_mps, float(np.sqrt(self.cornering_mps2 * radius_m)))
        street = dataclasses.replace(street, speed_mps=speed_mps)
        self._direction(start, end, axis, street)
        self._direction(end, start, axis[::-1], street.reversed())

    def _direction(self, start: Node, end: Node, axis: FloatArray, street: Street) -> None:
        if not street.lanes:
            return
        half_median_m = self.lane_width_m / 2 if street.turn_lane else 0.0
        border, length_m = curves.shifted(axis, -half_median_m), arc_length(axis)[-1]
        if not half_median_m or end.control is Control.END or length_m < _SHORTEST_WITH_TURN_LANE_M:
            self._carriageway(start, end, border, street)
            return
        # Less than half of the median, as the other direction may need the rest.
        opens_m = length_m - min(0.45 * length_m, 60.0)
        before = curves.section(border, 0.0, opens_m - _TAPER_M)
        after = curves.shifted(curves.section(axis, opens_m, length_m), half_median_m)
        taper = self.node((before[-1] + after[0]) / 2, Control.PRIORITY)
        wider = dataclasses.replace(street, lanes=street.lanes + 1)
        narrow = self._carriageway(start, taper, before, street)
        self.widenings.append((narrow, self._carriageway(taper, end, after, wider)))

    def _carriageway(self, start: Node, end: Node, border: FloatArray, of: Street) -> Carriageway:
        self.carriageways.append(Carriageway(f"e{len(self.carriageways)}", start, end, border, of))
        return self.carriageways[-1]

    def first_lane(self, carriageway: Carriageway) -> int:
        """Returns SUMO's index of the outermost driving lane, after sidewalk and parking strip."""
        return self.sidewalks + carriageway.street.parking
