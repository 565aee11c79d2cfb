"""Prints statistics of simulated traffic beside those of the real recordings used for tuning.

    python benchmarks/traffic_statistics.py SIMULATED_FOLDER

Real recordings come from the folder named by DRIVE_DATA. docs/rotr_simulation.md explains each row.
"""

import collections
import dataclasses
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import places
from scipy import spatial

from drivecore.arrays import Arrays, FloatArray
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks.csv_options import DEFAULT_OPTIONS, CsvOptions
from drivecore.geometry import arc_length, resample
from drivecore.roadmap import CENTRE_LINES
from drivecore.scene import LONGEST_GAP_S, AgentClass, Scene
from drivecore.tables import markdown_table
from rotr_tf.simulation.open_ground import GROUNDS

STEP_S = 0.5
PAST, FUTURE = 5, 10  # steps
MOVING_MPS = 1.0
WALKING_MPS = 0.3
TURNING_RAD = np.radians(45)
MOST_SCENES = 400


@dataclasses.dataclass(frozen=True)
class Samples:
    """A scene's tracks of one class every `STEP_S`, as [track, step, ...]; NaN where unseen."""

    xy: FloatArray
    velocity: FloatArray
    speed: FloatArray
    acceleration: FloatArray

    @classmethod
    def of(cls, scene: Scene, agent_class: AgentClass) -> "Samples":
        """Differences look back only: velocity over 0.5 s, and its change over 1 s."""
        tracks = scene.tracks
        times = np.arange(-PAST * STEP_S, scene.duration_s + (FUTURE + 1) * STEP_S, STEP_S)
        chosen = np.flatnonzero(tracks.classes == agent_class).tolist()
        xy = np.full((len(chosen), len(times), 2), np.nan)
        for row, track in enumerate(chosen):
            known, points = tracks.time_s[tracks.rows(track)], tracks.xy[tracks.rows(track)]
            gap_s = np.diff(known, prepend=-np.inf, append=np.inf)[np.searchsorted(known, times)]
            seen = (gap_s <= LONGEST_GAP_S) | np.isclose(times, known[0])
            xy[row, seen] = np.stack([np.interp(times[seen], known, p) for p in points.T], -1)
        velocity = (xy - np.roll(xy, 1, axis=1)) / STEP_S
        speed = np.linalg.norm(velocity, axis=-1)
        return cls(xy, velocity, speed, (speed - np.roll(speed, 2, axis=1)) / (2 * STEP_S))


def cases_of(scene: Scene) -> Arrays:
    """Returns [case, ...] measurements of each moment when a vehicle with 2.5 s of past moves."""
    samples = Samples.of(scene, AgentClass.VEHICLE)
    has_past = np.isfinite(np.roll(samples.xy[..., 0], PAST, axis=1))
    who, now = np.nonzero(has_past & (samples.speed > MOVING_MPS) & ~np.isnan(samples.acceleration))
    xy, velocity, speed = (a[who, now] for a in (samples.xy, samples.velocity, samples.speed))
    ahead = velocity / speed[:, None]
    future = (who[:, None], now[:, None] + np.arange(FUTURE + 1))
    straight_on = xy[:, None] + velocity[:, None] * STEP_S * np.arange(FUTURE + 1)[:, None]

    others = along_and_across(samples.xy[:, now] - xy, ahead)
    in_lane = (others[..., 0] > 2) & (others[..., 0] < 60) & (np.abs(others[..., 1]) < 1.6)
    gaps_m = np.where(in_lane, others[..., 0], np.inf)
    leader = gaps_m.argmin(axis=0) if len(who) else who
    led = np.where(in_lane.any(axis=0), 1.0, np.nan)

    before, after = samples.velocity[who, now - 3], samples.velocity[who, now + 4]
    turn = along_and_across(after, before)
    rolling = np.minimum(samples.speed[who, now - 3], samples.speed[who, now + 4]) > MOVING_MPS
    return {
        "speed": speed,
        "acceleration": samples.acceleration[future],
        "residual": along_and_across(samples.xy[future] - straight_on, ahead[:, None]),
        "gap": gaps_m.min(axis=0, initial=np.inf) * led,
        "closing": ((samples.velocity[leader, now] * ahead).sum(-1) - speed) * led,
        "leader_acceleration": samples.acceleration[leader, now] * led,
        "turning": rolling & (np.abs(np.arctan2(turn[:, 1], turn[:, 0])) > TURNING_RAD),
        "off_centre": distance_to_lanes(scene, xy),
        "jitter": jitter(scene),
        "setting_off": setting_off(samples, MOVING_MPS),
    }


def people_cases_of(scene: Scene, agent_class: AgentClass) -> Arrays:
    """Returns [case, ...] measurements of each moment when a pedestrian or a cyclist moves."""
    samples = Samples.of(scene, agent_class)
    has_past = np.isfinite(np.roll(samples.xy[..., 0], PAST, axis=1) + samples.speed)
    who, now = np.nonzero(has_past & (samples.speed > WALKING_MPS))
    xy, velocity, speed = (a[who, now] for a in (samples.xy, samples.velocity, samples.speed))
    ahead = velocity / speed[:, None]
    future = (who[:, None], now[:, None] + np.arange(FUTURE + 1))
    straight_on = xy[:, None] + velocity[:, None] * STEP_S * np.arange(FUTURE + 1)[:, None]
    usual = (xy - samples.xy[who, now - PAST]) / (PAST * STEP_S)
    beside = np.linalg.norm(samples.xy[:, now] - xy, axis=-1) < 1.5
    in_step = np.linalg.norm(samples.velocity[:, now] - velocity, axis=-1) < 0.4
    return {
        "speed": speed,
        "standing": samples.speed[has_past] <= WALKING_MPS,
        "residual": along_and_across(samples.xy[future] - straight_on, ahead[:, None]),
        "change": along_and_across(velocity - usual, ahead),
        "final_speed": samples.speed[who, now + FUTURE],
        "in_company": (beside & in_step).sum(axis=0) > 1,
        "setting_off": setting_off(samples, WALKING_MPS),
    }


def setting_off(samples: Samples, moving_mps: float) -> FloatArray:
    """Returns [case] metres covered in the 3 s after each start from rest."""
    still = np.linalg.norm(samples.xy - np.roll(samples.xy, 3, axis=1), axis=-1) < moving_mps
    starts = (samples.speed > moving_mps) & (np.roll(samples.speed, 1, axis=1) <= moving_mps)
    who, now = np.nonzero(starts & np.roll(still, 1, axis=1))
    return np.linalg.norm(samples.xy[who, now + 6] - samples.xy[who, now], axis=-1)


def along_and_across(vectors: FloatArray, ahead: FloatArray) -> FloatArray:
    """Returns [..., (along, left)] components of [..., xy] vectors."""
    left = ahead[..., ::-1] * [-1, 1]
    return np.stack([(vectors * ahead).sum(-1), (vectors * left).sum(-1)], axis=-1)


def distance_to_lanes(scene: Scene, xy: FloatArray) -> FloatArray:
    """Returns [case] metres to the nearest centre line, NaN without a map."""
    shapes = np.flatnonzero(np.isin(scene.road_map.kinds, CENTRE_LINES)).tolist()
    lines = [scene.road_map.points(shape) for shape in shapes]
    if not lines:
        return np.full(len(xy), np.nan)
    points = [resample(line, 2 + int(arc_length(line)[-1] / 0.1)) for line in lines]
    return spatial.KDTree(np.concatenate(points)).query(xy)[0]


def jitter(scene: Scene) -> FloatArray:
    """Returns [row] metres between a moving vehicle and the chord of its neighbouring frames."""
    time_s, xy = scene.tracks.time_s, scene.tracks.xy
    span_s, chord = time_s[2:] - time_s[:-2], xy[2:] - xy[:-2]
    usable = (np.abs(span_s - 0.2) < 0.05) & (np.linalg.norm(chord, axis=1) > 0.6)
    share = (time_s[1:-1] - time_s[:-2])[usable] / span_s[usable]
    return np.linalg.norm((xy[1:-1] - xy[:-2])[usable] - share[:, None] * chord[usable], axis=1)


def summarise(scenes: Iterable[Scene]) -> dict[str, str]:
    """Returns one column of the vehicles' table."""
    c = joined([cases_of(scene) for scene in scenes])
    own, error = c["acceleration"][:, 0], np.linalg.norm(c["residual"], axis=-1)
    residual, free = c["residual"][:, FUTURE, 0], np.isnan(c["gap"])
    following = c["gap"] < 10 + 2.5 * c["speed"]
    predictors = np.stack([own, c["closing"], c["leader_acceleration"]], axis=-1)
    rows = {
        "speed, m/s (10, 50, 90%)": percentiles(c["speed"], 10, 50, 90),
        "acceleration, m/s² (5, 25, 75, 95%)": percentiles(own, 5, 25, 75, 95),
        "its correlation after 0.5, 1, 2, 4 s": [
            correlation(own, c["acceleration"][:, lag]) for lag in (1, 2, 4, 8)
        ],
        "jitter, cm (50, 90%)": percentiles(100 * c["jitter"], 50, 90),
        "headway, s (10, 50%)": percentiles((c["gap"] / c["speed"])[c["speed"] > 5], 10, 50),
        "share following; turning": [following.mean(), c["turning"].mean()],
        "speed in turns, m/s (10, 50, 90%)": percentiles(c["speed"][c["turning"]], 10, 50, 90),
        "3 s after setting off, m (10, 50, 90%)": percentiles(c["setting_off"], 10, 50, 90),
        "off centre, m (50, 90%)": percentiles(c["off_centre"], 50, 90),
        "constant velocity, m (1, 3, 5 s)": [mean(error[:, step]) for step in (2, 6, 10)],
        "across track at 5 s, m (50, 90%)": percentiles(abs(c["residual"][:, FUTURE, 1]), 50, 90),
        "free: own, constant; R²": regression(predictors[free, :1], residual[free]),
        "following: own, closing, leader, constant; R²": regression(
            predictors[following], residual[following]
        ),
    }
    return cells(rows, residual)


def summarise_people(scenes: Iterable[Scene], agent_class: AgentClass) -> dict[str, str]:
    """Returns one column of the table of pedestrians and cyclists."""
    c = joined([people_cases_of(scene, agent_class) for scene in scenes])
    error, (along, across) = np.linalg.norm(c["residual"], axis=-1), c["residual"][:, FUTURE].T
    stops = np.where(np.isnan(along), np.nan, c["final_speed"] <= WALKING_MPS)
    rows = {
        "speed, m/s (10, 50, 90%)": percentiles(c["speed"], 10, 50, 90),
        "share standing; stopping; in company": map(mean, (c["standing"], stops, c["in_company"])),
        "3 s after setting off, m (10, 50, 90%)": percentiles(c["setting_off"], 10, 50, 90),
        "constant velocity, m (1, 3, 5 s)": [mean(error[:, step]) for step in (2, 6, 10)],
        "along track at 5 s, m (50, 90%)": percentiles(abs(along), 50, 90),
        "across track at 5 s, m (50, 90%)": percentiles(abs(across), 50, 90),
        "recent change along, across, m/s (50%)": [
            median for change in abs(c["change"]).T for median in percentiles(change, 50)
        ],
        "its effect along, across, s": [
            *regression(c["change"][:, :1], along)[:1],
            *regression(c["change"][:, 1:], across)[:1],
        ],
    }
    return cells(rows, along)


def joined(parts: list[Arrays]) -> Arrays:
    """Returns the cases of several scenes."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def cells(rows: Mapping[str, Iterable[float]], outcome: FloatArray) -> dict[str, str]:
    """Returns a column's text. The [case] `outcome` is known where 5 s of future are."""
    texts = {name: " ".join(f"{value:.2f}" for value in values) for name, values in rows.items()}
    return {"cases; with 5 s of future": f"{len(outcome)}; {np.isfinite(outcome).sum()}", **texts}


def percentiles(values: FloatArray, *percents: float) -> list[float]:
    """Of the known values; none if they are too few to mean anything."""
    known = values[np.isfinite(values)]
    return list(np.percentile(known, percents)) if len(known) >= 30 else []


def mean(values: FloatArray) -> float:
    """Of the known values."""
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan


def correlation(first: FloatArray, second: FloatArray) -> float:
    """Over the cases where both are known."""
    known = np.isfinite(first + second)
    return float(np.corrcoef(first[known], second[known])[0, 1]) if known.sum() >= 30 else np.nan


def regression(predictors: FloatArray, outcome: FloatArray) -> list[float]:
    """Returns least-squares coefficients of [case, predictor], then the constant and R²."""
    known = np.isfinite(predictors.sum(axis=1) + outcome)
    if known.sum() < 30:
        return []
    design = np.column_stack([predictors[known], np.ones(known.sum())])
    coefficients, squares, *_ = np.linalg.lstsq(design, outcome[known], rcond=None)
    return [*coefficients, 1 - squares[0] / known.sum() / outcome[known].var()]


def read(paths: Iterable[Path], options: CsvOptions = DEFAULT_OPTIONS) -> Iterator[Scene]:
    """Yields the scenes under the paths."""
    for path in paths:
        for source in find_sources(path, options)[:MOST_SCENES]:
            yield from source.read(options)


def columns(simulated: Path, drive_data: Path | None) -> dict[str, list[Scene]]:
    """Returns the scenes of each place. Places that are held out are never opened."""
    groups = collections.defaultdict(list)
    for scene in read([simulated]):
        kind = scene.scene_id.partition("-")[0]
        place = "open ground" if kind in GROUNDS else "motorway" if kind == "motorway" else "town"
        groups[f"simulated {place}"].append(scene)
    groups = collections.defaultdict(list, sorted(groups.items(), reverse=True))
    if drive_data:
        for dataset, (paths, _) in places.divide(drive_data).items():
            for path in paths:
                road = "US-101" if "US101" in path.name else "Lankershim"
                groups[road if dataset == "CommonRoad" else dataset].extend(read([path]))
        for dataset, (paths, _) in places.divide_walking(drive_data).items():
            groups[dataset].extend(
                read(paths, places.FOUR_COLUMNS if dataset == "UCY" else DEFAULT_OPTIONS)
            )
    return groups


def main() -> None:
    """Prints a Markdown table for each class."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    drive_data = Path(os.environ["DRIVE_DATA"]) if os.environ.get("DRIVE_DATA") else None
    groups = columns(Path(sys.argv[1]), drive_data)
    for agent_class in (AgentClass.VEHICLE, AgentClass.PEDESTRIAN, AgentClass.CYCLIST):
        table = {
            name: summarise(scenes)
            if agent_class is AgentClass.VEHICLE
            else summarise_people(scenes, agent_class)
            for name, scenes in groups.items()
            if any(agent_class in scene.tracks.classes for scene in scenes)
        }
        names = next(iter(table.values()), ())
        rows = [[name, *(column[name] for column in table.values())] for name in names]
        print(markdown_table([f"{agent_class.name.lower()}s", *table], rows), end="\n\n")


if __name__ == "__main__":
    main()
