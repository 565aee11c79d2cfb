import json
from pathlib import Path

import numpy as np
import pytest

from drivecore.errors import InputError
from drivecore.formats.lidar.poses import read_poses
from hrnet_maps.recordings import find_recordings
from hrnet_maps.simulation import SimulationConfig
from hrnet_maps.simulation.files import SweepSet, setting_of, write_sweeps
from hrnet_maps.simulation.layouts import generate_road
from hrnet_maps.simulation.road import Road
from hrnet_maps.simulation.traffic import simulate_tracks
from hrnet_maps.simulation.world import draw_world


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")


def test_training_reads_back_a_written_drive(tmp_path):
    drive = SweepSet(sweeps=3, seed=1, drive=True)
    poses = read_poses(write_sweeps(drive, tmp_path))
    for recording, pose, made in zip(find_recordings(tmp_path), poses, drive, strict=True):
        sweep, boundaries = recording.read()
        np.testing.assert_array_equal(sweep.xyz, made[0].xyz)
        np.testing.assert_allclose(pose, made[0].world_from_sensor, atol=1e-6)
        assert sorted(boundaries.types) == sorted(made[1].types)
        assert len(boundaries.edges) == len(made[1].edges) > 0


def test_a_set_grows_but_replaces_nothing(tmp_path):
    write_sweeps(SweepSet(sweeps=1), tmp_path)
    (label := tmp_path / "000000.geojson").write_text("edited")
    assert len(write_sweeps(SweepSet(sweeps=2), tmp_path)) == 2 and label.read_text() == "edited"
    with pytest.raises(InputError, match="seed=0, not 1"):
        write_sweeps(SweepSet(seed=1), tmp_path)
    (tmp_path / ".simulation.json").unlink()
    with pytest.raises(InputError, match="not empty"):
        write_sweeps(SweepSet(), tmp_path)


def test_a_set_from_before_there_were_settings_counts_as_anywhere(tmp_path):
    anywhere = SimulationConfig(setting="anywhere")
    assert setting_of(tmp_path) == "streets"
    write_sweeps(SweepSet(sweeps=1, simulation=anywhere), tmp_path)
    record = json.loads((path := tmp_path / ".simulation.json").read_text())
    del record["simulation.setting"]
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="setting=anywhere, not motorway"):
        write_sweeps(SweepSet(simulation=SimulationConfig(setting="motorway")), tmp_path)
    assert setting_of(tmp_path) == "anywhere"
    assert len(write_sweeps(SweepSet(sweeps=2, simulation=anywhere), tmp_path)) == 2


def test_motorways_have_retroreflective_paint_and_no_junctions():
    config = SimulationConfig(setting="motorway")
    for seed in range(30):
        random = np.random.default_rng(seed)
        road = generate_road(random, config)
        assert not (road.stop_lines or road.crossings)
        assert draw_world(random, road, config).response.contrast >= 4


def test_opendrive_pieces_become_whole_boundaries(benchmarks, tmp_path):
    from hrnet_roads_opendrive import read_opendrive
    from hrnet_roads_pieces import Map

    lanes = """<center><lane id="0" type="none"><roadMark sOffset="0" type="broken"/></lane>
        </center><right><lane id="-1" type="driving"><width sOffset="0" a="4" b="0" c="0" d="0"/>
        <roadMark sOffset="0" type="solid"/></lane></right>"""
    (path := tmp_path / "bend.xodr").write_text(
        f"""<OpenDRIVE><road id="1" length="60" junction="-1"><planView>
        <geometry s="0" x="5" y="7" hdg="1"><arc curvature="0.01"/></geometry></planView><lanes>
        <laneSection s="0">{lanes}</laneSection><laneSection s="30">{lanes}</laneSection>
        </lanes></road></OpenDRIVE>"""
    )
    lines = Map(read_opendrive(path)).road(3).lines
    radii_m = sorted(np.hypot(*(line.xy - (0, 102)).T).mean() for line in lines)
    np.testing.assert_allclose(radii_m, [100, 104], atol=0.03)


def test_the_test_set_is_the_same_each_time(benchmarks, drive_data):
    import hrnet_roads

    sweeps = hrnet_roads.real_roads(drive_data, 8)
    assert sum(len(boundaries) for _, boundaries in sweeps) > 8
    np.testing.assert_array_equal(sweeps[5][0].xyz, sweeps[5][0].xyz)


def test_a_drives_traffic_keeps_to_its_lanes_and_slows_for_a_bend():
    angle = np.linspace(0, np.pi, 100)
    bend = np.stack([200 + 20 * np.sin(angle), 20 - 20 * np.cos(angle)], axis=-1)
    path = np.concatenate([np.linspace((0, 0), (199, 0), 200), bend])
    lane, too_narrow = (np.pad(path, ((0, 0), (0, 1)), constant_values=half) for half in (1.7, 1))
    road = Road([], [lane, too_narrow + np.array([0, -3, 0])], path)
    rows = np.concatenate(
        [
            np.hstack([car[5:], car[:-5]])
            for car in simulate_tracks(np.random.default_rng(0), road, path)
        ]
    )
    speed_mps = 2 * np.hypot(*(rows[:, 1:3] - rows[:, 4:]).T)
    assert np.abs(rows[rows[:, 1] < 195, 2]).max() < 1
    assert speed_mps[rows[:, 1] > 210].max() < 7 < speed_mps[rows[:, 1] < 100].min()
