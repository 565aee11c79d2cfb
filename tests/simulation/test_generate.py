import dataclasses
import functools

import numpy as np
import pytest
from drive_commands import rotr_simulate
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecore.errors import InputError, UserError
from drivecore.formats.tracks.native import read_scenes
from drivecore.roadmap import Element, Light
from drivecore.scene import AgentClass
from rotr_tf.simulation.config import KINDS, SimulationConfig
from rotr_tf.simulation.generate import simulate
from rotr_tf.simulation.layouts import ROADS
from rotr_tf.simulation.open_ground import GROUNDS
from rotr_tf.simulation.scenes import simulate_scene

SMALL = SimulationConfig(scenes=3, duration_s=5, kinds=("priority",), scenes_per_file=2)


@functools.cache
def clean_scene(kind):
    return simulate_scene(SimulationConfig(kinds=(kind,), clean=True, duration_s=30), 0)


def lines(scene, kind):
    return [scene.road_map.points(i) for i in np.flatnonzero(scene.road_map.kinds == kind)]


@pytest.mark.parametrize("kind", [kind for kind in ROADS if kind != "corners"])  # One street.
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


@pytest.mark.parametrize("kind", KINDS)
def test_nobody_passes_the_grip_of_a_tyre_and_few_vehicles_touch(kind):
    tracks = clean_scene(kind).tracks
    track = np.repeat(np.arange(len(tracks)), np.diff(tracks.offsets))
    xy = tracks.xy @ [1, 1j]
    accel_mps2 = np.abs(xy[6:] - 2 * xy[3:-3] + xy[:-6])[track[6:] == track[:-6]] / 0.3**2
    assert accel_mps2.max() < 8.5

    touching = set()
    for second in range(30):
        rows = np.flatnonzero((tracks.time_s == second) & (tracks.classes[track] == 0))
        local = (xy[rows] - xy[rows, None]) * np.exp(-1j * tracks.heading_rad[rows, None])
        near = (np.abs(local.real) < 3.5) & (np.abs(local.imag) < 1.4) & (local != 0)
        touching |= set(track[rows[near.any(axis=1)]])
    assert len(touching) <= 2 + 0.02 * len(tracks)


def test_drivers_all_but_stop_at_an_all_way_stop():
    scene = clean_scene("all_way_stop")
    tracks, slowest_mps = scene.tracks, []
    for track in np.flatnonzero(tracks.classes == AgentClass.VEHICLE):
        xy = tracks.xy[tracks.rows(track)] @ [1, 1j]
        if abs(xy[0]) > 25 and np.abs(xy).min() < 6:
            slowest_mps.append(10 * np.abs(np.diff(xy)).min())
    assert len(slowest_mps) >= 3
    assert np.median(slowest_mps) < 2


@pytest.mark.parametrize("kind", GROUNDS)
def test_open_ground_has_people_and_no_map(kind):
    scene = clean_scene(kind)
    assert not len(scene.road_map)
    assert AgentClass.PEDESTRIAN in scene.tracks.classes
    assert AgentClass.VEHICLE not in scene.tracks.classes


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), duration_s=st.floats(5, 8), max_rate_hz=st.floats(2, 25))
def test_any_scene_starts_at_zero_and_keeps_to_its_length_and_rate(seed, duration_s, max_rate_hz):
    config = SimulationConfig(seed=seed, duration_s=duration_s, max_rate_hz=max_rate_hz)
    scene = simulate_scene(config, 0)
    assert scene.origin_s == 0
    assert scene.duration_s < duration_s + 0.1
    assert len(np.unique(scene.tracks.time_s)) <= duration_s * max_rate_hz + 1
    assert np.abs(scene.tracks.xy).max() < 1000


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
    assert list(KINDS) == [*ROADS, *GROUNDS]
    assert ", ".join(KINDS) in flags["kinds"].help
