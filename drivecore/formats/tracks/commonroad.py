"""CommonRoad scenarios, versions 2018b and 2020a: tracks, lanelets and lights in one XML file."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node, number
from drivecore.formats.maps import commonroad_map
from drivecore.formats.tracks import rows
from drivecore.formats.tracks.csv_table import Labels, text_array
from drivecore.formats.tracks.plausibility import LONGEST_SCENE_S, check_units
from drivecore.scene import Scene, Tracks

MAX_PARKED_STATES = 5_000_000

_LAST_STEP = 2**53
_OBSTACLES = ("obstacle", "dynamicObstacle", "staticObstacle")


def read_scene(path: Path, scene_id: str) -> Scene:
    """Reads one scenario. Its planning problem has no trajectory, and is left out."""
    root = xml_file.parse(path, "commonRoad")
    step_s = float(root.attrib["timeStepSize"])
    if not 0 < step_s < LONGEST_SCENE_S:
        raise ValueError(f"has a timeStepSize of {step_s}")
    tracks, first_step = _tracks(root, step_s, path)
    check_units(tracks)
    steps = range(first_step, first_step + round(tracks.end_s.max() / step_s) + 1)
    road_map, signals = commonroad_map.read(root, steps, step_s)
    # A benchmark id reads [C-]COUNTRY_Location-map_configuration_prediction.
    place = root.get("benchmarkID", "").removeprefix("C-").partition("-")[0]
    return Scene(scene_id, tracks, road_map, signals, place=place)


def _tracks(root: Node, step_s: float, path: Path) -> tuple[Tracks, int]:
    """Returns the tracks, and the time step at which their clock starts."""
    obstacles = [node for node in root if node.tag in _OBSTACLES]
    moving = [node for node in obstacles if not _is_static(node)]
    parked = [n for n in obstacles if _is_static(n) and n.findtext("type") == "parkedVehicle"]
    if not moving:
        raise ValueError("has no dynamic obstacles, so no tracks")
    states = [
        np.array([_state(s) for s in node.iter() if s.tag in ("initialState", "state")])
        for node in moving
    ]
    if any(len(track) == 0 for track in states):
        raise ValueError("has an obstacle without a state")
    steps = np.unique(np.concatenate(states)[:, 0])
    if not (np.abs(steps) < _LAST_STEP).all():
        raise ValueError("has a time step that is not finite, or absurdly large")
    require_at_most(len(steps) * len(parked), MAX_PARKED_STATES, "states of parked vehicles")
    for node in parked:
        (initial,) = node.iter("initialState")
        states.append(np.column_stack([steps, np.tile(_state(initial)[1:], (len(steps), 1))]))

    nodes = moving + parked
    ids = text_array(pa.array([node.attrib["id"] for node in nodes]))
    if len(set(ids)) < len(ids):
        raise ValueError("has two obstacles with one id")
    track = np.repeat(np.arange(len(nodes)), [len(track) for track in states])
    kinds = Labels.from_arrow(pa.chunked_array([[node.findtext("type", "") for node in nodes]]))
    table = np.concatenate(states)
    tracks = Tracks.from_rows(
        ids,
        track,
        table[:, 0] * step_s,
        table[:, 1:3],
        classes=rows.classes_of(kinds, path)[track],
        heading_rad=rows.headings_of(table[:, 3]),
        speed_mps=rows.speeds_of(table[:, 4]),
        size_m=rows.sizes_of(*np.array([_size(node) for node in nodes]).T)[track],
    )
    return tracks, int(table[np.isfinite(table[:, :3]).all(axis=1), 0].min())


def _is_static(obstacle: Node) -> bool:
    return obstacle.tag == "staticObstacle" or obstacle.findtext("role") == "static"


def _state(state: Node) -> tuple[float, ...]:
    """Returns (step, x, y, heading, speed). An uncertain position is the centre of its region."""
    point = state.find("position/point")
    if point is None:
        point = state.find("position/*/center")
    x, y = (math.nan, math.nan) if point is None else (number(point, "x"), number(point, "y"))
    motion = (float(state.findtext(f"{tag}/exact", "nan")) for tag in ("orientation", "velocity"))
    return number(state, "time/exact"), x, y, *motion


def _size(obstacle: Node) -> tuple[float, float]:
    if (box := obstacle.find("shape/rectangle")) is not None:
        return number(box, "length"), number(box, "width")
    diameter = 2 * float(obstacle.findtext("shape/circle/radius", "nan"))
    return diameter, diameter
