import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from rotr_tf.samplers import paper


def random_heat(seed, steps, size):
    heat = np.random.default_rng(seed).lognormal(0, 2, (1, steps, size, size))
    return heat / heat.sum(axis=(2, 3), keepdims=True)


@given(seed=st.integers(0, 2**32))
def test_two_steps_match_an_exhaustive_search(seed):
    # The back-pointer's velocity is exact for two steps. The paths that win stay inside the grid.
    heat, origin, velocity = random_heat(seed, 2, 9), np.array([4.0, 4.0]), np.array([0.5, 0.0])
    inner = np.pad(np.ones((3, 3)), 3)
    heat[0, 0] *= inner / (heat[0, 0] * inner).sum()

    def score(path):
        first, second = np.array(path)
        phi = np.sum(
            [first - origin - velocity, second - 2 * first + origin] ** np.array(2), axis=1
        )
        log_heat = np.log(heat[0, [0, 1], [first[1], second[1]], [first[0], second[0]]]).sum()
        return log_heat - 0.1 * phi.sum() if phi.max() <= 25 else -np.inf

    firsts, seconds = (itertools.product(cells, cells) for cells in (range(3, 6), range(9)))
    best = max(itertools.product(firsts, seconds), key=score)
    cells, _ = paper.sample(heat, [origin], [velocity], [1.0], [1.0, 2.0], 1)
    np.testing.assert_array_equal(cells[0, 0], best)


@given(seed=st.integers(0, 2**32), separation_m=st.floats(1, 8))
def test_paths_end_apart(seed, separation_m):
    arguments = random_heat(seed, 5, 40), [[20, 20]], [[0, 0]], [0.8], np.arange(1, 6), 6
    cells, _ = paper.sample(*arguments, separation_m=separation_m)
    assert pdist(cells[0, :, -1]).min() * 0.8 > separation_m


def test_a_bright_cell_out_of_reach_is_ignored():
    heat = np.zeros((1, 1, 1, 30))
    heat[..., [2, 9]] = 0.001, 0.999
    cells, _ = paper.sample(heat, [[0, 0]], [[2, 0]], [1.0], [1.0], 1)
    np.testing.assert_array_equal(cells, [[[[2, 0]]]])


def test_the_best_path_is_repeated_once_everything_is_masked():
    cells, probability = paper.sample(random_heat(0, 2, 3), [[1, 1]], [[0, 0]], [1.0], [1, 2], 3)
    np.testing.assert_array_equal(probability, [[1, 0, 0]])
    assert (cells == cells[:, :1]).all()
