"""What every sampler promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotr_tf.samplers import SAMPLERS

pytestmark = pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=list(SAMPLERS))


def random_arguments(rng, shape=(3, 4, 12, 9), sharpness=3.0):
    """Heat maps from flat to one-hot, with origins and velocities that may leave the grid."""
    logits = sharpness * rng.normal(size=shape)
    heat = np.exp(logits - logits.max(axis=(2, 3), keepdims=True))
    return {
        "heat_maps": (heat / heat.sum(axis=(2, 3), keepdims=True)).astype(np.float32),
        "origin_cell": rng.uniform(-5, 25, (shape[0], 2)),
        "velocity_cells": rng.normal(0, 10, (shape[0], 2)),
        "cell_m": rng.uniform(0.3, 4, shape[0]),
        "t_s": np.cumsum(rng.uniform(0.1, 2, shape[1])),
    }


@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.just(2), st.integers(1, 7), st.integers(1, 20), st.integers(1, 20)),
    sharpness=st.sampled_from([0.0, 1.0, 5.0, 1e4]),
    modes=st.integers(1, 12),
)
def test_any_heat_maps_give_sorted_finite_modes(sampler, seed, shape, sharpness, modes):
    arguments = random_arguments(np.random.default_rng(seed), shape, sharpness)
    cells, probability = sampler(**arguments, modes=modes)

    assert cells.shape == (2, modes, shape[1], 2)
    assert np.isfinite(cells).all()
    assert (
        np.abs(cells[:, :, -1] - (np.array(shape[:1:-1]) - 1) / 2)
        <= np.array(shape[:1:-1]) / 2 + 1e-6
    ).all()
    assert (probability >= 0).all()
    assert (np.diff(probability) <= 0).all()
    np.testing.assert_allclose(probability.sum(axis=1), 1)


@given(seed=st.integers(0, 2**32))
def test_a_target_is_independent_of_its_batch(sampler, seed):
    arguments = random_arguments(np.random.default_rng(seed))
    together = sampler(**arguments, modes=6)
    last = {name: value if name == "t_s" else value[-1:] for name, value in arguments.items()}
    for alone, batched in zip(sampler(**last, modes=6), together, strict=True):
        np.testing.assert_array_equal(alone, batched[-1:])


def test_positions_are_column_then_row_at_uneven_steps(sampler):
    t_s = np.array([0.5, 1.0, 3.0, 4.0])
    path = np.array([3.0, 20.0]) + np.array([8.0, -2.0]) * t_s[:, None]
    heat = np.zeros((1, 4, 24, 40), np.float32)
    heat[0, range(4), path[:, 1].astype(int), path[:, 0].astype(int)] = 1
    cells, _ = sampler(heat, [[3, 20]], [[8, -2]], [1], t_s, 1)
    np.testing.assert_allclose(cells[0, 0], path, atol=0.02)


def test_inputs_are_left_unchanged(sampler):
    arguments = random_arguments(np.random.default_rng(0))
    sampler(**arguments, modes=6)
    np.testing.assert_equal(arguments, random_arguments(np.random.default_rng(0)))


def test_an_empty_batch_is_empty(sampler):
    cells, probability = sampler(
        **random_arguments(np.random.default_rng(0), (0, 4, 8, 8)), modes=6
    )
    assert (cells.shape, probability.shape) == ((0, 6, 4, 2), (0, 6))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("heat_maps", lambda heat: heat[0], "target, step, row, column"),
        ("heat_maps", lambda heat: heat * np.nan, "sum to 1"),
        ("heat_maps", np.zeros_like, "sum to 1"),
        ("heat_maps", lambda heat: 2 * heat - heat.mean(), "probabilities"),
        ("origin_cell", lambda origin: origin[1:], "origin_cell"),
        ("velocity_cells", lambda velocity: velocity * np.nan, "velocity_cells"),
        ("cell_m", np.zeros_like, "positive"),
        ("t_s", np.flip, "increasing"),
        ("modes", lambda _: 0, "positive"),
    ],
)
def test_bad_input_is_refused(sampler, name, spoil, message):
    arguments = random_arguments(np.random.default_rng(0)) | {"modes": 6}
    with pytest.raises(ValueError, match=message):
        sampler(**arguments | {name: spoil(arguments[name])})
