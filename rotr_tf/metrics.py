"""The paper's metrics and Argoverse's, case by case, and their running means."""

from collections import defaultdict

import numpy as np
from scipy import special

from drivecore.arrays import BoolArray, FloatArray
from rotr_tf.forecasts import Modes

HIT_M = 1.0
MISS_M = 2.0
_ELLIPSE_90 = -2 * np.log(0.1)  # The 90% point of chi-squared with 2 degrees of freedom.
_ALONG_COSINE = np.cos(np.radians(30))

Values = dict[str, FloatArray]


def case_metrics(modes: Modes, truth: FloatArray, valid: BoolArray, t_s: FloatArray) -> Values:
    """Returns [case] values by name, NaN where a metric does not apply.

    Args:
        modes: Forecasts. Steps beyond those of `truth` are ignored.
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
    }
    if modes.covariance is not None:
        covariance = modes.covariance[:, :, len(t_s) - 1]
        values |= _likelihood_metrics(offset[:, :, -1], covariance, modes.probability)
        top = np.arange(len(truth)), order[:, 0]
        values |= _ellipse_metrics(modes.xy[top][:, : len(t_s)], covariance[top])
    return values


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


def _likelihood_metrics(offset: FloatArray, covariance: FloatArray, weight: FloatArray) -> Values:
    """Scores the [case, mode] Gaussians of the last step."""
    squared = np.einsum("cmi,cmij,cmj->cm", offset, np.linalg.inv(covariance), offset)
    log_density = -0.5 * (squared + np.linalg.slogdet(covariance)[1]) - np.log(2 * np.pi)
    inside, cases = (squared <= _ELLIPSE_90).astype(float), np.arange(len(offset))
    return {
        "final/nll": -special.logsumexp(log_density, b=weight, axis=1),
        "final/in_top_ellipse": inside[cases, weight.argmax(axis=1)],
        "final/in_any_ellipse": inside.max(axis=1),
    }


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
            self._totals[name] += known.sum(), len(known)

    def result(self) -> dict[str, float]:
        """Returns the means; those of squared errors become root mean squares."""
        means = {name: total / count for name, (total, count) in self._totals.items() if count}
        return {
            name.replace("/mse", "/rmse"): float(mean**0.5 if name.endswith("/mse") else mean)
            for name, mean in means.items()
        }
