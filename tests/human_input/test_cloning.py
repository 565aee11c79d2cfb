import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces

from drivecore.errors import InputError, UserError
from human_input.common import fitting
from human_input.common.network import NetworkConfig
from human_input.imitation import holdout, study
from human_input.imitation.cloning import clone, cross_entropy, squared_loss
from human_input.imitation.demonstrations import Demonstrations
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.recordings import read_recording
from tests.commands.manual import run_command

STORED = Path(__file__).parents[1] / "stored/v1/human_input"
SMALL = NetworkConfig(hidden=(16,), steps=800, learning_rate=0.02, weight_penalty=0)
CLEAN = "episode,step,offset,speed,action\nb,0,0.5,20,-0.25\nb,1,-1.5,21,0.75\na,0,0,19,0\n"


def rng():
    return np.random.default_rng(0)


def command(*arguments):
    run_command("human-input", "cloning", *arguments)


def test_the_losses_by_hand():
    assert squared_loss(tf.constant([[1.0, 2.0]]), tf.constant([[4.0, -2.0]])) == [25]
    loss = cross_entropy(tf.constant([[0.0, 1.0]]), tf.math.log([[3.0, 1.0]]))
    np.testing.assert_allclose(loss, [np.log(4)], rtol=1e-6)


def test_a_linear_clone_is_least_squares_whatever_the_units():
    draws = rng().normal(size=(500, 4))
    states = np.c_[draws[:, :2] * [1e3, 1e-3] + [5e4, 0], np.full(500, 0.1)]
    actions = (draws[:, :2] + 0.3 * draws[:, 2:]) * [0.01, 100]
    config = NetworkConfig((), steps=1000, batch_size=512, learning_rate=0.02, weight_penalty=0)
    policy = clone(Demonstrations(states, actions, spaces.Box(-1e4, 1e4, (2,))), rng(), config)
    design = np.c_[draws[:, :2], np.ones(500)]
    expected = design @ np.linalg.lstsq(design, actions)[0]
    assert (np.abs(policy(states) - expected).max(axis=0) < [0.0003, 3]).all()


def test_more_data_does_not_trace_the_training_loop_again():
    for count in (10, 30):
        rows = Demonstrations.from_arrays(np.ones((count, 3)), np.arange(count) % 2)
        clone(rows, rng(), NetworkConfig(hidden=(), steps=count))
    loop = fitting._training_loop(cross_entropy, ((3, 2),), (128, 1, 3), 2)
    assert loop.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("space", "expert"),
    [
        (spaces.Discrete(3, start=-1), lambda x: np.round(x[:, 0]).astype(int)),
        (spaces.Box(-np.inf, 0.5, (2, 1)), lambda x: np.minimum(x, 0.5)[..., None]),
    ],
)
def test_a_policy_learns_stays_in_its_space_and_survives_saving(space, expert, tmp_path):
    states = rng().uniform(-1.4, 1.4, (600, 2))
    policy = clone(Demonstrations(states, expert(states), space), rng(), SMALL)
    assert np.abs(policy(states) - expert(states)).mean() < 0.03
    assert policy(100 * states[0]) in space and policy(-100 * states[0]) in space
    policy.save(tmp_path / "policy.json")
    loaded = NetworkPolicy.load(tmp_path / "policy.json")
    assert loaded.space == space
    np.testing.assert_array_equal(loaded(states), policy(states))
    with pytest.raises(UserError, match=r"takes 2 numbers a state, not shape \(3,\)"):
        loaded([1, 2, 3])


def test_the_stored_policy_of_version_1_opens():
    policy = NetworkPolicy.load(STORED / "policy.json")
    assert (policy.state_names, policy.action_names) == (("offset", "speed"), ("action",))
    np.testing.assert_allclose(policy([[1, 20], [-1, 22]]), [[-0.5], [0.5]], atol=0.03)


def test_the_stored_policy_of_version_2_opens():
    images = np.zeros((2, 20, 20), np.uint8)
    images[1, :10] = 255
    assert NetworkPolicy.load(STORED.parents[1] / "v2/human_input/policy.json")(
        images
    ).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"kind": "scorer"}, "is not a saved policy"),
        ({"network": {"mean": [0], "spread": [1], "layers": []}}, "damaged policy"),
        ({"space": {"low": ["0", "0", "0"], "high": ["1", "1", "1"]}}, "damaged policy"),
    ],
)
def test_a_bad_policy_file_is_named(change, cause, tmp_path):
    path = tmp_path / "policy.json"
    path.write_text(json.dumps(json.loads((STORED / "policy.json").read_text()) | change))
    with pytest.raises(InputError, match=f"policy.json.*{cause}"):
        NetworkPolicy.load(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy drive\r\n\r\n" + CLEAN.upper().replace("\n", "\r\n") + ",,,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path):
    (path := tmp_path / "drive.csv").write_bytes(text.encode())
    recording = read_recording(path)
    assert recording.demonstrations.states.tolist() == [[0.5, 20], [-1.5, 21], [0, 19]]
    assert recording.demonstrations.actions.tolist() == [[-0.25], [0.75], [0]]
    assert (recording.state_names, recording.episode.tolist()) == (("offset", "speed"), [0, 0, 1])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("x,steer\n1,2\n", {}, "no column action.*--actions"),
        ("x,action\n", {}, "no rows"),
        ("action\n1\n", {}, "no column that describes the state"),
        ("x,action\n1,2\n,3\n", {}, "x is blank or not finite in data row 2"),
        ("x,action\n1e300,2\n", {}, "x is blank or not finite in data row 1"),
        (CLEAN + "Total,1,-1,60,0.5\n", {}, "last row is the total"),
        ("x,action\n1,left\n", {}, "left.*--discrete"),
        ("x,action\n1,\n", {"discrete": True}, "action is blank"),
        ("x,action\n1,2\n", {"states": ["action"]}, "both a state and an action"),
        ("x,action,format_version\n1,2,2\n", {}, "format version 2"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(text, options, cause, tmp_path):
    (path := tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=f"bad.csv: .*{cause}"):
        read_recording(path, **options)


def test_arrays_are_read_but_never_unpickled(tmp_path):
    np.savez(path := tmp_path / "a.npz", obs=np.ones((3, 2, 2)), acts=[4, 2, 4])
    rows = read_recording(path, discrete=True).demonstrations
    assert (rows.states.shape, rows.actions.tolist()) == ((3, 4), [4, 2, 4])
    for arrays, cause in [
        ({"states": np.array([{}, {}]), "actions": [1, 2]}, "Object arrays"),
        ({"states": np.ones((4, 2)), "actions": [1, 2]}, "4 states but 2 actions"),
        ({"x": [1]}, r"no array states.*found: x"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=cause):
            read_recording(path)


def test_five_seeds_test_each_row_once_and_keep_episodes_whole():
    episode = np.repeat(np.arange(7), 3)
    folds = np.array([holdout.held_out(episode, seed) for seed in range(5)])
    assert (folds.sum(axis=0) == 1).all() and folds.any(axis=1).all()
    assert (folds[:, ::3].repeat(3, axis=1) == folds).all()


def test_the_command_clones_a_file_and_explains_why_dagger_cannot_run(tmp_path, capsys):
    """Guards against DAgger without a usable expert."""
    x = rng().uniform(-1, 1, 300)
    np.savetxt(data := tmp_path / "d.csv", np.c_[x, abs(x)], "%f", ",", header="x,a", comments="")
    small = ["--set=hidden=16", "--set=steps=800", "--set=weight_penalty=0", "--seeds=2"]
    command(f"--data={data}", "--actions=a", f"--out={tmp_path}", *small)
    assert "DAgger needs an expert that it can ask" in capsys.readouterr().out
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["cloning"]["rmse_a"]["mean"] < 0.2 * results["linear"]["rmse_a"]["mean"]
    policy = NetworkPolicy.load(tmp_path / "policy.json")
    np.testing.assert_allclose(policy([[-0.5], [0.8]]), [[0.5], [0.8]], atol=0.05)
    data.write_text(CLEAN)
    with pytest.raises(SystemExit, match=r"d\.csv: has 3 rows"):
        command(f"--data={data}", f"--out={tmp_path}")


def test_the_command_compares_the_methods_at_equal_labels(tmp_path):
    sizes = "rounds=2 labels_per_round=60 episode_steps=20 longest_steps=32 test_episodes=32"
    changes = [f"--set={change}" for change in [*sizes.split(), "network.steps=200", "updates=2"]]
    changes += ["--set=exploring_cars=32", "--set=experience_per_update=320"]
    command(f"--out={tmp_path}", "--seeds=1", *changes)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["cloning"]["labels"]["seeds"] == results["dagger"]["labels"]["seeds"] == [120]
    rewards = {method: metrics["episode_reward"]["mean"] for method, metrics in results.items()}
    lost = rewards["expert"] - rewards["cloning"]
    assert results["cloning"]["cost_at_20"]["mean"] == pytest.approx(lost) and lost > 0
    pictures = {path.stem for path in tmp_path.glob("*.png")}
    assert pictures >= {"failures_by_labels", "cost_by_horizon", "paths", "exploration"}
    assert results["reinforcement"]["experience"]["seeds"] == [640]


DEPENDS_ON_ROUNDING = pytest.mark.xfail(reason="on some processors one seed fails often")


@pytest.mark.long
@pytest.mark.parametrize("preset", [pytest.param("quick", marks=DEPENDS_ON_ROUNDING), "full"])
def test_dagger_fails_a_fifth_as_often_and_its_cost_grows_more_slowly(preset):
    results = study.run(study.PRESETS[preset])
    failures = {name: values["failure_rate"]["mean"] for name, values in results.summary().items()}
    assert failures["dagger"] <= failures["cloning"] / 5 > 0
    crashes = {
        m: results.summary()[m]["crashes_while_learning"] for m in ("dagger", "reinforcement")
    }
    assert crashes["reinforcement"]["mean"] > 5 * crashes["dagger"]["mean"]
    curves = results.charts["cost_by_horizon"].curves
    cost = {name: np.mean(curve.seeds, axis=0) for name, curve in curves.items()}
    assert (np.diff(cost["cloning"][::4]) > np.diff(cost["dagger"][::4])).all()
