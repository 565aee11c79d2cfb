import pytest

from tests.commands.manual import run_examples


def test_the_worlds_manual_drives_and_saves_episodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not run_examples("human_input.md")["episodes"].failed.any()
    assert {path.name for path in tmp_path.iterdir()} == {"episodes.scenes", "episode.gif"}


def test_the_inverse_rl_manual_finds_the_carts_weights():
    distance, effort = run_examples("human_input_irl.md")["reward"].weights
    assert distance / effort == pytest.approx(0.5, rel=0.15)


def test_the_interaction_manual_plans_against_a_readers_predictor():
    costs = run_examples("human_input_interaction.md")["costs"]
    assert costs["learned"] < costs["mine"] < 2 * costs["learned"]
