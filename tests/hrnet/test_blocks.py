"""Each of the supplement's blocks against a few lines of NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

from hrnet_maps.model.blocks import BRC, BRUC, Conv2D, Residual, same_padding, unfold
from hrnet_maps.model.cells import ConvLSTM, ConvRNN
from hrnet_maps.model.counting import first_of
from hrnet_maps.model.crop import Crop

pytestmark = pytest.mark.usefixtures("two_cpus")

X = np.random.default_rng(0).normal(size=(2, 6, 8, 3)).astype(np.float32)


def trained(layer, *inputs):
    layer(*inputs)
    random = np.random.default_rng(1)
    for weight in layer.trainable_weights:
        weight.assign_add(random.normal(0, 0.3, weight.shape))
    return layer


def conv(x, layer, stride=1, padding=0):
    kernel = layer.kernel.numpy()
    padded = np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = sliding_window_view(padded, kernel.shape[:2], (1, 2))[:, ::stride, ::stride]
    return np.einsum("nhwcij,ijco->nhwo", windows, kernel) + layer.bias.numpy()


def norm_and_relu(x, layer):
    standard = (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + layer.norm.epsilon)
    return np.maximum(standard * layer.norm.gamma.numpy() + layer.norm.beta.numpy(), 0)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (3, 1, 0), (4, 2, 2)]
)
def test_conv2d(kernel, stride, padding):
    layer = trained(Conv2D(kernel, 4, stride, padding), X)
    assert_close(layer(X), conv(X, layer, stride, padding))
    assert layer.compute_output_shape(X.shape) == layer(X).shape


def test_brc():
    layer = trained(BRC(3, 4, 2, 1), X)
    assert_close(layer(X, training=True), conv(norm_and_relu(X, layer), layer, 2, 1))
    plain = trained(BRC(3, 4, 2, 1, normalise=False), X)
    assert_close(plain(X), conv(np.maximum(X, 0), plain, 2, 1))


@pytest.mark.parametrize("kernel", [(1, 1), (3, 3), (1, 5)])
def test_the_faster_gradient_of_training_is_tensorflows(kernel):
    layer, x = trained(BRC(kernel, 4, 1, same_padding(kernel), normalise=False), X), tf.constant(X)
    found = []
    for training in (False, True):
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(tf.sin(layer(x, training=training)))
        found.append(tape.gradient(total, [x, layer.kernel.value]))
    for plain, faster in zip(*found, strict=True):
        assert_close(faster, plain)


def test_brc_keeps_the_moving_statistics_that_keras_would():
    layer, plain = BRC(3, 4, 1, 1), keras.layers.BatchNormalization(momentum=0.9)
    for x in (X, 3 * X + 1):
        layer(x, training=True), plain(x, training=True)
    assert_close(layer.norm.get_weights(), plain.get_weights())


@pytest.mark.parametrize(("kernel", "padding"), [(3, 1), (1, 0)])
def test_bruc(kernel, padding):
    layer = trained(BRUC(kernel, 4, 1, padding), X)
    larger = norm_and_relu(X, layer).repeat(2, 1).repeat(2, 2)
    assert_close(layer(X, training=True), conv(larger, layer, 1, padding))


@pytest.mark.parametrize(("channels", "stride"), [(3, 1), (5, 2)])
def test_residual(channels, stride):
    layer = trained(Residual(3, channels, stride, 1), X)
    middle = conv(norm_and_relu(X, layer.first), layer.first, stride, 1)
    change = conv(norm_and_relu(middle, layer.second), layer.second, 1, 1)
    skip = X if stride == 1 else conv(X, layer.shortcut, stride)
    assert_close(layer(X, training=True), skip + change)


def test_conv_rnn_has_a_hardtanh():
    cell, found, hidden = trained(ConvRNN(3, 4), X), None, np.zeros((2, 6, 8, 4))
    for x in (X, -X):
        found = cell(x, found)
        hidden = np.clip(conv(np.concatenate([x, hidden], -1), cell.conv, 1, 1), -1, 1)
    assert_close(found, hidden)
    assert 0.1 < np.mean(np.abs(hidden) == 1) < 0.9


def test_conv_lstm():
    cell, found = trained(ConvLSTM(3, 4), X), None
    hidden = cell_state = np.zeros((2, 6, 8, 4))
    for x in (X, -X):
        found = cell(x, found)
        i, f, o, g = np.split(conv(np.concatenate([x, hidden], -1), cell.conv, 1, 1), 4, -1)
        cell_state = special.expit(f) * cell_state + special.expit(i) * np.tanh(g)
        hidden = special.expit(o) * np.tanh(cell_state)
    assert_close(found, (hidden, cell_state))


def test_unfold_is_depth_to_space():
    x = np.concatenate([X, -X, 2 * X, X + 1], -1)
    assert_close(unfold(x, (2, 2)), tf.nn.depth_to_space(x, 2))


@given(st.floats(-4, 10, width=32), st.floats(-4, 12, width=32))
def test_crop_is_bilinear_with_zeros_outside(row, column):
    found = Crop(3, 4)(X, np.float32([[[row, column]], [[0, 0]]]))[0, 0]
    places = np.meshgrid(row + np.arange(3) - 1, column + np.arange(4) - 1.5, indexing="ij")
    planes = X[0].transpose(2, 0, 1)
    expected = [ndimage.map_coordinates(p, places, order=1, mode="grid-constant") for p in planes]
    assert_close(found, np.stack(expected, -1))


def test_a_sheared_crop_straightens_a_slanted_line():
    found = Crop(3, 3)(
        np.eye(8, dtype="f")[None, ..., None], np.float32([[[4, 4]]]), np.ones((1, 1))
    )
    assert_close(found[0, 0, ..., 0], [[0, 1, 0]] * 3)


def test_crop_has_gradients_for_its_centre_and_its_features():
    features, centres = tf.constant(X), tf.constant([[[2.3, 3.2]], [[1.6, 5.1]]])
    with tf.GradientTape() as tape:
        tape.watch([features, centres])
        total = tf.reduce_sum(Crop(3, 4)(features, centres))
    by_features, by_centres = tape.gradient(total, [features, centres])
    assert float(tf.reduce_sum(by_features)) == pytest.approx(2 * 3 * 4 * 3)
    for axis, step in enumerate(0.05 * np.eye(2, dtype="f")):
        change = Crop(3, 4)(X, centres + step) - Crop(3, 4)(X, centres - step)
        assert_close(by_centres[:, 0, axis], np.sum(change, (1, 2, 3, 4)) / 0.1)


@given(st.lists(st.floats(-8, 8, width=32), min_size=1, max_size=6))
def test_the_first_start_and_halting_share_all_probability(logits):
    first, go_logit = first_of(np.float32([logits]))
    chances = special.expit(logits)
    none_before = np.cumprod([1, *(1 - chances)])
    assert_close(np.exp(first[0]), chances * none_before[:-1])
    assert_close(special.expit(go_logit[0]), 1 - none_before[-1])


def test_the_blocks_survive_saving_in_a_model_of_ones_own(tmp_path):
    """Guards against layers that reload wrongly."""
    x = image = keras.Input(X.shape[1:])
    for block in (Conv2D(3, 4, 1, 1), BRC(3, 4, 2, 1), BRUC(3, 4, 1, 1), Residual(3, 6, 2, 1)):
        x = block(x)
    centres = keras.Input((1, 2))
    hidden, _ = ConvLSTM(3, 2)(ConvRNN(3, 2)(x))
    inputs = [X, np.ones((2, 1, 2), "f")]
    model = trained(keras.Model([image, centres], Crop(2, 2)(hidden, centres)), inputs)
    model.save(tmp_path / "own.keras")
    assert_close(keras.saving.load_model(tmp_path / "own.keras")(inputs), model(inputs))
