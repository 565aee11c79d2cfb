import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotr_tf.samplers import SAMPLERS, coverage, scoring
from rotr_tf.samplers.known_modes import T_S, make_cases

ORIGIN = np.array([4.0, 32.0])
STRAIGHT = ORIGIN + np.outer(T_S, [9, 0])
TURN = ORIGIN + np.array([(9, 0), (17, 2), (22, 8), (24, 16), (24, 24)])
STOP = ORIGIN + np.array([(7, 0), (12, 0), (14, 0), (14, 0), (14, 0)])


def blobs(path, final_deviation):
    """Gaussians along a path, which widen to `final_deviation` (along columns, along rows)."""
    cells = np.stack(np.meshgrid(np.arange(64), np.arange(64)), axis=-1)
    deviation = np.maximum(np.outer((T_S / 5) ** 2, final_deviation), 0.6)[:, None, None]
    heat = np.exp(-0.5 * (((cells - path[:, None, None]) / deviation) ** 2).sum(axis=-1))
    return heat / heat.sum(axis=(1, 2), keepdims=True)


def sample(heat, modes=6, origin=ORIGIN, velocity=(9, 0)):
    cells, probability = coverage.sample(heat[None], [origin], [velocity], [1.0], T_S, modes)
    return cells[0], probability[0]


@pytest.mark.parametrize("size", [64, 128])
def test_known_modes_are_recovered_better_than_by_the_paper(size):
    cases = make_cases(np.random.default_rng([2, size]), size, 60)
    ours, papers = (
        list(map(scoring.score, cases, *SAMPLERS[name](*scoring.arguments(cases))))
        for name in ("coverage", "paper")
    )

    def total(scores, field):
        return sum(getattr(score, field) for score in scores)

    assert total(ours, "missed") <= 0.05 * total(ours, "modes")
    assert total(ours, "missed") <= 0.5 * total(papers, "missed")
    assert total(ours, "calibration") < 0.07 * len(cases)
    assert total(ours, "top_1_m") < total(papers, "top_1_m")
    assert total(ours, "best_m") < 0.8 * total(papers, "best_m")


def test_a_mode_is_recovered_only_by_a_path_that_follows_it_throughout():
    case = make_cases(np.random.default_rng(3), 64, 5)[-1]
    path = case.drives[0].mean(axis=0)
    assert scoring.score(case, path[None], np.ones(1)).missed == 0
    path[1] += 5
    assert scoring.score(case, path[None], np.ones(1)).missed == 1


@given(share=st.floats(0.05, 0.95))
def test_paths_keep_to_their_branch_and_share_its_mass(share):
    heat = share * blobs(TURN, (1, 2)) + (1 - share) * blobs(STRAIGHT, (4, 1))
    cells, probability = sample(0.95 * heat + 0.05 / 64**2)

    turning = cells[:, -1, 1] > 44
    assert probability[turning].sum() == pytest.approx(share, abs=0.01)
    assert np.abs(cells[turning, 2:] - TURN[2:]).max() < 5
    assert np.abs(cells[~turning, :, 1] - ORIGIN[1]).max() < 2


def test_a_ridge_is_covered_by_paths_that_never_overtake():
    cells, _ = sample(blobs(STRAIGHT, (5, 0.6)))
    along = cells[np.argsort(cells[:, -1, 0]), :, 0]
    assert np.ptp(along[:, -1]) > 12
    assert (np.diff(along[:, 2:], axis=0) > 0).all()


@pytest.mark.parametrize("stopping", [0.2, 0.3, 0.35])
def test_the_likeliest_path_is_in_the_wide_dominant_mode_not_on_the_brightest_cell(stopping):
    cells, _ = sample(stopping * blobs(STOP, (0.6, 0.6)) + (1 - stopping) * blobs(STRAIGHT, (4, 1)))
    assert np.abs(cells[0] - STRAIGHT).max() < 3
    assert np.abs(cells - STOP).max(axis=(1, 2)).min() < 1


@given(offset=st.tuples(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5)))
def test_positions_are_finer_than_a_cell(offset):
    cells, _ = sample(blobs(STRAIGHT + offset, (1, 1)), modes=1, origin=ORIGIN + offset)
    np.testing.assert_allclose(cells[0], STRAIGHT + offset, atol=0.12)


def test_a_parked_target_stays_where_it_is():
    heat = np.zeros((5, 64, 64))
    heat[:, 32, 4] = 1
    cells, _ = sample(heat, origin=(4.3, 31.8), velocity=(0, 0))
    np.testing.assert_array_equal(cells[0], np.tile([4.3, 31.8], (5, 1)))
    assert np.abs(cells - ORIGIN).max() <= 0.5


def test_a_flat_heat_map_is_covered_evenly():
    cells, probability = sample(np.full((5, 64, 64), 1 / 64**2))
    assert probability.min() > 0.08
    assert (np.ptp(cells[:, -1], axis=0) > 30).all()
