"""`benchmarks/challenges.py` compares whole runs with the publishers' scorers."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rotr_tf
from drivecore.errors import InputError, UserError
from drivecore.formats.tracks.waymo_schema import Scenario
from drivecore.training.runs import Runs
from rotr_tf.evaluation import waymo
from rotr_tf.evaluation.reports import Report
from rotr_tf.evaluation.waymo import Manoeuvre
from rotr_tf.forecasts import Modes
from tests.commands.manual import run_command
from tests.formats.samples import tfrecord
from tests.made_up import street, tiny


@pytest.fixture
def argoverse2(tmp_path):
    """The focal car brakes at 1 m/s² from the present on. The others keep their speed."""
    rows = [
        {
            **{"track_id": name, "object_type": "vehicle", "object_category": category},
            **{"timestep": step, "heading": 0.0, "scenario_id": "s", "city": "austin"},
            "position_x": step - (category == 3) * max(step - 49, 0) ** 2 / 200,
            "position_y": 4.0 * category,
        }
        for name, category in (("focal", 3), ("scored", 2), ("AV", 1))
        for step in range(110)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "scenario_s.parquet")
    return tmp_path / "scenario_s.parquet"


def test_argoverse_scores_and_forecasts_the_focal_track_alone(argoverse2, tmp_path):
    run_command(
        "rotr", "evaluate", f"--data={argoverse2}", f"--out={tmp_path}", "--benchmark=argoverse2"
    )
    report = Report.read(tmp_path / "metrics.json")
    focal = report.groups["focal"]
    assert (focal.cases, report.official, len(report.t_s), report.t_s[-1]) == (1, True, 60, 6)
    assert focal.scores["constant velocity"]["k1/min_fde"] == pytest.approx(18, abs=1e-3)
    assert "brier-minFDE (K=6)" in (tmp_path / "metrics.md").read_text()

    rows = rotr_tf.predict(argoverse2, benchmark="argoverse2").to_pydict()
    assert (set(rows["track_id"]), rows["now_s"][0]) == ({"focal"}, pytest.approx(4.9))
    errors = np.hypot(np.array(rows["x"])[:, -1] - 91, np.array(rows["y"])[:, -1] - 12)
    assert focal.scores["model"]["k6/min_fde"] == pytest.approx(errors.min(), abs=1e-3)


def test_waymo_counts_frames_and_judges_by_the_recorded_speed(tmp_path):
    drifting_s = np.arange(91) * 0.101
    scenario = Scenario(scenario_id=b"w", timestamps_seconds=drifting_s, current_time_index=10)
    # Each lies 1.5 m further on at 3 s than its past suggests: within 2 m, but not within 1 m.
    for index, (kind, speed_mps, missed) in enumerate([(1, 12, -1), (3, 1, 90), (2, 1, -1)]):
        states = scenario.tracks.add(id=index, object_type=kind).states
        for step in range(91):
            x = step * 0.101 if step <= 10 else 1.01 + (step - 10) * 0.15
            states.add(center_x=x, center_y=9 * index, velocity_x=speed_mps, valid=step != missed)
    for index in (0, 1):
        scenario.tracks_to_predict.add(track_index=index)
    path = tfrecord(tmp_path / "a.tfrecord", scenario.SerializeToString())

    report = rotr_tf.evaluate(path, benchmark="waymo", out=tmp_path / "out")
    assert (list(report.groups), report.official) == (["vehicle", "cyclist", "mean"], True)
    car, rider, mean = (group.scores["constant velocity"] for group in report.groups.values())
    assert (car["min_fde_3s"], car["min_fde_8s"]) == pytest.approx((1.5, 4), abs=1e-4)
    assert (car["miss_rate_3s"], rider["miss_rate_3s"], mean["map_3s"]) == (0, 1, 0.5)
    assert "min_ade_8s" in rider and "min_fde_8s" not in rider
    assert json.loads((tmp_path / "out/metrics.json").read_text())["benchmark"] == "waymo"
    rows = rotr_tf.predict(path, benchmark="waymo").to_pydict()
    assert (set(rows["track_id"]), len(rows["t_s"][0])) == ({"0", "1"}, 16)


def test_waymos_limits_lie_along_the_recorded_heading():
    north = np.full((1, 1), np.pi / 2)
    truth = waymo.Truth(np.zeros((1, 1, 2)), north, np.array([6.2]), np.zeros(1, int))
    xy = np.array([[0, 1.49], [0, 1.51], [0.74, 0], [0.76, 0]])[None, :, None]
    outcomes = waymo.judge(Modes(xy, np.full((1, 4), 0.25)), truth, np.array([3.0]), 3)
    assert outcomes.matches.tolist() == [[True, False, True, False]]


def test_average_precision_counts_one_match_a_case_and_ranks_false_ties_first():
    matches = np.array([[True, True], [False, True], [False, False]])
    probability = np.array([[0.9, 0.1], [0.6, 0.4], [0.6, 0.4]])
    assert waymo.average_precision(matches, probability) == pytest.approx((1 + 2 / 5) / 3)


@pytest.mark.parametrize(
    ("end", "turn_deg", "speed_mps", "expected"),
    [
        ((0, 2.9), 90, 1.9, Manoeuvre.STATIONARY),
        ((0, 2.9), 0, 2.1, Manoeuvre.STRAIGHT),
        ((-2.6, 50), 29, 9, Manoeuvre.STRAIGHT_LEFT),
        ((2.6, 50), -29, 9, Manoeuvre.STRAIGHT_RIGHT),
        ((-9, 9), 31, 9, Manoeuvre.LEFT_TURN),
        ((-9, -1), 180, 9, Manoeuvre.LEFT_U_TURN),
        ((9, -1), -180, 9, Manoeuvre.RIGHT_TURN),
    ],
)
def test_manoeuvres_of_a_car_that_heads_north(end, turn_deg, speed_mps, expected):
    states = np.array([(0, 0), end]), np.radians([90, 90 + turn_deg]), np.array([0, speed_mps])
    assert waymo.manoeuvre_of(*states) == expected


@pytest.mark.parametrize("benchmark", ["argoverse2", "waymo"])
def test_other_data_is_scored_with_a_warning(benchmark):
    report = rotr_tf.evaluate(street(), benchmark=benchmark, now_s=2)
    assert (report.groups["vehicle"].cases, report.official) == (6, False)
    assert "not the challenge's" in report.markdown()


@pytest.mark.parametrize("option", [{"horizon_s": 5}, {"step_s": 1}, {"targets": "cyclist"}])
def test_a_benchmark_refuses_other_times_and_targets(option):
    with pytest.raises(UserError, match=f"leave out {next(iter(option))}"):
        rotr_tf.predict(street(), benchmark="waymo", **option)


def test_a_horizon_that_was_asked_for_is_never_shortened(monkeypatch, tmp_path):
    scene = street(present_s=6.5)
    scene.tracks.marked[0] = True
    assert rotr_tf.evaluate(scene).t_s[-1] == 3
    assert rotr_tf.evaluate(scene, horizon_s=3.5, step_s=0.5).t_s[-2:] == (3, 3.5)
    with pytest.raises(InputError, match="no target is observed 5 s after"):
        rotr_tf.evaluate(scene, horizon_s=5)
    with pytest.raises(UserError, match="beyond this model's"):
        rotr_tf.predict(scene, horizon_s=30)

    monkeypatch.setattr(Runs, "fit", lambda _, workdir, config, *rest: config.model.inputs)
    assert rotr_tf.train(tmp_path, scene, preset=tiny()).horizon_s == 3
    assert rotr_tf.train(tmp_path, scene, preset=tiny(), horizon_s=5).horizon_s == 5
