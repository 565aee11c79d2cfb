"""Inverse RL on recorded tracks: learns from some drivers, and predicts the others."""

import logging
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm
from upath import UPath

from drivecore import storage
from drivecore.arrays import FloatArray, IntArray
from drivecore.errors import InputError
from drivecore.formats.sources import find_sources
from human_input.common.results import Results
from human_input.irl import baselines, cioc, figures, following
from human_input.irl.config import RecordedConfig
from human_input.irl.drivers import hold_out
from human_input.irl.following import STEP_S, DriverFeatures
from human_input.irl.recordings import NothingToLearnError, Recordings, collect
from human_input.irl.reward_file import save_reward
from human_input.world import batches

_LOG = logging.getLogger(__name__)

_LEAST_DRIVERS = 6
_FARTHEST_LEFT_M = 5.5  # Beyond the next lane, the driver took another way than the one guessed.
_LARGEST_CONTROL = 3.0  # 15 m/s² is the tracker's doing, not the driver's.
_RESAMPLES = 2000


def run(
    data: str | Path,
    config: RecordedConfig,
    out: storage.PathLike | None = None,
) -> Results:
    """Runs the experiment on a file or folder. `out` gets the reward of all training drivers."""
    recordings = _read(data, config)
    cases, drivers = recordings.cases, recordings.drivers
    held_out = hold_out(drivers, config.test_share, np.random.default_rng(config.split_seed))
    controls = following.controls_of(cases.situation, cases.future)
    sound = np.abs(cases.future[..., 1]).max(axis=1) < _FARTHEST_LEFT_M
    sound &= np.abs(controls).max(axis=(1, 2)) < _LARGEST_CONTROL
    train, test = np.flatnonzero(~held_out & sound), np.flatnonzero(held_out)
    if not len(train):
        raise InputError(data, "has no training driver who stays near a lane; check its units")
    for name, rows in (("Learning from", train), ("Testing on", test)):
        _LOG.info(f"{name} {len(rows):,} moments of {len(np.unique(drivers[rows])):,} drivers")
    shown = batches.take((cases.situation, controls), train)
    expansion = cioc.expand(following.features, *shown)
    unseen, results = batches.take(cases, test), Results()

    def errors_m(xy: FloatArray) -> FloatArray:
        return np.linalg.norm(xy - unseen.future_xy, axis=-1)

    def errors_under(reward: cioc.Reward) -> FloatArray:
        places = following.predict(unseen.situation, reward.planning_weights, config.horizon_steps)
        return errors_m(recordings.world_from_lane(places, test))

    time_s = STEP_S * np.arange(1, config.horizon_steps + 1)
    physics = baselines.extrapolations(recordings, test, time_s)
    reference_m = errors_m(physics["constant_velocity"])[:, -1]
    chart = results.chart(
        "error", "seconds ahead", "mean error (m)", title="Predicting held-out drivers"
    )
    for seed in tqdm(range(config.seeds), desc="seeds", disable=None):
        drawn = _resample(drivers[train], np.random.default_rng(seed))
        learned = errors_under(cioc.fit(batches.take(expansion, drawn)))
        fitted = physics | {"least_squares": baselines.regression(recordings, train[drawn], test)}
        others = {method: errors_m(xy) for method, xy in fitted.items()}
        for method, errors in (others | {"irl": learned}).items():
            gain = _gain_percent(errors[:, -1].sum(), reference_m.sum())
            results.add(
                method,
                final_error_m=errors[:, -1].mean(),
                mean_error_m=errors.mean(),
                gain_percent=gain,
            )
            chart.add(method, time_s, errors.mean(0))

    reward = cioc.fit(expansion)
    low, high = _gain_interval(errors_under(reward)[:, -1], reference_m, drivers[test])
    _LOG.info(
        f"At {time_s[-1]:g} s the gain over constant velocity is {low:.0f}% to {high:.0f}% "
        "(95% interval over the test drivers)"
    )
    results.figures["reward"] = figures.driver_rewards(unseen, reward.weights)
    amounts = following.features(*tf.nest.map_structure(np.float32, shown))
    results.figures["weights"] = figures.weights_figure(
        figures.DRIVER_FEATURES,
        {"learned": reward.weights},
        np.std(amounts, axis=(1, 2)),
        "What these drivers seek and avoid",
    )
    if out is not None:
        save_reward(UPath(out) / "reward.json", DriverFeatures._fields, reward)
    return results


def _read(data: str | Path, config: RecordedConfig) -> Recordings:
    sources = tqdm(find_sources(data), desc="files", disable=None)
    scenes = (scene for source in sources for scene in source.read())
    try:
        recordings = collect(scenes, config.horizon_steps, config.every_s, config.most_cases)
    except NothingToLearnError as error:
        raise InputError(data, str(error)) from error
    if len(recordings.drivers) == config.most_cases:
        _LOG.info(
            f"Stopped reading at {config.most_cases:,} moments; --set=most_cases=N takes more"
        )
    if (count := len(np.unique(recordings.drivers))) < _LEAST_DRIVERS:
        cause = f"has {count} drivers who follow a lane, and a split needs {_LEAST_DRIVERS}"
        raise InputError(data, cause)
    return recordings


def _resample(drivers: IntArray, rng: np.random.Generator) -> IntArray:
    """Returns the rows of as many drivers as there are, drawn with replacement."""
    labels, driver = np.unique(drivers, return_inverse=True)
    draws = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))
    return np.repeat(np.arange(len(drivers)), draws[driver])


def _gain_percent(error_m: np.floating, reference_m: np.floating) -> float:
    """Errors under a millimetre count as equal: simulated traffic can be exactly steady."""
    return 100 * (1 - max(float(error_m), 1e-3) / max(float(reference_m), 1e-3))


def _gain_interval(errors_m: FloatArray, reference_m: FloatArray, drivers: IntArray) -> FloatArray:
    rng = np.random.default_rng(0)
    samples = (_resample(drivers, rng) for _ in range(_RESAMPLES))
    gains = [_gain_percent(errors_m[rows].sum(), reference_m[rows].sum()) for rows in samples]
    return np.percentile(gains, [2.5, 97.5])
