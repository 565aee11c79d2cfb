"""Recorded traffic: tracks with their real timestamps, on a map."""

import dataclasses
import enum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from drivecore.arrays import BoolArray, FloatArray, IntArray, StrArray, offsets_of
from drivecore.geometry import wrap_angle
from drivecore.roadmap import RoadMap, Signals

SAME_TIME_S = 1e-6
"""Times closer than this are one moment."""

LONGEST_GAP_S = 1.05
"""A track is interpolated across gaps up to this long, so 1 Hz is the lowest usable rate."""


class AgentClass(enum.IntEnum):
    """Kinds of road user. The values are stored."""

    VEHICLE = 0
    CYCLIST = 1
    PEDESTRIAN = 2
    OTHER = 3


@dataclasses.dataclass(frozen=True, eq=False)
class Tracks:
    """Observations sorted by track id and time. A missed observation is an absent row.

    Attributes:
        ids: [track] the source's own ids, sorted.
        classes: [track] `AgentClass` values, uint8.
        size_m: [track, (length, width)] float32, NaN where unknown.
        marked: [track] whether the dataset marks the track as a target.
        first_speed_mps: [track] float32, the source's own at the first row, NaN if it has none.
            From the second row on, positions tell the velocity.
        offsets: [track + 1] into the rows.
        time_s: [row] seconds after the scene's earliest timestamp, float64.
        xy: [row, xy] metres in the source's frame, float64.
        heading_rad: [row] float32 in [-pi, pi], NaN where unknown or not to be trusted.
    """

    ids: StrArray
    classes: IntArray
    size_m: FloatArray
    marked: BoolArray
    first_speed_mps: FloatArray
    offsets: IntArray
    time_s: FloatArray
    xy: FloatArray
    heading_rad: FloatArray

    @classmethod
    def from_rows(
        cls,
        ids: ArrayLike,
        track: ArrayLike,
        time_s: ArrayLike,
        xy: ArrayLike,
        *,
        classes: ArrayLike = AgentClass.VEHICLE,
        heading_rad: ArrayLike = np.nan,
        size_m: ArrayLike = np.nan,
        marked: ArrayLike = False,
        speed_mps: ArrayLike = np.nan,
    ) -> Self:
        """Builds tracks from rows in any order, and starts the clock at the earliest.

        Rows without a finite time and position are missed observations. Exact repeats count
        once. Class, size and mark are taken from a track's first row, never from its future.

        Args:
            ids: [track] distinct ids.
            track: [row] index into `ids`.
            time_s: [row] seconds on any clock.
            xy: [row, xy] metres.
            classes: [row], or one value for all.
            heading_rad: [row], or one value for all.
            size_m: [row, (length, width)], or one value for all.
            marked: [row], or one value for all.
            speed_mps: [row] along the heading, or one value for all.

        Raises:
            ValueError: If no row is usable, or a track is in two places at once.
        """
        names, time, points = np.asarray(ids, np.str_), np.asarray(time_s), np.asarray(xy)
        rank = np.argsort(np.argsort(names)).astype(np.int32)[np.asarray(track, np.int32)]
        usable = np.isfinite(time) & np.isfinite(points).all(axis=-1)
        if not usable.any():
            raise ValueError("no row has a time and a position")
        order = np.lexsort((time, rank))
        order = order[usable[order]]
        rank, time = rank[order], time[order]

        repeats = np.flatnonzero((rank[1:] == rank[:-1]) & (np.diff(time) < SAME_TIME_S)) + 1
        clashes = repeats[(points[order[repeats]] != points[order[repeats - 1]]).any(axis=1)]
        if len(clashes):
            name, when = np.sort(names)[rank[clashes[0]]], time[clashes[0]]
            raise ValueError(f"track {name} has two different positions at time {when:.3f} s")
        if len(repeats):
            order, rank, time = (np.delete(column, repeats) for column in (order, rank, time))

        counts = np.bincount(rank, minlength=len(names))
        offsets = offsets_of(counts[counts > 0])
        first = order[offsets[:-1]]
        rows = len(usable)
        return cls(
            ids=np.sort(names)[counts > 0],
            classes=np.broadcast_to(classes, rows)[first].astype(np.uint8),
            size_m=np.broadcast_to(size_m, (rows, 2))[first].astype(np.float32),
            marked=np.broadcast_to(marked, rows)[first].astype(bool),
            first_speed_mps=np.broadcast_to(speed_mps, rows)[first].astype(np.float32),
            offsets=offsets,
            time_s=np.subtract(time, time.min(), dtype=np.float64),
            xy=points[order].astype(np.float64, copy=False),
            heading_rad=wrap_angle(np.broadcast_to(heading_rad, rows)[order]).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def start_s(self) -> FloatArray:
        """[track] time of the first observation."""
        return self.time_s[self.offsets[:-1]]

    @property
    def end_s(self) -> FloatArray:
        """[track] time of the last observation."""
        return self.time_s[self.offsets[1:] - 1]

    def rows(self, track: int) -> slice:
        """Returns the rows of one track."""
        return slice(self.offsets[track], self.offsets[track + 1])


@dataclasses.dataclass(frozen=True, eq=False)
class Scene:
    """One recording.

    Attributes:
        scene_id: Unique within a dataset.
        tracks: The road users.
        road_map: Empty if the source has none. Scenes may share one object.
        signals: Empty if the source has none.
        present_s: The moment that the dataset asks to forecast from, if it names one.
        place: Name of the world frame (a city, a site), empty if unknown. Scenes that are near
            each other in one place stay on one side of a split.
        crs: The coordinate reference system of x and y, as PROJ spells it; empty if unknown.
        geographic: Whether the source gave latitudes and longitudes, projected into `crs`.
    """

    scene_id: str
    tracks: Tracks
    road_map: RoadMap = dataclasses.field(default_factory=RoadMap.from_shapes)
    signals: Signals = dataclasses.field(default_factory=Signals.from_rows)
    present_s: float | None = None
    place: str = ""
    crs: str = ""
    geographic: bool = False

    @property
    def duration_s(self) -> float:
        """Time of the last observation."""
        return float(self.tracks.end_s.max())

    @property
    def now_s(self) -> float:
        """The moment to forecast from by default: the dataset's present, else the last."""
        return self.duration_s if self.present_s is None else self.present_s

    @property
    def ends_early(self) -> bool:
        """Whether the recording stops before the dataset's present, as a file cut short does."""
        return self.now_s > self.duration_s + SAME_TIME_S
