import json
import sys
import warnings

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from minari.data_collector import EpisodeBuffer

from drivecore.errors import InputError, UserError
from human_input.common.network import NetworkConfig
from human_input.imitation import environments
from human_input.imitation.cloning import clone
from human_input.imitation.dagger import DaggerConfig, dagger
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.recordings import read_recording
from human_input.imitation.recordings.recording import assemble
from human_input.imitation.rollouts import evaluate
from tests.commands.manual import run_command

SMALL = NetworkConfig(hidden=(8,), steps=200, learning_rate=0.05, weight_penalty=0)


class Echo(gymnasium.Env):
    """Shows 0 and then 1, and pays what it is sent."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.ones(1, np.float32), float(action), False, self.steps == 2, {}


def rng():
    return np.random.default_rng(0)


def recorded(folder, first, second):
    (path := folder / "a.csv").write_text("x,action\n" + f"0,{first}\n1,{second}\n" * 2)
    return read_recording(path, discrete=True)


def write_minari(env, expert, episodes, **options):
    buffers = []
    for seed in range(episodes):
        seen, steps, over = [env.reset(seed=seed)[0]], [], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(action := expert(seen[-1]))
            seen.append(observation)
            steps.append((action, reward, terminated, truncated))
            over = terminated or truncated
        if isinstance(seen[0], dict):
            seen = {name: [each[name] for each in seen] for name in seen[0]}
        buffers.append(EpisodeBuffer(None, seed, None, seen, *map(list, zip(*steps, strict=True))))
    with warnings.catch_warnings(action="ignore"):  # It asks for an author and a description.
        return minari.create_dataset_from_buffers("mine/test-v0", buffers, env, **options)


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


@pytest.mark.parametrize("pair", [(0, 2), (5, -3), ("1.0", "7.0"), (-0.5, 0.25), (65361, 32)])
def test_a_policy_returns_the_numbers_that_were_recorded_and_no_others(pair, tmp_path):
    rows, expected = recorded(tmp_path, *pair).demonstrations, [*map(float, pair)]
    assert rows.actions.tolist() == expected * 2
    clone(rows, rng(), SMALL).save(tmp_path / "policy.json")
    policy = NetworkPolicy.load(tmp_path / "policy.json")
    assert policy([[0], [1]]).tolist() == expected
    assert set(policy(np.linspace(-99, 99, 50)[:, None])) <= set(expected)


@given(st.lists(st.integers(-256, 256), min_size=1, max_size=9))
def test_a_whole_action_indexes_its_own_name(actions):
    recording = assemble(np.zeros((len(actions), 1)), np.array(actions), None, discrete=True)
    names = [recording.action_names[action] for action in recording.demonstrations.actions]
    assert names == [*map(str, actions)]


def test_dagger_and_evaluate_send_the_recorded_actions(tmp_path):
    result = dagger(
        Echo(),
        lambda seen: 2 * int(seen[0]),
        rng(),
        DaggerConfig(rounds=2, labels_per_round=2),
        learner=lambda rows, rng: clone(rows, rng, SMALL),
        recordings=recorded(tmp_path, 0, 2).demonstrations,
    )
    assert result.demonstrations.actions.tolist() == [0, 2] * 3
    assert [each.validation_return for each in result.rounds] == [2, 2]


def test_words_are_never_taken_for_an_environments_numbers(tmp_path):
    recording = recorded(tmp_path, "up", "down")
    clone(recording.demonstrations, rng(), SMALL).save(tmp_path / "policy.json")
    policy = NetworkPolicy.load(tmp_path / "policy.json")
    assert [recording.action_names[index] for index in policy([[0], [1]])] == ["up", "down"]
    with pytest.raises(UserError, match=r"words \(down, up\)"):
        evaluate(Echo(), policy, 1, rng())
    with pytest.raises(UserError, match=r"words \(down, up\)"):
        dagger(Echo(), lambda _: 0, rng(), recordings=recording.demonstrations)


def test_a_discrete_policy_of_version_1_gives_indices_and_drives_by_their_numbers(tmp_path):
    network = {"mean": [0.5], "spread": [1], "layers": [{"kernel": [[-1, 1]], "bias": [0, 0]}]}
    fields = {"state_names": ["x"], "action_names": ["0", "2"], "space": {"n": 2, "start": 0}}
    content = {"format_version": 1, "kind": "policy", "network": network} | fields
    (path := tmp_path / "policy.json").write_text(json.dumps(content))
    for _ in ("as stored", "saved again"):
        policy = NetworkPolicy.load(path)
        assert policy([[0], [1]]).tolist() == [0, 1]
        assert evaluate(Echo(), policy, 1, rng()).mean_return == 2
        policy.save(path)


@given(
    lengths=st.lists(st.integers(1, 4), min_size=1, max_size=4),
    convention=st.sampled_from(["episode", "long episode", "dones", "starts", "indices", "files"]),
)
def test_each_episodes_final_observation_is_dropped(tmp_path_factory, lengths, convention):
    folder = tmp_path_factory.mktemp("episodes")
    seen = [10 * index + np.arange(length + 1.0) for index, length in enumerate(lengths)]
    actions = np.concatenate([each[:-1] for each in seen])
    episode = np.arange(len(lengths)).repeat(lengths)
    marks = {
        "episode": {"episode": -episode},
        "long episode": {"episode": np.concatenate(seen) // 10},
        "dones": {"terminations": np.diff(episode, append=-1) != 0, "truncations": 0 * episode},
        "starts": {"episode_starts": actions % 10 == 0},
        "indices": {"indices": np.cumsum(lengths[:-1]), "terminal": np.ones(len(lengths), bool)},
    }
    if convention == "files":
        for index, each in enumerate(seen):
            np.savez(folder / f"{index}.npz", observations=each, actions=each[:-1])
    else:
        np.savez(folder / "all.npz", obs=np.concatenate(seen), acts=actions, **marks[convention])
    recording = read_recording(folder)
    rows = recording.demonstrations
    assert rows.states.ravel().tolist() == rows.actions.ravel().tolist() == actions.tolist()
    assert recording.episode.tolist() == episode.tolist()


def test_episodes_may_be_stacked(tmp_path):
    seen = rng().normal(size=(3, 11, 2)).astype(np.float32)
    np.savez(path := tmp_path / "a.npz", observations=seen, actions=seen[:, :-1])
    recording = read_recording(path)
    np.testing.assert_array_equal(recording.demonstrations.states, recording.demonstrations.actions)
    assert np.bincount(recording.episode).tolist() == [10, 10, 10]


@pytest.mark.parametrize("name", ["a.pkl", "a.hdf5", "a.parquet", "a.npy", "a", "absent-v0", "."])
def test_any_other_file_is_told_which_forms_are_read(name, tmp_path):
    if name.startswith("a") and name != "absent-v0":
        (tmp_path / name).write_bytes(b"\x80\x04\x95\x00\x01")
    with pytest.raises(InputError, match=r"forms that are read.*CSV.*npz.*Minari"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_minari_observations_are_flattened_as_the_environments_are(data_format, datasets):
    space = spaces.Dict(x=Echo.observation_space, side=spaces.Discrete(2))
    env = gymnasium.wrappers.TransformObservation(Echo(), lambda x: {"x": x, "side": 1}, space)
    write_minari(env, lambda seen: 2 * int(seen["x"][0]), 2, data_format=data_format)
    for name in ("mine/test-v0", datasets / "mine/test-v0", datasets / "mine/test-v0/data"):
        recording = read_recording(name)
        rows = recording.demonstrations
        flat = [spaces.flatten(space, {"x": [x], "side": 1}).tolist() for x in (0, 1, 0, 1)]
        assert (rows.states.tolist(), rows.actions.tolist()) == (flat, [0, 2, 0, 2])
        assert (rows.space, recording.mean_return) == (spaces.Discrete(3), 2)


def test_one_command_clones_a_minari_dataset_and_drives_its_environment(datasets, tmp_path):
    env = gymnasium.make("CartPole-v1", max_episode_steps=100)
    write_minari(env, lambda seen: int(seen @ [0.1, 0.3, 3.0, 1.0] > 0), 6)
    run_command("human-input", "cloning", "--data=mine/test-v0", f"--out={tmp_path}/o", "--seeds=1")
    results = json.loads((tmp_path / "o/results.json").read_text())
    returns = [results[name]["episode_return"]["mean"] for name in ("recorded", "cloning_driven")]
    assert returns == [100, 100] and results["constant_driven"]["episode_return"]["mean"] < 15


def test_a_minari_dataset_cannot_make_us_import_its_code(datasets, monkeypatch):
    write_minari(gymnasium.make("CartPole-v1"), lambda _: 0, 1)
    file = datasets / "mine/test-v0/data/metadata.json"
    stated = json.loads(file.read_text())
    spec = json.loads(stated["env_spec"]) | {"entry_point": "a_module_of_theirs:Env"}
    file.write_text(json.dumps(stated := stated | {"env_spec": json.dumps(spec)}))
    assert environments.of_dataset(read_recording(file).env_spec) is None
    del stated["action_space"]
    file.write_text(json.dumps(stated))
    with pytest.raises(InputError, match=r"metadata\.json: does not state"):
        read_recording(file)
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(InputError, match="needs the extra `minari`"):
        read_recording(file)
