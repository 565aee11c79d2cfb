"""One simulated scene, from a seed."""

import dataclasses

import numpy as np
from numpy.random import Generator

from drivecore.arrays import FloatArray
from drivecore.geometry import rotation, wrap_angle
from drivecore.scene import Scene
from rotr_tf.simulation import demand, engine, footways, layouts, open_ground, parking, walkers
from rotr_tf.simulation.config import KINDS, SimulationConfig
from rotr_tf.simulation.maps import MapStyle
from rotr_tf.simulation.movers import STEP_S
from rotr_tf.simulation.network import build_network
from rotr_tf.simulation.plan import Plan
from rotr_tf.simulation.rules import draw_rules
from rotr_tf.simulation.survey import survey_network
from rotr_tf.simulation.tracker import Tracker

_WARM_UP_S = 36.0
_JAM_WARM_UP_S = 24.0  # the road starts full
_RUN_OUT_S = 1.0
_LEFT_HAND_SHARE = 0.12
_RESOLUTION = 2.0**-7  # metres and radians; binary fractions compress well


def simulate_scene(config: SimulationConfig, index: int) -> Scene:
    """Simulates traffic in a new place. The scene does not depend on `config.scenes`."""
    rng = np.random.default_rng([config.seed, index])
    shares = np.array([KINDS[kind] for kind in config.kinds])
    kind = config.kinds[rng.choice(len(shares), p=shares / shares.sum())]
    scene = None
    while scene is None:
        scene = _record(f"{kind}-{config.seed}-{index:06d}", kind, config, rng)
    return place_in_world(scene, rng.uniform(-np.pi, np.pi), rng.random() < _LEFT_HAND_SHARE)


def place_in_world(scene: Scene, turn_rad: float, mirrored: bool) -> Scene:
    """Mirrors a scene into left-hand traffic if asked, turns it, and rounds it for storage."""
    sign = -1.0 if mirrored else 1.0
    world_from_plan = rotation(turn_rad) @ np.diag([1.0, sign])
    heading_rad = wrap_angle(turn_rad + sign * scene.tracks.heading_rad)
    tracks = dataclasses.replace(
        scene.tracks,
        xy=_rounded(scene.tracks.xy @ world_from_plan.T),
        heading_rad=_rounded(heading_rad).astype(np.float32),
    )
    map_xy = _rounded(scene.road_map.xy @ world_from_plan.T)
    road_map = dataclasses.replace(scene.road_map, xy=map_xy)
    return dataclasses.replace(scene, tracks=tracks, road_map=road_map)


def _record(name: str, kind: str, config: SimulationConfig, rng: Generator) -> Scene | None:
    """Returns None if the tracker saw nothing at the start."""
    ground = open_ground.GROUNDS[kind](rng) if kind in open_ground.GROUNDS else None
    plan = Plan() if ground else layouts.ROADS[kind](rng)
    warm_up_s = _WARM_UP_S if plan.jam_mps is None else _JAM_WARM_UP_S
    end_s = warm_up_s + config.duration_s + _RUN_OUT_S
    time_s = (STEP_S * np.arange(int(end_s / STEP_S)) - warm_up_s).round(3)

    network = build_network(plan, rng)
    rules = draw_rules(network, time_s, rng)
    drivers, trips = demand.random_trips(network, end_s, rng)
    if ground:
        parties = open_ground.open_parties(ground, end_s, rng)
        tracker = Tracker.on_open_ground(ground.radius_m, config.max_rate_hz, rng)
    else:
        parties = footways.town_parties(network, end_s, rng)
        tracker = Tracker.on_road(config.max_rate_hz, rng)
    style = MapStyle.random(tracker.range_m, rng)
    if config.clean:
        tracker, style = Tracker(rate_hz=min(10.0, config.max_rate_hz)), MapStyle()

    people, crowd = walkers.gather(parties, rng)
    halts = trips.halts()
    traffic = engine.run_traffic(
        np.concatenate([drivers, people]), trips, crowd, rules, time_s, rng
    )
    traffic = parking.add_parked(traffic, network, halts, rng)
    viewpoints = tracker.viewpoints(traffic, rng)
    tracks = tracker.observe(traffic, viewpoints, tracker.frame_times(config.duration_s, rng), rng)
    if tracks is None:
        return None
    route = np.unique(viewpoints[:: len(viewpoints) // 16])
    road_map, signals = style.draw(
        survey_network(network, rules, rng), rules.aspects, time_s, route
    )
    return Scene(name, tracks, road_map, signals, place=name)


def _rounded(values: FloatArray) -> FloatArray:
    return np.round(values / _RESOLUTION) * _RESOLUTION
