"""Small scenes and configurations that tests share."""

import dataclasses

import numpy as np

from drivecore import configs, geometry
from drivecore.roadmap import Element, Light, RoadMap, Signals
from drivecore.scene import Scene, Tracks
from rotr_tf.config import PRESETS, RunConfig
from rotr_tf.inputs import examples
from rotr_tf.inputs.table import tabulate

TIME_S = np.arange(101) * 0.1


def tracks_of(paths, time_s=TIME_S, **columns):
    """Makes tracks from {id: [time, xy]}; NaN rows are missed observations."""
    per_row = {name: np.repeat(value, len(time_s), axis=0) for name, value in columns.items()}
    track = np.repeat(np.arange(len(paths)), len(time_s))
    xy = np.concatenate(list(paths.values()))
    return Tracks.from_rows(list(paths), track, np.tile(time_s, len(paths)), xy, **per_row)


def straight(start, velocity, time_s=TIME_S):
    return np.asarray(start, float) + np.asarray(velocity, float) * time_s[:, None]


def street(seed=0, cars=6, **fields):
    """Cars that speed up or brake on a road with a signalised side turning."""
    random = np.random.default_rng(seed)
    paths = {}
    for car in range(cars):
        x = random.uniform(-40, 0) + random.uniform(5, 9) * TIME_S
        x += random.uniform(-0.2, 0.5) * TIME_S**2
        paths[f"car{car}"] = np.stack([x, np.full_like(x, 3.5 * (car % 2))], axis=1)
    road_map = RoadMap.from_shapes(
        [
            (Element.ROAD, np.array([[-60, -2], [160, -2], [160, 5.5], [-60, 5.5]])),
            (Element.LANE, np.array([[-60.0, 0], [20, 0]])),
            (Element.LANE, np.array([[-60, 3.5], [160, 3.5]])),
            (Element.CONNECTION, np.array([[20.0, 0], [160, 0]])),
            (Element.CONNECTION, np.array([[20.0, 0], [26, -3], [28, -40]])),
            (Element.STOP_LINE, np.array([[19.0, -2], [19, 5.5]])),
        ]
    )
    signals = Signals.from_rows([(4, 0.0, Light.PROHIBITED), (4, 4.0, Light.PERMITTED)])
    return Scene(f"street{seed}", tracks_of(paths), road_map, signals, **fields)


def moved(scene, shift=0.0, angle_rad=0.0):
    turn = geometry.rotation(angle_rad).T
    tracks = dataclasses.replace(
        scene.tracks,
        xy=scene.tracks.xy @ turn + shift,
        heading_rad=scene.tracks.heading_rad + angle_rad,
    )
    road_map = dataclasses.replace(scene.road_map, xy=scene.road_map.xy @ turn + shift)
    return dataclasses.replace(scene, tracks=tracks, road_map=road_map)


def until(scene, now_s):
    """Deletes everything after a moment."""
    tracks, signals = scene.tracks, scene.signals
    owner = np.repeat(np.arange(len(tracks)), np.diff(tracks.offsets))
    past = tracks.time_s <= now_s + 1e-9
    own = {name: getattr(tracks, name)[owner[past]] for name in ("classes", "size_m", "marked")}
    rows = owner[past], tracks.time_s[past], tracks.xy[past]
    cut = Tracks.from_rows(
        tracks.ids,
        *rows,
        heading_rad=tracks.heading_rad[past],
        speed_mps=tracks.first_speed_mps[owner[past]],
        **own,
    )
    lights = Signals(*(column[signals.time_s <= now_s] for column in vars(signals).values()))
    return dataclasses.replace(scene, tracks=cut, signals=lights)


def draw(scene, inputs, tracks=(0,), now_s=3.0):
    return examples.draw([tabulate([scene])], examples.make_requests(inputs, tracks, now_s), inputs)


def csv_text(scene):
    tracks, lines = scene.tracks, ["track_id,timestamp_ms,agent_type,x,y"]
    for track, name in enumerate(tracks.ids):
        rows = zip(tracks.time_s[tracks.rows(track)], tracks.xy[tracks.rows(track)], strict=True)
        lines += [f"{name},{time_s * 1000:.0f},car,{x:.3f},{y:.3f}" for time_s, (x, y) in rows]
    return "\n".join(lines) + "\n"


_TINY = {"code": 16, "head.width": 16, "blocks": 1, "batch_size": 8}
_TINY |= {"steps": 4, "warmup_steps": 2, "val_cases": 16, "inputs.entities": 4}
TINY_GRID = {"rows": 32, "columns": 32, "pixel_m": 1.6, "grid_widths": "8,8"}
TINY = {
    "compact": _TINY | {"routes": 3, "pieces": 4},
    "raster": _TINY | TINY_GRID | {"widths": "8,8,8,8,8"},
    "paper": _TINY
    | TINY_GRID
    | {"widths": ",".join("4" * 12), "grid_widths": "4,4,4", "joined_widths": "4"},
}


def tiny(preset="compact", **changes):
    """`raster` stands for the raster network of `compact`."""
    return configs.override(PRESETS.get(preset, RunConfig()), TINY[preset] | changes)
