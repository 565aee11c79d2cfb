"""One short record for each scene: enough to describe, split and fingerprint a dataset."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from drivecore.scene import AgentClass, Scene

_ONE_FOR_EACH_CLASS = msgspec.Meta(min_length=len(AgentClass), max_length=len(AgentClass))


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """What is known of a scene without opening it.

    Attributes:
        shard: The file that holds it.
        split: The publisher's `train`, `val` or `test`; empty if it names none.
        digest: Of its content, so that it is recognised under any name.
        place: As in `Scene`.
        centre: [xy] of its marked targets, else of all its tracks.
        duration_s: As in `Scene`.
        present_s: As in `Scene`.
        reach_s: How long each marked target lasts after the present.
        tracks: How many there are of each `AgentClass`.
        rate_hz: Observations a second of a typical track.
        speed_mps: Median over its tracks of straight-line speed.
        file: The recording that it came from; empty in a store of version 1.
    """

    shard: int
    split: str
    digest: str
    place: str
    centre: tuple[float, float]
    duration_s: float
    present_s: float | None
    reach_s: tuple[float, ...]
    tracks: Annotated[tuple[int, ...], _ONE_FOR_EACH_CLASS]
    rate_hz: float
    speed_mps: float
    file: str = ""


def catalogue(scene: Scene, shard: int, split: str, file: str = "") -> Entry:
    """Describes one scene."""
    tracks = scene.tracks
    digest = hashlib.blake2b(repr(scene.present_s).encode(), digest_size=8)
    for part in (tracks, scene.road_map, scene.signals):
        for name, array in vars(part).items():
            if name not in ("ids", "origin_s", "focal", "speed_mps"):  # No model reads these.
                digest.update(np.ascontiguousarray(array).data)
    first, last = tracks.xy[tracks.offsets[:-1]], tracks.xy[tracks.offsets[1:] - 1]
    focus = tracks.marked if tracks.marked.any() else slice(None)
    x, y = ((first + last) / 2)[focus].mean(axis=0)
    lasts_s = np.maximum(tracks.end_s - tracks.start_s, 1e-3)
    reach_s = tracks.end_s[tracks.marked] - scene.now_s
    return Entry(
        shard=shard,
        split=split,
        digest=digest.hexdigest(),
        place=scene.place,
        centre=(float(x), float(y)),
        duration_s=scene.duration_s,
        present_s=scene.present_s,
        reach_s=() if scene.present_s is None else tuple(reach_s.tolist()),
        tracks=tuple(np.bincount(tracks.classes, minlength=len(AgentClass)).tolist()),
        rate_hz=float(np.median((np.diff(tracks.offsets) - 1) / lasts_s)),
        speed_mps=float(np.median(np.linalg.norm(last - first, axis=1) / lasts_s)),
        file=file,
    )


def describe(entries: Sequence[Entry]) -> str:
    """Sums up scenes in one line, from which a wrong unit or class mapping is plain to see."""
    counts = np.sum([entry.tracks for entry in entries], axis=0)
    tracks = ", ".join(
        f"{counts[kind]:,} {kind.name.lower()}" for kind in AgentClass if counts[kind]
    )
    minutes = sum(entry.duration_s for entry in entries) / 60
    rate_hz, speed_mps = np.median([(entry.rate_hz, entry.speed_mps) for entry in entries], axis=0)
    return (
        f"{len(entries):,} scenes, {minutes:,.1f} min at {rate_hz:.3g} Hz; "
        f"tracks: {tracks}; median speed {speed_mps:.1f} m/s"
    )
