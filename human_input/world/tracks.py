"""Episodes as scenes with a map, which `rotr predict` and `human-input irl --data` read."""

import numpy as np

from drivecore import storage
from drivecore.formats.maps.map_builder import MapBuilder
from drivecore.formats.tracks import native
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene, Tracks
from human_input.world import batches, roads
from human_input.world.config import CAR_LENGTH_M, CAR_WIDTH_M, WorldConfig
from human_input.world.pictures import lines_along
from human_input.world.roads import Road
from human_input.world.state import State

_MAP_MARGIN_M = 150.0
_MAP_STEP_M = 4.0


def save_tracks(path: storage.PathLike, config: WorldConfig, states: State) -> None:
    """Writes [batch, step] states to a `.scenes` file, a scene for each episode."""
    episodes = (batches.take(states, index) for index in range(batches.size(states)))
    native.write_scenes(
        path, [to_scene(config, episode, f"episode_{i}") for i, episode in enumerate(episodes)]
    )


def to_scene(config: WorldConfig, episode: State, scene_id: str) -> Scene:
    """Turns [step] states into a scene. The controlled car is the marked track `car`."""
    traffic = roads.world_from_road(config, episode.road, episode.traffic)
    x_m, y_m, heading_rad, speed_mps = map(np.column_stack, zip(episode.car, traffic, strict=True))
    # A car that comes back at the other end of the window is a new road user.
    behind_m, ahead_m = config.traffic_window_m
    laps = np.cumsum(np.abs(np.diff(x_m, axis=0, prepend=x_m[:1])) > (ahead_m - behind_m) / 2, 0)
    step, slot = np.indices(x_m.shape)
    names = [
        f"traffic_{s}_{lap}" if s else "car" for s, lap in zip(slot.flat, laps.flat, strict=True)
    ]
    ids, track = np.unique(names, return_inverse=True)
    tracks = Tracks.from_rows(
        ids,
        track,
        step.ravel() * config.step_s,
        np.column_stack([x_m.ravel(), y_m.ravel()]),
        heading_rad=heading_rad.ravel(),
        size_m=(CAR_LENGTH_M, CAR_WIDTH_M),
        marked=slot.ravel() == 0,
        speed_mps=speed_mps.ravel(),
    )
    road = batches.take(episode.road, slice(1))
    span_m = (x_m.min() - _MAP_MARGIN_M, x_m.max() + _MAP_MARGIN_M)
    return Scene(scene_id, tracks, _road_map(config, road, span_m))


def _road_map(config: WorldConfig, road: Road, span_m: tuple[float, float]) -> RoadMap:
    offsets_m = np.linspace(-config.half_width_m, config.half_width_m, 2 * config.lanes + 1)
    right, *inner, left = lines_along(config, road, np.arange(*span_m, _MAP_STEP_M), offsets_m)
    builder = MapBuilder()
    builder.add_area(Element.ROAD, left, right)
    for index, line in enumerate(inner):
        builder.add(Element.DASHED_LINE if index % 2 else Element.LANE, line)
    for edge in (left, right):
        builder.add(Element.ROAD_EDGE, edge)
    return builder.build()
