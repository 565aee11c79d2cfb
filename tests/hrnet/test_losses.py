import numpy as np
import pytest
import shapely
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from hrnet_maps import losses
from hrnet_maps.model.counting import Counted

pytestmark = pytest.mark.usefixtures("two_cpus")

TRUTH = np.array([[0.0, 0.0], [4.0, 0.0], [8.0, 0.0]])


def loss(predicted, truth=TRUTH, **options):
    return float(losses.polyline_loss(tf.constant(predicted), tf.constant(truth), **options))


def directed(line, other):
    points = np.concatenate([line[:-1] + share * np.diff(line, axis=0) for share in (0.25, 0.75)])
    return shapely.distance(shapely.points(points), shapely.linestrings(other)).sum()


@given(st.integers(0, 1000))
def test_the_polyline_loss_is_the_sum_of_both_ways(seed):
    random = np.random.default_rng(seed)
    one, other = random.normal(0, 5, (4, 2)), random.normal(0, 5, (7, 2))
    assert loss(one, other) == pytest.approx(directed(one, other) + directed(other, one), abs=0.01)


def test_it_compares_edges_and_not_vertices():
    assert loss(np.array([[0.0, 0], [1, 0], [1.5, 0], [8, 0]])) < 0.02
    assert loss(TRUTH + np.array([0, 0.5])) == pytest.approx(8 * 0.5, abs=0.01)


def test_stopping_short_and_running_on_both_cost():
    assert loss(TRUTH[:2]) == pytest.approx(1 + 3, abs=0.01)
    assert loss(TRUTH, TRUTH[:2]) == pytest.approx(1 + 3, abs=0.01)


def test_edges_that_do_not_count_change_nothing():
    padded, edges = np.vstack([TRUTH + 1, [[50, 50]]]), np.array([True, True, False])
    assert loss(padded, predicted_edges=edges) == pytest.approx(loss(TRUTH + 1))
    assert loss(padded, predicted_edges=edges & False) == 0


@pytest.mark.parametrize("noise", [0.0, 0.7])
def test_its_gradient_is_that_of_finite_differences_even_at_zero_distance(noise):
    start = TRUTH + np.random.default_rng(0).normal(0, noise, TRUTH.shape)
    vertices = tf.Variable(start)
    with tf.GradientTape() as tape:
        total = losses.polyline_loss(vertices, tf.constant(TRUTH))
    steps = 1e-6 * np.eye(6).reshape(6, 3, 2)
    expected = [(loss(start + step) - loss(start - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(
        np.ravel(tape.gradient(total, vertices)), expected, atol=0.2 * (not noise) + 1e-3
    )


def test_counting_is_asked_to_halt_once_and_then_no_more():
    counted = Counted(tf.zeros((2, 4, 10)), tf.zeros((2, 4)), None, None)
    valid = np.arange(4) < np.array([[0], [2]])
    found = losses.counting_losses(counted, np.zeros((2, 4), np.int32), valid)
    np.testing.assert_allclose(found["region"], np.log(10) * np.array([0, 2]), rtol=1e-5)
    np.testing.assert_allclose(found["halting"], np.log(2) * np.array([1, 3]), rtol=1e-5)


def test_the_baseline_learns_a_band_of_one_metre():
    logits, distance_m = tf.Variable([[[-90.0, 0.3, 2.0, 90.0]]]), np.array([[[0, 0.49, 0.51, 1]]])
    with tf.GradientTape(persistent=True) as tape:
        found = losses.band_loss(tf.identity(logits), distance_m, pixel_m2=2.0)
        expected = tf.nn.sigmoid_cross_entropy_with_logits([[[1.0, 1, 0, 0]]], logits)
    np.testing.assert_allclose(found, np.sum(expected), rtol=1e-6)
    np.testing.assert_allclose(*(tape.gradient(y, logits) for y in (found, expected)), rtol=1e-5)
