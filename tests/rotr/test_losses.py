import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rotr_tf.decoding import unpack
from rotr_tf.heads import binormal
from rotr_tf.losses import binormal_log_likelihood_loss

LOG_2PI = np.log(2 * np.pi)


def random_case(seed, steps=5):
    random = np.random.default_rng(seed)
    mean, log_variance = random.normal(0, 3, (2, 4, 2 * steps)) * [[[1]], [[0.4]]]
    y_pred = np.hstack([mean, log_variance, random.uniform(-0.95, 0.95, (4, steps))])
    return random.normal(0, 3, (4, 2 * steps)), y_pred


def normals(y_pred, steps):
    """Reads the layout afresh, so as not to share a mistake with the code under test."""
    mean = y_pred[:, : 2 * steps].reshape(-1, steps, 2)
    vx, vy = np.exp(y_pred[:, 2 * steps : 4 * steps].reshape(-1, steps, 2)).transpose(2, 0, 1)
    cross = y_pred[:, 4 * steps :] * np.sqrt(vx * vy)
    return mean, np.stack([vx, cross, cross, vy], -1).reshape(-1, steps, 2, 2)


@given(st.integers(0, 10_000), st.integers(1, 8))
def test_agrees_with_scipy(seed, steps):
    y_true, y_pred = random_case(seed, steps)
    mean, covariance = normals(y_pred, steps)
    cases = zip(
        y_true.reshape(-1, 2), mean.reshape(-1, 2), covariance.reshape(-1, 2, 2), strict=True
    )
    densities = np.reshape([stats.multivariate_normal.logpdf(*case) for case in cases], (4, steps))
    loss = binormal_log_likelihood_loss(y_true, y_pred)
    assert loss.dtype == tf.float64
    np.testing.assert_allclose(loss + LOG_2PI, -densities.mean(1), rtol=0, atol=1e-8)
    np.testing.assert_allclose(unpack(y_pred)[1], covariance)


def test_agrees_with_tensorflow_probability():
    from tensorflow_probability import distributions as tfd

    y_true, y_pred = random_case(0)
    mean, covariance = normals(y_pred, 5)
    normal = tfd.MultivariateNormalTriL(mean, np.linalg.cholesky(covariance))
    expected = -normal.log_prob(y_true.reshape(4, 5, 2)).numpy().mean(1) - LOG_2PI
    loss = binormal_log_likelihood_loss(y_true, y_pred)
    np.testing.assert_allclose(loss, expected, rtol=0, atol=1e-8)


def test_one_step_by_hand():
    """Guards against a formula that is not the normal density."""
    y_pred = np.array([[0, 0, np.log(4), np.log(0.25), 0.7]])
    expected = -stats.multivariate_normal.logpdf([1, -1], [0, 0], [[4, 0.7], [0.7, 0.25]])
    loss = binormal_log_likelihood_loss(np.array([[1.0, -1.0]]), y_pred)
    assert float(loss[0]) + LOG_2PI == pytest.approx(expected)


def test_gradient_agrees_with_finite_differences():
    y_true, y_pred = random_case(1)
    exact, numeric = tf.test.compute_gradient(
        lambda y: binormal_log_likelihood_loss(y_true, y), [y_pred], delta=1e-6
    )
    np.testing.assert_allclose(exact[0], numeric[0], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_bounded_outputs_keep_loss_and_gradient_finite(dtype):
    """Guards against a loss that turns NaN or infinite."""
    grid = np.meshgrid([-100, 100], [-100, 100], [-20, 0, 20], [0, 1e4], [-1e4, 0])
    raw = tf.cast(np.stack(grid, -1).reshape(-1, 5), dtype)
    with tf.GradientTape() as tape:
        tape.watch(raw)
        wide = tf.cast(raw, tf.float32)
        y_pred = tf.concat([0 * wide[:, :2], *binormal.bound(wide[:, :2], wide[:, 2:3])], 1)
        loss = binormal_log_likelihood_loss(tf.stop_gradient(raw[:, 3:]), tf.cast(y_pred, dtype))
    assert np.isfinite(loss).all()
    if dtype != "float16":  # Its range cannot hold the gradient; no precision setting uses it.
        assert np.isfinite(tf.cast(tape.gradient(loss, raw), tf.float32)).all()


def test_works_as_a_keras_loss():
    model = keras.Sequential(
        [keras.Input((1,)), keras.layers.Dense(10, kernel_initializer="zeros")]
    )
    model.compile(keras.optimizers.SGD(0.05), binormal_log_likelihood_loss)
    losses = model.fit(np.ones((8, 1)), np.ones((8, 4)), epochs=3, verbose=0).history["loss"]
    assert losses[0] == pytest.approx(1.0)
    assert losses[-1] < losses[0]


def test_refuses_the_supplements_25_wide_target():
    with pytest.raises(ValueError, match="2T and 5T"):
        binormal_log_likelihood_loss(np.zeros((1, 25)), np.zeros((1, 25)))
