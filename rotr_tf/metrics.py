"""Errors, calibration and plausibility of forecasts, case by case, and their running means."""

from collections import defaultdict

import numpy as np
from scipy import special

from drivecore.arrays import BoolArray, FloatArray
from rotr_tf.forecasts import Modes

HIT_M = 1.0
MISS_M = 2.0
IMPOSSIBLE_MPS2 = 8.0
"""About the most that tyres transmit on a dry road."""

_ELLIPSE_90 = -2 * np.log(0.1)  # The 90% point of chi-squared with 2 degrees of freedom.
_ALONG_COSINE = np.cos(np.radians(30))
_RANKS = 6
# Each Gaussian is integrated over so many points. With 125, one lies on the 90% ellipse, so that a
# single Gaussian's coverage is exact.
_QUADRATURE_POINTS = 125

Values = dict[str, FloatArray]


def case_metrics(modes: Modes, truth: FloatArray, valid: BoolArray, t_s: FloatArray) -> Values:
    """Returns [case] values by name, NaN where a metric does not apply.

    Args:
        modes: Forecasts, from a present at (0, 0). Steps beyond those of `truth` are ignored.
        truth: [case, step, xy].
        valid: [case, step]; the last step must be valid.
        t_s: [step].
    """
    offset = np.where(valid[:, None, :, None], truth[:, None] - modes.xy[:, :, : len(t_s)], np.nan)
    order = np.argsort(-modes.probability, axis=1, kind="stable")
    errors = np.take_along_axis(np.linalg.norm(offset, axis=-1), order[..., None], axis=1)
    probability = np.take_along_axis(modes.probability, order, axis=1)
    values = {
        **_paper_metrics("top1", errors[:, :1], t_s),
        **_paper_metrics("best5", errors[:, :5], t_s),
        **_argoverse_metrics("k1", errors[:, :1], probability[:, :1]),
        **_argoverse_metrics("k6", errors[:, :6], probability[:, :6]),
        "modes/impossible": _is_impossible(modes.xy[:, :, : len(t_s)], t_s).mean(axis=1),
    }
    if probability.shape[1] > 1:
        values |= _rank_metrics(errors[..., -1], probability)
    if modes.covariance is not None:
        covariance = modes.covariance[:, :, len(t_s) - 1]
        values |= _likelihood_metrics(offset[:, :, -1], covariance, modes.probability)
        top = np.arange(len(truth)), order[:, 0]
        values |= _ellipse_metrics(modes.xy[top][:, : len(t_s)], covariance[top])
    return values


def balanced_error(modes: Modes, truth: FloatArray, valid: BoolArray) -> float:
    """Returns one score in metres, of which each part counts by its relative change.

    It is the geometric mean of the top-1 error, the best mode's error and, if there are ellipses,
    exp(NLL / 2), which is a length too. Each averages over all steps that were recorded.

    Args:
        modes: Forecasts, the likeliest first.
        truth: [case, step, xy].
        valid: [case, step].
    """
    offset = (truth[:, :, None] - modes.xy.swapaxes(1, 2))[valid]
    errors = np.linalg.norm(offset, axis=-1)
    parts = [errors[:, 0].mean(), errors.min(axis=1).mean()]
    if modes.covariance is not None:
        root = np.linalg.cholesky(modes.covariance.swapaxes(1, 2)[valid])
        weight = modes.probability[np.nonzero(valid)[0]]
        parts.append(np.exp(-_log_density(offset, root, weight).mean() / 2))
    return float(np.prod(parts) ** (1 / len(parts)))


def is_covered(modes: Modes, truth: FloatArray, valid: BoolArray) -> BoolArray:
    """Returns [case] whether the 90% region holds the truth at its last recorded step."""
    assert modes.covariance is not None
    cases, last = np.arange(len(valid)), -1 - valid[:, ::-1].argmax(axis=1)
    offset = truth[cases, last, None] - modes.xy[cases, :, last]
    values = _likelihood_metrics(offset, modes.covariance[cases, :, last], modes.probability)
    return values["final/coverage"] > 0


def _paper_metrics(prefix: str, errors: FloatArray, t_s: FloatArray) -> Values:
    """Each metric takes its own best mode of [case, mode, step] errors."""
    values = {f"{prefix}/mse": np.nanmean(errors**2, axis=-1).min(axis=1)}
    for time_s, best in zip(t_s, errors.min(axis=1).T, strict=True):
        values[f"{prefix}/l2_{time_s:g}s"] = best
        values[f"{prefix}/hit_{time_s:g}s"] = np.where(np.isnan(best), np.nan, best < HIT_M)
    return values


def _argoverse_metrics(prefix: str, errors: FloatArray, probability: FloatArray) -> Values:
    """Every metric takes the mode with the lowest final error."""
    cases, best = np.arange(len(errors)), errors[..., -1].argmin(axis=1)
    final = errors[cases, best, -1]
    confidence = probability[cases, best] / probability.sum(axis=1)
    return {
        f"{prefix}/min_ade": np.nanmean(errors[cases, best], axis=-1),
        f"{prefix}/min_fde": final,
        f"{prefix}/miss_rate": (final > MISS_M).astype(float),
        f"{prefix}/brier_min_fde": final + (1 - confidence) ** 2,
    }


def _is_impossible(xy: FloatArray, t_s: FloatArray) -> BoolArray:
    """Returns [case, mode] whether a path exceeds `IMPOSSIBLE_MPS2` from one step to the next."""
    step_s = np.diff(t_s, prepend=0)[:, None]
    velocity = np.diff(xy, axis=2, prepend=0) / step_s
    acceleration = np.diff(velocity, axis=2) / ((step_s[1:] + step_s[:-1]) / 2)
    return (np.linalg.norm(acceleration, axis=-1) > IMPOSSIBLE_MPS2).any(axis=-1)


def _rank_metrics(final_errors: FloatArray, probability: FloatArray) -> Values:
    """Pairs the probability of each of the sorted [case, mode] with whether it ends nearest."""
    nearest, values = final_errors.argmin(axis=1), {}
    for rank in range(min(_RANKS, probability.shape[1])):
        values[f"rank{rank + 1}/probability"] = probability[:, rank]
        values[f"rank{rank + 1}/nearest"] = 1.0 * (nearest == rank)
    return values


def _likelihood_metrics(offset: FloatArray, covariance: FloatArray, weight: FloatArray) -> Values:
    """Scores the [case, mode] Gaussians of the last step, whose means are `offset` off."""
    root = np.linalg.cholesky(covariance)
    log_density, cases = _log_density(offset, root, weight), np.arange(len(offset))
    inside = (_squared_mahalanobis(offset, root) <= _ELLIPSE_90).astype(float)
    denser = _mass_denser_than(np.exp(log_density), -offset, root, weight)
    return {
        "final/nll": -log_density,
        "final/coverage": 1.0 * (denser <= 0.9),
        "final/in_top_ellipse": inside[cases, weight.argmax(axis=1)],
        "final/in_any_ellipse": inside.max(axis=1),
    }


def _log_density(offset: FloatArray, root: FloatArray, weight: FloatArray) -> FloatArray:
    """Returns [case] of a mixture of [case, mode] Gaussians, at `offset` from their means."""
    exponent = -_squared_mahalanobis(offset, root) / 2
    return np.asarray(special.logsumexp(exponent + np.log(_peak(root)), b=weight, axis=1))


def _peak(root: FloatArray) -> FloatArray:
    """Returns [...] the densities of Gaussians at their means, from their Cholesky factors."""
    return 1 / (2 * np.pi * root[..., 0, 0] * root[..., 1, 1])


def _mass_denser_than(
    level: FloatArray, mean: FloatArray, root: FloatArray, weight: FloatArray
) -> FloatArray:
    """Returns [case] how much of a mixture lies where its density is above `level`.

    A point is in the smallest region that holds 90% if at most 90% is denser than the point.

    Args:
        level: [case].
        mean: [case, mode, xy].
        root: [case, mode, 2, 2] Cholesky factors of the covariances.
        weight: [case, mode].
    """
    # A sunflower spiral, on which each point stands for an equal share of a standard normal.
    index = np.arange(_QUADRATURE_POINTS)
    radius = np.sqrt(-2 * np.log1p(-(index + 0.5) / _QUADRATURE_POINTS))
    angle_rad = np.pi * (3 - np.sqrt(5)) * index
    spiral = radius * np.stack([np.cos(angle_rad), np.sin(angle_rad)])
    mass = np.zeros(len(level))
    for mode in range(weight.shape[1]):
        points = mean[:, mode, None] + (root[:, mode] @ spiral).swapaxes(1, 2)
        squared = _squared_mahalanobis(points[:, None] - mean[:, :, None], root[:, :, None])
        density = np.einsum("cm,cmp->cp", weight * _peak(root), np.exp(-squared / 2))
        mass += weight[:, mode] * (density > level[:, None]).mean(axis=1)
    return mass


def _squared_mahalanobis(offset: FloatArray, root: FloatArray) -> FloatArray:
    """Returns [...] from [..., xy] offsets and the [..., 2, 2] Cholesky factors of covariances."""
    first = offset[..., 0] / root[..., 0, 0]
    return first**2 + ((offset[..., 1] - root[..., 1, 0] * first) / root[..., 1, 1]) ** 2


def _ellipse_metrics(path: FloatArray, covariance: FloatArray) -> Values:
    """Returns the last 90% ellipse's area, and whether it lies along [case, step, xy]."""
    last_step = np.diff(path, axis=1, prepend=0)[:, -1]
    variances, axes = np.linalg.eigh(covariance)
    along = np.abs((axes[..., 1] * last_step).sum(axis=-1))
    return {
        "final/ellipse_m2": np.pi * _ELLIPSE_90 * np.sqrt(variances.prod(axis=-1)),
        "final/ellipse_along": 1.0 * (along > _ALONG_COSINE * np.linalg.norm(last_step, axis=-1)),
    }


class Means:
    """Running means of case metrics, in memory that does not grow with the cases."""

    def __init__(self) -> None:
        self._totals: dict[str, FloatArray] = defaultdict(lambda: np.zeros(2))

    def add(self, values: Values, chosen: BoolArray | slice = slice(None)) -> None:
        """Counts the chosen cases."""
        for name, column in values.items():
            known = column[chosen][~np.isnan(column[chosen])]
            self._totals[name] += np.array([known.sum(), len(known)])

    def result(self) -> dict[str, float]:
        """Returns the means. Those of squared errors become root mean squares.

        `modes/calibration_error` is the share of probability that would have to move between the
        ranks, for each to end nearest as often as it claims.
        """
        means = {name: float(total / n) for name, (total, n) in self._totals.items() if n}
        for name in [name for name in means if name.endswith("/mse")]:
            means[name.replace("/mse", "/rmse")] = means.pop(name) ** 0.5
        ranks = [name.removesuffix("/nearest") for name in means if name.endswith("/nearest")]
        if gaps := [means[f"{rank}/probability"] - means[f"{rank}/nearest"] for rank in ranks]:
            means["modes/calibration_error"] = sum(map(abs, gaps)) / 2
        return means
