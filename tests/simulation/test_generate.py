import dataclasses
import functools

import numpy as np
import pytest
from drive_commands import rotr_simulate

from drivecore.errors import InputError, UserError
from drivecore.formats.tracks.native import read_scenes
from drivecore.roadmap import Element, Light
from drivecore.scene import AgentClass
from rotr_tf.simulation.config import KINDS, SimulationConfig
from rotr_tf.simulation.generate import simulate
from rotr_tf.simulation.layouts import ROADS
from rotr_tf.simulation.scenes import simulate_scene

SMALL = SimulationConfig(scenes=3, duration_s=5, kinds=("priority",), scenes_per_file=2)


@functools.cache
def clean_scene(kind):
    return simulate_scene(SimulationConfig(kinds=(kind,), clean=True, duration_s=30), 0)


def lines(scene, kind):
    return [scene.road_map.points(i) for i in np.flatnonzero(scene.road_map.kinds == kind)]


@pytest.mark.parametrize("kind", ROADS)
def test_connections_join_lanes_end_to_start(kind):
    scene = clean_scene(kind)
    lanes, connections = lines(scene, Element.LANE), lines(scene, Element.CONNECTION)
    starts, ends = ({tuple(xy[end]) for xy in lanes} for end in (0, -1))
    assert connections or starts & ends  # a plain motorway's lanes meet directly
    assert {tuple(xy[0]) for xy in connections} <= ends
    assert {tuple(xy[-1]) for xy in connections} <= starts


@pytest.mark.parametrize("kind", ROADS)
def test_vehicles_drive_along_the_lanes_in_their_direction(kind):
    scene = clean_scene(kind)
    centre_lines = lines(scene, Element.LANE) + lines(scene, Element.CONNECTION)
    starts = np.concatenate([xy[:-1] for xy in centre_lines])
    pieces = np.concatenate([np.diff(xy, axis=0) for xy in centre_lines])
    tracks = scene.tracks
    drives = np.repeat(tracks.classes == AgentClass.VEHICLE, np.diff(tracks.offsets))[:-1]
    steps = np.diff(tracks.xy, axis=0)
    moving = drives & (np.diff(tracks.time_s).round(3) == 0.1) & (np.hypot(*steps.T) > 0.3)
    rows = np.flatnonzero(moving)[::10]
    offsets = tracks.xy[rows, None] - starts
    share = ((offsets * pieces).sum(-1) / ((pieces**2).sum(-1) + 1e-9)).clip(0, 1)
    near = np.linalg.norm(offsets - share[..., None] * pieces, axis=-1) < 1.8
    assert len(rows) > 20
    assert (near & (steps[rows] @ pieces.T > 0)).any(axis=1).mean() > 0.85


def test_vehicles_enter_a_junction_when_its_recorded_lights_allow():
    scene = clean_scene("arterial")
    tracks, states = scene.tracks, []
    entries = np.array([scene.road_map.points(shape)[0] for shape in range(len(scene.road_map))])
    for track in np.flatnonzero(tracks.classes == AgentClass.VEHICLE):
        rows = tracks.rows(track)
        near = np.linalg.norm(tracks.xy[rows, None] - entries[scene.signals.shapes], axis=-1) < 1
        if near.any():
            row = near.any(axis=1).argmax()
            lights = scene.signals.at(tracks.time_s[rows][row])
            states.append(min(lights[shape] for shape in scene.signals.shapes[near[row]]))
    assert len(states) > 10
    assert np.mean(np.array(states) == Light.PROHIBITED) < 0.1


def test_a_grown_set_equals_one_made_at_once_by_two_workers(tmp_path):
    first, _ = simulate(SMALL, tmp_path / "grown")
    written = first.stat().st_mtime_ns
    larger = dataclasses.replace(SMALL, scenes=4)
    grown = simulate(larger, tmp_path / "grown")
    at_once = simulate(larger, tmp_path / "at_once", workers=2)
    assert first.stat().st_mtime_ns == written
    assert [path.read_bytes() for path in grown] == [path.read_bytes() for path in at_once]
    scenes = [scene for path in grown for scene in read_scenes(path)]
    assert [scene.scene_id for scene in scenes] == [f"priority-0-00000{i}" for i in range(4)]
    assert len({scene.tracks.xy.tobytes() for scene in scenes}) == 4


def test_other_scenes_are_never_replaced(tmp_path):
    simulate(dataclasses.replace(SMALL, scenes=1), tmp_path)
    with pytest.raises(InputError, match="seed=0, not 1"):
        simulate(dataclasses.replace(SMALL, seed=1), tmp_path)
    (tmp_path / ".simulation.json").unlink()
    with pytest.raises(InputError, match="already holds other scenes"):
        simulate(SMALL, tmp_path)


def test_a_set_from_before_open_ground_carries_on_with_its_own_kinds(tmp_path):
    roads = SimulationConfig(scenes=1, duration_s=5, kinds=tuple(ROADS), scenes_per_file=1)
    simulate(roads, tmp_path)
    files = simulate(dataclasses.replace(roads, scenes=2, kinds=tuple(KINDS)), tmp_path)
    assert read_scenes(files[1])[0].scene_id == simulate_scene(roads, 1).scene_id


@pytest.mark.parametrize(
    "setting", [{"scenes": 0}, {"seed": -1}, {"duration_s": np.nan}, {"kinds": ("canal",)}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        SimulationConfig(**setting)


def test_the_command_has_the_defaults_and_kinds_of_the_library():
    flags = rotr_simulate.COMMAND.flags
    for name, default in dataclasses.asdict(SimulationConfig()).items():
        assert name == "kinds" or flags[name].default == default
    assert ", ".join(KINDS) in flags["kinds"].help
