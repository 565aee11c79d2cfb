"""Where a bag's vehicle was, and where its LiDARs sit on it."""

import functools
from collections.abc import Callable, Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.bag_file import BagFile
from drivecore.formats.lidar.transform_tree import Link, TransformTree, frame_name, stamp_s

PoseAt = Callable[[float], FloatArray | None]
"""Gives a [4, 4] pose at a time in seconds, or None if it is not known then."""

_POSES = ("PoseStamped", "PoseWithCovarianceStamped")
_VEHICLE = "base_link"  # This and the next are the names of ROS's REP 105.
_WORLD = "map"
_MOUNT = "--mount=X,Y,Z,ROLL,PITCH,YAW"


class BagPoses:
    """Reads a bag's transforms, and the poses of its vehicle.

    Args:
        bag: The recording.
        frame: That of the first LiDAR.
        topic: Where the poses are. By default the odometry, else `/tf`, else stamped poses.
        needed: Whether it is an error if several topics could be meant. Otherwise none is used.

    Attributes:
        topic: Where the poses are from; empty if there are none.
        world_from_vehicle: None if there are no poses.
    """

    def __init__(self, bag: BagFile, frame: str, topic: str = "", *, needed: bool = True) -> None:
        self._tree, self._frame = TransformTree(), frame
        named = topic and bag.require_topic(topic, "--pose_topic", "Odometry", "TFMessage", *_POSES)
        transforms = bag.topics_of("TFMessage")
        odometry, stamped = (
            [one for one in bag.topics_of(*kinds) if bag.counts[one] > 1]
            for kinds in (["Odometry"], _POSES)
        )
        links, children = self._read(bag, transforms, [named] if named else odometry + stamped)
        body = self._tree.rigid_body(frame)
        self._vehicle = _VEHICLE if _VEHICLE in body else body[-1]
        ancestry = self._tree.ancestry(frame)
        on_tf = [one for one in transforms if not _is_static(one)][: len(ancestry) > len(body)]
        rivals = [named] if named else odometry or on_tf or stamped
        if len(rivals) > 1 and needed:
            raise ValueError(f"has poses on {', '.join(rivals)}; name one with --pose_topic")
        self.topic = rivals[0] if len(rivals) == 1 else ""
        self.world_from_vehicle: PoseAt | None = None
        if self.topic in links:
            world, self.world_from_vehicle = links[self.topic].parent, links[self.topic].at
            self._vehicle = children[self.topic] or self._vehicle
            if world == frame:
                cause = f"has its clouds in the world's frame, {frame!r}"
                raise ValueError(f"{cause}; name the sensor's own with --topic")
        elif self.topic:
            if not on_tf:
                raise ValueError(f"has no transform on {self.topic} that moves the frame {frame!r}")
            world = _WORLD if _WORLD in ancestry[len(body) :] else ancestry[-1]
            self.world_from_vehicle = functools.partial(self._tree.pose, world, self._vehicle)

    def mounts(
        self, frames: Mapping[str, str], given: tuple[float, ...], *, needed: bool
    ) -> dict[str, FloatArray]:
        """Returns [4, 4] `vehicle_from_lidar` by topic.

        Args:
            frames: Of the LiDARs, by topic.
            given: Six numbers for each, which win over the bag's transforms.
            needed: Whether the LiDARs must be placed on the vehicle, or only against each other.
        """
        if given:
            return dict(zip(frames, map(_rigid, np.reshape(given, (-1, 6))), strict=True))
        if not needed and self._tree.mount(self._vehicle, self._frame) is None:
            self._vehicle, self.world_from_vehicle = self._frame, None
        mounts = {}
        for topic, frame in frames.items():
            if (mount := self._tree.mount(self._vehicle, frame)) is None:
                cause = f"does not say where {frame!r}, the frame of {topic}, is"
                raise ValueError(f"{cause} on {self._vehicle!r}; give {_MOUNT} for each --topic")
            mounts[topic] = mount
        return mounts

    def _read(
        self, bag: BagFile, transforms: list[str], poses: list[str]
    ) -> tuple[dict[str, Link], dict[str, str]]:
        """Fills the tree. Returns each topic of poses, and the frame that they are of if known."""
        links: dict[str, Link] = {}
        children = {}
        for topic, message in bag.messages({*transforms, *poses}):
            if topic in transforms:
                self._tree.add(message, static=_is_static(topic))
                continue
            pose = getattr(message.pose, "pose", message.pose)  # It may come with a covariance.
            link = links.setdefault(topic, Link(frame_name(message.header.frame_id)))
            link.add(stamp_s(message.header), pose.position, pose.orientation)
            children[topic] = frame_name(getattr(message, "child_frame_id", ""))
        return links, children


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")


def _rigid(mount: FloatArray) -> FloatArray:
    """Returns [4, 4] for a position and turns about the fixed x, y and z axes, as in a URDF."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", mount[3:]).as_matrix(), mount[:3]
    return matrix
