"""Seeded traffic of any size, for timing."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene, Tracks


def crowd(agents: int, lanes: int = 0, far_lanes: int = 0) -> Scene:
    """Returns 4 s at 10 Hz of cars within 20 m of the origin at 3 s, on 200 m square of lanes."""
    random, time_s = np.random.default_rng(0), np.arange(41) * 0.1
    heading = random.uniform(-np.pi, np.pi, agents)
    velocity = random.uniform(1, 4, (agents, 1)) * np.stack([np.cos(heading), np.sin(heading)], 1)
    xy = random.uniform(-20, 20, (agents, 1, 2)) + velocity[:, None] * (time_s - 3)[:, None]
    track = np.repeat(np.arange(agents), len(time_s))
    ids = [f"{agent:04d}" for agent in range(agents)]
    tracks = Tracks.from_rows(ids, track, np.tile(time_s, agents), xy.reshape(-1, 2))

    shapes = []
    for lane in range(lanes + far_lanes):
        start = random.uniform(-100, 100, 2) if lane < lanes else random.uniform(300, 3000, 2)
        angle = random.uniform(-np.pi, np.pi) + np.linspace(0, 0.4, 8)
        along = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        line, side = start + 3 * np.cumsum(along, axis=0), 1.75 * along[:, ::-1] * [-1, 1]
        outline = np.concatenate([line + side, (line - side)[::-1]])
        shapes += [(Element.ROAD, outline), (Element.LANE, line), (Element.SOLID_LINE, line + side)]
    return Scene("crowd", tracks, RoadMap.from_shapes(shapes))


def write_long_csv(path: Path, tracks: int = 5000, track_s: float = 40.0) -> None:
    """Writes an hour at 25 Hz of cars that speed up and slow down on a straight road."""
    random, age_s = np.random.default_rng(0), np.arange(int(25 * track_s)) / 25
    start_ms = 40 * np.sort(random.integers(0, int(25 * (3600 - track_s)), tracks))
    speed, phase = random.uniform(8, 14, (tracks, 1)), random.uniform(0, 7, (tracks, 1))
    columns = {
        "track_id": np.repeat(np.arange(tracks), len(age_s)),
        "timestamp_ms": np.rint(start_ms[:, None] + 1000 * age_s).astype(int).ravel(),
        "agent_type": pa.repeat("car", tracks * len(age_s)),
        "x": np.round(speed * age_s + 6 * np.sin(age_s / 3 + phase), 3).ravel(),
        "y": np.repeat(3.5 * random.integers(0, 4, tracks), len(age_s)),
    }
    csv.write_csv(pa.table(columns), path)
