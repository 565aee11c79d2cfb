"""ROS's tree of frames, in which each frame has a fixed or a moving place in its parent."""

import array
import functools
from typing import Any

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.trajectory import Trajectory, from_tum

SLACK_S = 0.15  # Clouds and poses do not start and end at the same moment.


def frame_name(frame_id: str) -> str:
    """Returns a frame's name without the slash that ROS 1 may put first."""
    return frame_id.strip().lstrip("/")


def stamp_s(header: Any) -> float:
    """Returns the time of a message's header."""
    return float(header.stamp.sec + header.stamp.nanosec / 1e9)


class Link:
    """The place of one frame in its `parent`. Add all its rows before asking for any."""

    def __init__(self, parent: str) -> None:
        self.parent, self._rows = parent, array.array("d")

    def add(self, time_s: float, position: Any, turn: Any, *, static: bool = False) -> None:
        """Adds a message's vector and quaternion. A static transform replaces the earlier ones."""
        row = array.array(
            "d", (time_s, position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w)
        )
        if static:
            self._rows = row
        elif any(row[4:]):  # A localiser that has not found itself yet sends zeros.
            self._rows.extend(row)

    @functools.cached_property
    def moves(self) -> bool:
        """Whether it ever changes. Fixed transforms are often repeated on `/tf`."""
        return bool(np.ptp(self.trajectory.world_from_body, axis=0).max() > 1e-9)

    @functools.cached_property
    def trajectory(self) -> Trajectory:
        """Its rows. Of several at one time, the last counts."""
        rows = np.array(self._rows).reshape(-1, 8)[::-1]
        if not len(rows):
            raise ValueError(f"has no valid transform to the frame {self.parent!r}")
        return from_tum(rows[np.unique(rows[:, 0], return_index=True)[1]])

    def at(self, time_s: float) -> FloatArray | None:
        """Returns [4, 4] `parent_from_child`, or None if the rows do not cover that time."""
        if self.moves:
            return self.trajectory.at(time_s, SLACK_S)
        return self.trajectory.world_from_body[0]


class TransformTree:
    """The links of `/tf` and `/tf_static`, by the names of their child frames."""

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}

    def add(self, message: Any, *, static: bool) -> None:
        """Adds a `TFMessage`. A frame keeps the parent that it had first."""
        for one in message.transforms:
            parent = frame_name(one.header.frame_id)
            link = self.links.setdefault(frame_name(one.child_frame_id), Link(parent))
            if link.parent == parent:
                moved = one.transform
                link.add(stamp_s(one.header), moved.translation, moved.rotation, static=static)

    def ancestry(self, frame: str) -> list[str]:
        """Returns a frame, its parent and so on, up to the root."""
        frames = [frame]
        while frames[-1] in self.links and self.links[frames[-1]].parent not in frames:
            frames.append(self.links[frames[-1]].parent)
        return frames

    def rigid_body(self, frame: str) -> list[str]:
        """Returns the part of a frame's ancestry that is fixed to it."""
        frames = self.ancestry(frame)
        moving = (index for index, one in enumerate(frames[:-1]) if self.links[one].moves)
        return frames[: next(moving, len(frames)) + 1]

    def mount(self, target: str, source: str) -> FloatArray | None:
        """Returns [4, 4] `target_from_source`, if the two are fixed to each other."""
        body = self.rigid_body(source)[-1]
        if self.rigid_body(target)[-1] != body:
            return None
        body_from_target, body_from_source = (self.pose(body, one, 0.0) for one in (target, source))
        assert body_from_target is not None and body_from_source is not None
        return np.linalg.inv(body_from_target) @ body_from_source

    def pose(self, ancestor: str, frame: str, time_s: float) -> FloatArray | None:
        """Returns [4, 4] `ancestor_from_frame`, or None if a link does not cover that time."""
        found = np.eye(4)
        while frame != ancestor:
            if (step := self.links[frame].at(time_s)) is None:
                return None
            found, frame = step @ found, self.links[frame].parent
        return found
