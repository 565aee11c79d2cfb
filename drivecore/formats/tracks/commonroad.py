"""CommonRoad scenarios, versions 2018b and 2020a: tracks, lanelets and lights in one XML file."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecore import accounts
from drivecore.arrays import FloatArray
from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node, number
from drivecore.formats.maps import commonroad_map
from drivecore.formats.tracks import rows
from drivecore.formats.tracks.plausibility import LONGEST_SCENE_S
from drivecore.formats.tracks.table import Labels, text_array
from drivecore.geometry import rotation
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
    tracks, first_step = _tracks(root, step_s)
    steps = range(first_step, first_step + round(tracks.end_s.max() / step_s) + 1)
    map_file, signals = commonroad_map.read(root, steps, step_s)
    for line in map_file.notes:
        accounts.note(f"{path}: {line}")
    # A benchmark id reads [C-]COUNTRY_Location-map_configuration_prediction.
    place = root.get("benchmarkID", "").removeprefix("C-").partition("-")[0]
    return Scene(scene_id, tracks, map_file.road_map, signals, place=place)


def _tracks(root: Node, step_s: float) -> tuple[Tracks, int]:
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
    table, boxes = np.concatenate(states), np.array([_box(node) for node in nodes])
    tracks = Tracks.from_rows(
        ids,
        track,
        table[:, 0] * step_s,
        _centres(table[:, 1:3], table[:, 3], boxes[track, 2:]),
        classes=rows.classes_of(kinds)[track],
        heading_rad=rows.headings_of(table[:, 3]),
        speed_mps=rows.speeds_of(table[:, 4]),
        size_m=rows.sizes_of(*boxes[:, :2].T)[track],
    )
    return rows.from_zero(tracks), int(table[np.isfinite(table[:, :3]).all(axis=1), 0].min())


def _is_static(obstacle: Node) -> bool:
    return obstacle.tag == "staticObstacle" or obstacle.findtext("role") == "static"


def _state(state: Node) -> tuple[float, ...]:
    """Returns (step, x, y, heading, speed). What is uncertain is the middle of its range."""
    if state.find("time") is None:
        raise ValueError(f"a <{state.tag}> has no time")
    places = ("position/point", "position/*/center", "position/polygon/point")
    points = [xy for path in places for xy in commonroad_map.points_at(state, path)]
    x, y = np.mean(points, axis=0) if points else (math.nan, math.nan)
    step, heading, speed = (_value(state.find(tag)) for tag in ("time", "orientation", "velocity"))
    return step, x, y, heading, speed


def _value(node: Node | None) -> float:
    if node is None:
        return math.nan
    if node.find("intervalStart") is None:
        return number(node, "exact")
    return (number(node, "intervalStart") + number(node, "intervalEnd")) / 2


def _box(obstacle: Node) -> tuple[float, ...]:
    """Returns (length, width, x, y): the size, and the centre in the obstacle's own frame.

    A semi-trailer truck is its tractor.
    """
    for path, size in (("shape//rectangle", "."), ("shape//truckShape", "truckDims")):
        if (box := obstacle.find(path)) is not None:
            x, y = (float(box.findtext(f"center/{axis}", "0")) for axis in "xy")
            x -= float(box.findtext("originXShift", "0"))
            return number(box, f"{size}/length"), number(box, f"{size}/width"), x, y
    diameter = 2 * float(obstacle.findtext("shape//circle/radius", "nan"))
    return diameter, diameter, 0.0, 0.0


def _centres(xy: FloatArray, heading_rad: FloatArray, centre_m: FloatArray) -> FloatArray:
    """Returns [row, xy] the boxes' centres. A state may give another point, such as an axle."""
    shift_m = np.einsum("rij,rj->ri", rotation(rows.headings_of(heading_rad)), centre_m)
    return xy + np.nan_to_num(shift_m)
