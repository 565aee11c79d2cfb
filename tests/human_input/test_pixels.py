import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import UserError
from human_input.common import fitting, pixels
from human_input.common.network import NetworkConfig
from human_input.imitation.cloning import clone
from human_input.imitation.demonstrations import Demonstrations
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.rollouts import collect
from tests.commands.manual import run_command


def rng():
    return np.random.default_rng(0)


def spots(count, seed):
    """Returns noisy images with a bright spot, and the spot's column from -1 to 1."""
    draws = np.random.default_rng(seed)
    images = draws.integers(0, 60, (count, 24, 32, 3), np.uint8)
    rows, columns = draws.integers(0, (21, 29), (count, 2)).T
    for image, row, column in zip(images, rows, columns, strict=True):
        image[row : row + 4, column : column + 4] = 255
    return images, columns / 14 - 1


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((96, 64, 3), (96, 64, 3)),
        ((4, 84, 84), (84, 84, 4)),
        ((4, 48, 64, 3), (48, 64, 12)),
        ((28, 28), (28, 28, 1)),
        ((15, 7), None),
        ((4096,), None),
    ],
)
def test_images_are_told_by_their_shape(shape, size):
    assert (pixels.rows_columns_channels(shape) if pixels.is_image(shape) else None) == size


@given(st.integers(20, 130), st.integers(20, 130), st.booleans())
def test_numpy_runs_the_network_that_tensorflow_trains(rows, columns, channels_first):
    shape = (2, rows, columns) if channels_first else (rows, columns, 2)
    images = rng().integers(0, 256, (3, 2 * rows * columns), np.uint8)
    network = fitting.untrained(images, 2, NetworkConfig((4,), filters=(2, 3)), rng(), shape)
    layers = [tuple(map(tf.constant, layer)) for layer in network.convolutions + network.layers]
    expected = fitting._forward(layers, network.standardised(images))
    np.testing.assert_allclose(network(images), expected, atol=1e-4)


def test_a_clone_reads_new_images_and_survives_saving(tmp_path, caplog):
    policy = clone(Demonstrations.from_arrays(*spots(400, 0)), rng(), NetworkConfig(steps=200))
    images, columns = spots(100, 1)
    assert policy.network.convolutions and not caplog.text
    assert np.std(policy(images) - columns) < 0.25 * columns.std()
    policy.save(tmp_path / "policy.json")
    loaded = NetworkPolicy.load(tmp_path / "policy.json")
    np.testing.assert_array_equal(loaded(images.reshape(100, -1)), policy(images))


def test_an_environments_images_keep_their_shape():
    space = spaces.Box(0, 255, (24, 32, 3), np.uint8)
    env = gymnasium.make("CartPole-v1")
    env = gymnasium.wrappers.TransformObservation(env, lambda _: space.sample(), space)
    assert collect(env, lambda _: 0, 3, rng()).image_shape == space.shape


def test_arrays_with_a_final_observation_are_refused():
    with pytest.raises(UserError, match=r"4 observations for 3 actions.*last observation"):
        Demonstrations.from_arrays(np.zeros((4, 2)), [0, 1, 0])


def test_a_clone_that_has_learned_nothing_says_so(caplog):
    actions = rng().integers(2, size=50)
    clone(Demonstrations.from_arrays(np.ones((50, 2)), actions), rng(), NetworkConfig(steps=20))
    assert "no better than a constant action on its own labels" in caplog.text


def test_the_command_says_when_a_clone_has_only_memorised(tmp_path, capsys):
    noise = rng().normal(size=(100, 9))
    np.savez(data := tmp_path / "a.npz", observations=noise[:, 1:], actions=noise[:, 0])
    run_command("human-input", "cloning", f"--data={data}", f"--out={tmp_path}/o", "--seeds=1")
    assert "no better than a constant action on held-out rows" in capsys.readouterr().out
