"""Recorded traffic: tracks with their real timestamps, on a map."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from drivecore import cleaning
from drivecore.arrays import BoolArray, FloatArray, IntArray, StrArray
from drivecore.cleaning.classes import codes_of, settle, settle_scores
from drivecore.geometry import wrap_angle
from drivecore.roadmap import RoadMap, Signals
from drivecore.traffic import LONGEST_GAP_S, SAME_TIME_S, AgentClass

__all__ = ["LONGEST_GAP_S", "SAME_TIME_S", "AgentClass", "Scene", "Tracks"]


@dataclasses.dataclass(frozen=True, eq=False)
class Tracks:
    """Observations sorted by track id and time. A missed observation is an absent row.

    Attributes:
        ids: [track] the source's own ids, sorted. The pieces of a split track share their id.
        classes: [track] `AgentClass` values at the last row, uint8.
        size_m: [track, (length, width)] float32, NaN where unknown.
        marked: [track] whether the dataset marks the track as a target.
        first_speed_mps: [track] float32, the source's own at the first row, NaN if it has none.
            From the second row on, positions tell the velocity.
        offsets: [track + 1] into the rows.
        time_s: [row] seconds after the scene's earliest timestamp, float64.
        xy: [row, xy] metres in the source's frame, float64.
        heading_rad: [row] float32 in [-pi, pi], NaN where unknown or not to be trusted.
        row_classes: [row] the class as known by then, uint8. Empty if no track's ever changes.
        dropped_tracks: [dropped] the track of each row whose position was impossible, int64.
        dropped_s: [dropped] its time, at which the road user was still there, float64.
        origin_s: The earliest timestamp on the clock that `from_rows` was given.
        focal: [track] Argoverse 2's one main target among the marked. Otherwise empty.
        speed_mps: [row] the source's own, float32, if its challenge scores by it. Otherwise empty.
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
    row_classes: IntArray = dataclasses.field(default_factory=lambda: np.empty(0, np.uint8))
    dropped_tracks: IntArray = dataclasses.field(default_factory=lambda: np.empty(0, np.int64))
    dropped_s: FloatArray = dataclasses.field(default_factory=lambda: np.empty(0))
    origin_s: float = 0.0
    focal: BoolArray = dataclasses.field(default_factory=lambda: np.empty(0, bool))
    speed_mps: FloatArray = dataclasses.field(default_factory=lambda: np.empty(0, np.float32))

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
        class_scores: Sequence[tuple[int, ArrayLike]] = (),
        keep_speeds: bool = False,
        check_units: bool = True,
    ) -> Self:
        """Builds tracks from rows in any order, and cleans them as `drivecore.cleaning` says.

        Rows without a time or a position are missed observations. Size and mark are taken from a
        track's first row, and its class is the commonest so far; nothing comes from its future.

        Args:
            ids: [track] distinct ids.
            track: [row] index into `ids`.
            time_s: [row] seconds on any clock. A scene's lights and present are on that clock too.
            xy: [row, xy] metres.
            classes: [row] `AgentClass` values or labels such as "car", or one for all.
            heading_rad: [row], or one value for all.
            size_m: [row, (length, width)], or one value for all.
            marked: [row], or one value for all.
            speed_mps: [row] along the heading, or one value for all.
            class_scores: (class, [row] score) pairs, whose sums decide in place of `classes`.
            keep_speeds: Whether to keep every row's speed, and not only each track's first.
            check_units: Whether to refuse rows that are traffic only in another unit.

        Raises:
            ValueError: If no row is usable, or the rows cannot be traffic in these units.
        """
        time, points = np.asarray(time_s, np.float64), np.asarray(xy, np.float64)
        if points.shape != (time.size, 2) or np.shape(track) != (time.size,):
            raise ValueError("track, time_s and xy must have the shapes [row], [row] and [row, 2]")
        rows = len(time)
        codes = np.broadcast_to(codes_of(classes), rows)
        marks = np.broadcast_to(marked, rows).astype(bool)
        names, index = np.asarray(ids, np.str_), np.asarray(track, np.int32)
        found = cleaning.clean(names, index, time, points, codes, marks, check_units=check_units)
        source, offsets = found.source, found.offsets
        if class_scores:
            scores = [(kind, np.asarray(score)[source]) for kind, score in class_scores]
            row_classes = settle_scores(scores, offsets)
        else:
            row_classes = settle(codes[source], offsets)
        last_classes = row_classes[offsets[1:] - 1]
        steady = np.array_equal(row_classes, np.repeat(last_classes, np.diff(offsets)))

        first = source[offsets[:-1]]
        speeds = np.broadcast_to(speed_mps, rows)
        first_speed_mps = speeds[first].astype(np.float32)
        headings = wrap_angle(np.asarray(heading_rad)).astype(np.float32)
        headings = np.broadcast_to(headings, rows)[source]
        jumped = np.flatnonzero(np.abs(found.first_velocity) > 0)
        first_speed_mps[jumped] = np.abs(found.first_velocity[jumped])
        headings[offsets[jumped]] = np.angle(found.first_velocity[jumped])
        return cls(
            ids=found.names,
            classes=last_classes,
            size_m=np.broadcast_to(size_m, (rows, 2))[first].astype(np.float32),
            marked=marks[first],
            first_speed_mps=first_speed_mps,
            offsets=offsets,
            time_s=found.time_s,
            xy=found.xy,
            heading_rad=headings,
            row_classes=np.empty(0, np.uint8) if steady else row_classes,
            dropped_tracks=found.dropped_pieces,
            dropped_s=found.dropped_s,
            origin_s=found.origin_s,
            speed_mps=speeds[source if keep_speeds else source[:0]].astype(np.float32),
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

    def class_at(self, track: int, now_s: float) -> AgentClass:
        """Returns the class of one track, as known at a moment."""
        if not len(self.row_classes):
            return AgentClass(self.classes[track])
        seen = np.searchsorted(self.time_s[self.rows(track)], now_s + SAME_TIME_S, "right")
        return AgentClass(self.row_classes[self.offsets[track] + max(seen, 1) - 1])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """One recording. Its times are held as seconds after its earliest timestamp.

    With tracks from `Tracks.from_rows`, give `signals` and `present_s` on the clock of those rows.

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
        origin_s: The earliest timestamp on the caller's clock; 0 for a scene from a file.
    """

    scene_id: str
    tracks: Tracks
    road_map: RoadMap = dataclasses.field(default_factory=RoadMap.from_shapes)
    signals: Signals = dataclasses.field(default_factory=Signals.from_rows)
    present_s: float | None = None
    place: str = ""
    crs: str = ""
    geographic: bool = False
    origin_s: float = 0.0

    def __post_init__(self) -> None:
        if not self.tracks.origin_s:
            return
        # The origin moves to the scene, so that a copy's times are not shifted a second time.
        object.__setattr__(self, "origin_s", self.tracks.origin_s)
        object.__setattr__(self, "tracks", dataclasses.replace(self.tracks, origin_s=0.0))
        signals = dataclasses.replace(self.signals, time_s=self.elapsed_s(self.signals.time_s))
        object.__setattr__(self, "signals", signals)
        if self.present_s is not None:
            object.__setattr__(self, "present_s", float(self.elapsed_s(self.present_s)))

    def elapsed_s(self, time_s: ArrayLike) -> FloatArray:
        """Turns times on the caller's clock into seconds after the earliest timestamp.

        Times that all precede the recording, and would fall within it if they counted from its
        start, are taken to do so.
        """
        times = np.asarray(time_s, np.float64)
        if not self.origin_s:
            return times
        latest_s = times.max(initial=-np.inf)
        if (
            latest_s < self.origin_s - SAME_TIME_S
            and (times <= self.duration_s + LONGEST_GAP_S).any()
        ):
            return times
        # Rounding undoes the error of a large origin, which could put a row after its own time.
        return np.round(times - self.origin_s, 6)

    def __repr__(self) -> str:
        content = f"{len(self.tracks):,} tracks over {self.duration_s:.1f} s"
        return f"<Scene {self.scene_id}: {content}, {len(self.road_map):,} map shapes>"

    def from_zero(self) -> Self:
        """Returns the scene on a clock that starts at its earliest timestamp."""
        return dataclasses.replace(self, origin_s=0.0)

    def describe_span(self) -> str:
        """Names the scene, and when it begins and ends on the caller's clock."""
        first_s, last_s = np.round([self.origin_s, self.origin_s + self.duration_s], 3)
        return f"{self.scene_id}, which lasts from {first_s:.13g} to {last_s:.13g} s"

    @property
    def duration_s(self) -> float:
        """Time of the last observation."""
        return float(self.tracks.dropped_s.max(initial=self.tracks.end_s.max()))

    @property
    def now_s(self) -> float:
        """The moment to forecast from by default: the dataset's present, else the last."""
        return self.duration_s if self.present_s is None else self.present_s

    @property
    def ends_early(self) -> bool:
        """Whether the recording stops before the dataset's present, as a file cut short does."""
        return self.now_s > self.duration_s + SAME_TIME_S
