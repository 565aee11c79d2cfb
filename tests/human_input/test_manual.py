import numpy as np

from tests.commands.manual import run_examples


def test_the_cloning_manual_balances_its_pole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("human_input_cloning.md")
    assert names["episodes"].mean_return > 150
    assert np.mean(names["policy"](names["observations"]) == names["actions"]) > 0.95


def test_a_students_own_policy_expert_and_scorer_work_together():
    names = run_examples("human_input_fleet.md")
    assert names["helped"].failures.sum() < 0.5 * names["by_chance"].failures.sum()
    choices = names["helped"].choices
    assert np.mean(names["choose"](names["learned"], choices.states) == choices.chosen) > 0.6
