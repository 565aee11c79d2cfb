"""Varies scenes for training: faster or slower, larger or smaller, and worse tracked."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from drivecore.arrays import FloatArray, owners_of
from drivecore.roadmap import RoadMap
from drivecore.scene import AgentClass, Scene, Tracks
from rotr_tf.config import DataConfig

# Of the scenes that get faults, the share with each kind.
_SURGING, _SLOW_START, _RAW, _WRONG_CLASSES = 0.45, 0.25, 0.4, 0.4


def vary(
    scenes: Sequence[Scene], data: DataConfig, rng: Generator
) -> tuple[list[Scene], FloatArray]:
    """Returns the scenes with the same rows, and [scene] how many times faster each now plays."""
    paces = np.exp(rng.uniform(-data.pace, data.pace, len(scenes)))
    stretched: dict[RoadMap, tuple[float, RoadMap]] = {}
    varied = []
    for scene, pace in zip(scenes, paces.tolist(), strict=True):
        if scene.road_map not in stretched or not len(scene.road_map):
            stretch = float(np.exp(rng.uniform(-data.stretch, data.stretch)))
            larger = dataclasses.replace(scene.road_map, xy=scene.road_map.xy * stretch)
            stretched[scene.road_map] = stretch, larger
        stretch, road_map = stretched[scene.road_map]
        tracks = with_faults(scene.tracks, rng) if rng.random() < data.faults else scene.tracks
        tracks = dataclasses.replace(
            tracks,
            size_m=tracks.size_m * stretch,
            first_speed_mps=tracks.first_speed_mps * stretch * pace,
            time_s=tracks.time_s / pace,
            xy=tracks.xy * stretch,
        )
        signals = dataclasses.replace(scene.signals, time_s=scene.signals.time_s / pace)
        varied.append(Scene(scene.scene_id, tracks, road_map, signals))
    return varied, paces


def with_faults(tracks: Tracks, rng: Generator) -> Tracks:
    """Returns the tracks with some of the faults that published recordings have."""
    track, time_s = owners_of(tracks.offsets), tracks.time_s
    start_s, end_s = tracks.start_s[track], tracks.end_s[track]
    # One clock on which the tracks follow each other, so that one call interpolates them all.
    lasts_s = tracks.end_s - tracks.start_s + 5
    shift_s = (np.cumsum(lasts_s) - lasts_s)[track] - start_s
    clock_s, shown_s = time_s + shift_s, time_s.copy()
    raw = rng.random() < _RAW
    if rng.random() < _SURGING:  # Runs ahead of the truth and behind it, at a steady speed between.
        lasting_s = np.exp(rng.uniform(np.log(0.4), np.log(3)))
        shown_s += rng.uniform(0, 0.08) * lasting_s * _wander(clock_s, lasting_s, rng)
    if rng.random() < _SLOW_START:  # A filter that starts at rest.
        hold_s, rise_s = max(0.0, rng.uniform(-0.8, 1.3)), rng.uniform(0.2, 1.3)
        late_s = time_s - start_s - hold_s
        shown_s += np.maximum(-late_s, 0) + rise_s * np.exp(-np.maximum(late_s, 0) / rise_s)
    if raw:  # Timestamps that are off, for one track or for all, and positions that stall.
        shown_s += rng.uniform(0, 0.03) * rng.standard_normal(len(time_s))
        shown_s += max(0.0, rng.uniform(-0.1, 0.08)) * _wander(time_s, rng.uniform(0.3, 1), rng)
        shown_s -= max(0.0, rng.uniform(-0.5, 0.25)) * (time_s % rng.uniform(0.3, 0.8))
        stalls = (_wander(clock_s, 0.15, rng) > rng.uniform(1.1, 2.4)) & (time_s > start_s)
        latest = np.maximum.accumulate(np.where(stalls, 0, np.arange(len(time_s))))
        shown_s += rng.uniform(0.4, 1) * (shown_s[latest] - shown_s)
    when_s = np.clip(shown_s, start_s, end_s) + shift_s
    xy = np.stack([np.interp(when_s, clock_s, axis) for axis in tracks.xy.T], axis=1)
    tracks = dataclasses.replace(tracks, xy=xy)
    if raw:
        tracks = _raw_detections(tracks, clock_s, rng)
    return _misclassified(tracks, rng) if rng.random() < _WRONG_CLASSES else tracks


def _wander(time_s: FloatArray, lasting_s: float, rng: Generator) -> FloatArray:
    """Returns noise of about unit size, which is straight between moments `lasting_s` apart."""
    count = min(int(time_s.max() / lasting_s) + 2, 2 * len(time_s))
    knots_s = np.cumsum(lasting_s * rng.uniform(0.5, 1.5, count))
    return np.interp(time_s, knots_s, rng.standard_normal(count))


def _raw_detections(tracks: Tracks, clock_s: FloatArray, rng: Generator) -> Tracks:
    """Adds jitter and outliers, mostly along each track, and may drop headings and sizes."""
    track, rows = owners_of(tracks.offsets), len(tracks.time_s)
    size_m = np.where(tracks.classes == AgentClass.VEHICLE, 1.0, 0.35) * rng.uniform(0.03, 0.25)
    size_m = (size_m * rng.lognormal(0, 0.5, len(tracks)))[track]
    outliers = np.where(rng.random(rows) < rng.uniform(0, 0.04), 6.0, 0.7)
    along, across = (
        outliers * rng.standard_normal(rows) + _wander(clock_s, rng.uniform(0.15, 0.6), rng)
        for _ in range(2)
    )
    xy = tracks.xy @ [1, 1j]
    first, last = tracks.offsets[track], tracks.offsets[track + 1] - 1
    row = np.arange(rows)
    travel = xy[np.minimum(row + 8, last)] - xy[np.maximum(row - 8, first)]
    xy += size_m * (along + 0.35j * across) * np.exp(1j * np.angle(travel))
    tracks = dataclasses.replace(tracks, xy=np.stack([xy.real, xy.imag], axis=1))
    if rng.random() < 0.4:
        return tracks
    unknown = {name: getattr(tracks, name) * np.nan for name in ("heading_rad", "size_m")}
    return dataclasses.replace(tracks, **unknown)


def _misclassified(tracks: Tracks, rng: Generator) -> Tracks:
    """Gives a few tracks any class, or at times all of them one class, as a table without any."""
    wrong = rng.random(len(tracks)) < 0.1
    classes = np.where(wrong, rng.integers(len(AgentClass), size=len(tracks)), tracks.classes)
    if rng.random() < 0.25:
        classes[:] = AgentClass.VEHICLE if rng.random() < 0.7 else AgentClass.OTHER
    unchanging = np.empty(0, np.uint8)
    return dataclasses.replace(tracks, classes=classes.astype(np.uint8), row_classes=unchanging)
