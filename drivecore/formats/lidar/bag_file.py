"""ROS 1 bags, ROS 2 bags and MCAP files as streams of messages, through rosbags."""

import contextlib
import functools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from drivecore.errors import InputError
from drivecore.formats.common.folders import walk
from drivecore.formats.common.guards import blaming, one_line, reading

SUFFIXES = (".bag", ".mcap", ".db3")

_METADATA = "metadata.yaml"
_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


def is_bag(path: Path) -> bool:
    """Says whether a path is a bag's file, or the folder of a ROS 2 bag."""
    if not path.is_dir():
        return path.suffix in SUFFIXES
    with contextlib.suppress(OSError), (path / _METADATA).open("rb") as file:
        return b"rosbag2_bagfile_information" in file.read(4096)
    return False


def find_bags(root: Path) -> list[Path]:
    """Returns the bag at a path, or those below a folder."""
    if not root.is_dir():
        return [root] if root.exists() and is_bag(root) else []
    bags: list[Path] = []
    for folder, names in walk(root):
        bags += [folder] if is_bag(folder) else filter(is_bag, map(folder.joinpath, names))
    return bags


class BagFile:
    """Messages are read by ROS's standard definitions, and never by those in the file.

    Attributes:
        path: The file or folder.
        kinds: The type of each topic that has messages, such as `PointCloud2`.
        counts: How many messages each has.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kinds: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        with self._opened() as reader:
            for connection in reader.connections:
                if connection.msgcount:
                    topic, kind = connection.topic, connection.msgtype
                    self.kinds[topic] = "TFMessage" if kind in _TRANSFORMS else Path(kind).name
                    self.counts[topic] = self.counts.get(topic, 0) + connection.msgcount

    def topics_of(self, *kinds: str) -> list[str]:
        """Returns the topics that have one of these types."""
        return sorted(topic for topic, kind in self.kinds.items() if kind in kinds)

    def require_topic(self, topic: str, flag: str, *kinds: str) -> str:
        """Returns a topic as the bag spells it, or says which ones the flag could name."""
        fitting = self.topics_of(*kinds)
        for known in fitting:
            if known.lstrip("/") == topic.lstrip("/"):
                return known
        cause = f"has no {kinds[0]} messages on the topic {topic}"
        advice = f"{flag} can be {', '.join(fitting)}" if fitting else self.describe_topics()
        raise InputError(self.path, one_line(f"{cause}; {advice}"))

    def describe_topics(self) -> str:
        """Lists the topics and their types, for a message."""
        listed = ", ".join(f"{topic} ({kind})" for topic, kind in sorted(self.kinds.items()))
        return f"its topics are {listed}" if listed else "it has no messages at all"

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        """Yields (topic, message) in the order in which they were recorded."""
        if not topics:
            return
        with self._opened() as reader:
            store = _typestore(self._is_ros1)
            decode = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            for connection, recorded_ns, content in reader.messages(wanted):
                kind = _TRANSFORMS[0] if connection.msgtype in _TRANSFORMS else connection.msgtype
                message = decode(content, kind)
                stamp = message.header.stamp if hasattr(message, "header") else None
                if stamp and not (stamp.sec or stamp.nanosec):  # Some drivers leave it unset.
                    stamp.sec, stamp.nanosec = divmod(recorded_ns, 10**9)
                yield connection.topic, message

    @property
    def _is_ros1(self) -> bool:
        return self.path.suffix == ".bag" and not self.path.is_dir()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        from rosbags import rosbag1, rosbag2  # Only bags need it.

        with blaming(self.path) if self.path.is_dir() else reading(self.path):
            try:
                with (rosbag1 if self._is_ros1 else rosbag2).Reader(self.path) as reader:
                    yield reader
            except (OSError, MemoryError):
                raise
            except Exception as error:  # Each kind of storage and compression has its own.
                repair = "rosbag reindex" if self._is_ros1 else "ros2 bag reindex"
                repair = "mcap recover" if self.path.suffix == ".mcap" else repair
                cause = f"is cut short, damaged or not a ROS bag ({str(error)[:200].rstrip('.')})"
                raise ValueError(f"{cause}; `{repair}` may rescue it") from error


@functools.cache
def _typestore(is_ros1: bool) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    store.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TRANSFORMS[0])
    )
    return store
