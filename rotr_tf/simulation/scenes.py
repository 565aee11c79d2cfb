"""One simulated scene, from a seed."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import rotation
from drivecore.roadmap import Signals
from drivecore.scene import Scene
from rotr_tf.simulation import curves, engine, layouts, motion, network, parking
from rotr_tf.simulation.config import SimulationConfig
from rotr_tf.simulation.maps import MapStyle
from rotr_tf.simulation.tracker import Tracker

_WARM_UP_S = 45.0
_JAM_WARM_UP_S = 20.0  # the road starts full
_RUN_OUT_S = 4.0
_LEFT_HAND_SHARE = 0.12
_RESOLUTION = 2.0**-7  # metres and radians; binary fractions compress well


def simulate_scene(config: SimulationConfig, index: int) -> Scene:
    """Simulates traffic on a new network. The scene does not depend on `config.scenes`.

    Raises:
        UserError: If SUMO is missing or fails.
    """
    rng = np.random.default_rng([config.seed, index])
    shares = np.array([layouts.KINDS[kind][1] for kind in config.kinds])
    kind = config.kinds[rng.choice(len(shares), p=shares / shares.sum())]
    scene = None
    while scene is None:
        scene = _record(f"{kind}-{config.seed}-{index:06d}", kind, config, rng)
    return place_in_world(scene, rng.uniform(-np.pi, np.pi), rng.random() < _LEFT_HAND_SHARE)


def place_in_world(scene: Scene, turn_rad: float, mirrored: bool) -> Scene:
    """Mirrors a scene into left-hand traffic if asked, turns it, and rounds it for storage."""
    world_from_plan = rotation(turn_rad) @ np.diag([1.0, -1.0 if mirrored else 1.0])
    ahead = curves.direction(scene.tracks.heading_rad) @ world_from_plan.T
    tracks = dataclasses.replace(
        scene.tracks,
        xy=_rounded(scene.tracks.xy @ world_from_plan.T),
        heading_rad=_rounded(np.arctan2(ahead[:, 1], ahead[:, 0])).astype(np.float32),
    )
    map_xy = _rounded(scene.road_map.xy @ world_from_plan.T)
    road_map = dataclasses.replace(scene.road_map, xy=map_xy)
    return dataclasses.replace(scene, tracks=tracks, road_map=road_map)


def _record(
    name: str, kind: str, config: SimulationConfig, rng: np.random.Generator
) -> Scene | None:
    """Returns None if the tracker saw nothing at the start."""
    plan = layouts.KINDS[kind][0](rng)
    with tempfile.TemporaryDirectory(prefix="rotr-sumo-") as folder:
        roads = network.build_network(plan, Path(folder), rng)
        warm_up_s = _WARM_UP_S if plan.jam_mps is None else _JAM_WARM_UP_S
        end_s = warm_up_s + config.duration_s + _RUN_OUT_S
        journeys, changes = engine.run_traffic(plan, warm_up_s, end_s, Path(folder), rng)

    tracker = Tracker.random(config.max_rate_hz, rng)
    style = MapStyle.random(tracker.range_m, rng)
    if config.clean:
        tracker, style = Tracker(rate_hz=min(10.0, config.max_rate_hz)), MapStyle()
    traffic = motion.naturalise(journeys, tracker.frame_times(config.duration_s, rng), rng)
    traffic = parking.add_parked_cars(traffic, roads.parking_strips, rng)
    viewpoints = tracker.viewpoints(traffic, rng)
    tracks = tracker.observe(traffic, viewpoints, rng)
    if tracks is None:
        return None
    road_map, signals = style.draw(roads, changes, viewpoints[:: max(1, len(viewpoints) // 12)])
    return Scene(name, tracks, road_map, _from_start(signals), place=name)


def _from_start(signals: Signals) -> Signals:
    """Replaces the changes of the warm-up by the state that they leave."""
    rows = zip(signals.shapes, signals.time_s, signals.states, strict=True)
    start = [(shape, 0.0, state) for shape, state in signals.at(0.0).items()]
    return Signals.from_rows([*start, *(row for row in rows if row[1] > 0)])


def _rounded(values: FloatArray) -> FloatArray:
    return np.round(values / _RESOLUTION) * _RESOLUTION
