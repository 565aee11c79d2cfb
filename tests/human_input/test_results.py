import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from upath import UPath

from drivecore.errors import InputError
from human_input.common.results import Results, check_folder
from human_input.irl.reward_file import load_reward
from human_input.world.config import PlannerConfig


@pytest.fixture
def results():
    found = Results()
    for seed in range(3):
        found.add("ours", error=seed)
        found.chart("curve", "labels", "error").add("ours", [10, 20], [seed, seed / 2])
    found.add("theirs", error=[4.0])
    return found


def test_results_hold_each_seed_and_a_rerun_replaces_them(results, tmp_path):
    for _ in range(2):
        results.write(tmp_path, "irl", PlannerConfig())
    assert json.loads((tmp_path / "results.json").read_text()) == {
        "ours": {"error": {"mean": 1.0, "std": 1.0, "seeds": [0.0, 1.0, 2.0]}},
        "theirs": {"error": {"mean": 4.0, "std": 0.0, "seeds": [4.0]}},
    }
    assert json.loads((tmp_path / "config.json").read_text())["config"]["starts"] == 3
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    events = EventAccumulator(str(tmp_path / "tensorboard" / "ours")).Reload()
    assert [event.step for event in events.Tensors("curves/curve")] == [10, 20]
    assert "1 ± 1" in results.table()


def test_another_experiments_or_a_persons_files_are_not_replaced(results, tmp_path):
    results.write(tmp_path / "taken", "irl", PlannerConfig())
    (tmp_path / "results.json").write_text("mine")
    (tmp_path / "logs/tensorboard").mkdir(parents=True)
    for out in (tmp_path, tmp_path / "logs", tmp_path / "taken", tmp_path / "results.json"):
        with pytest.raises(InputError, match="folder"):
            check_folder(out, "fleet")
    assert (tmp_path / "results.json").read_text() == "mine"


def test_broken_measurements_are_refused_where_they_arise(results):
    with pytest.raises(ValueError, match="error of ours is not finite"):
        results.add("ours", error=np.nan)
    with pytest.raises(ValueError, match="every seed of ours"):
        results.charts["curve"].add("ours", [10, 30], [1, 2])


def test_results_reach_a_bucket(results):
    results.write("memory://studies/a", "irl", PlannerConfig())
    assert "ours" in json.loads(UPath("memory://studies/a/results.json").read_text())
    assert list(UPath("memory://studies/a/tensorboard/ours").iterdir())


def test_results_and_a_reward_of_version_1_still_open(results, tmp_path):
    stored = shutil.copytree(
        Path(__file__).parents[1] / "stored/v1/human_input/irl", tmp_path / "a"
    )
    assert load_reward(stored / "reward.json", ["effort", "speed"]).weights.tolist() == [2, 1]
    results.write(stored, "irl", PlannerConfig())
    assert json.loads((stored / "results.json").read_text()) == results.summary()
