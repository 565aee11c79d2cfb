"""Scores a tracer beside the baseline."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from hrnet_maps.birdseye import birdseye
from hrnet_maps.datasets.labelled import OWN_OUTPUT, Labelled, digest
from hrnet_maps.evaluation.baselines import THRESHOLDS, Baseline, extract_lines
from hrnet_maps.evaluation.reports import Report
from hrnet_maps.metrics import BoundaryMetrics
from hrnet_maps.tracer import Tracer

_ROUNDING_M = 0.002


def evaluate(
    tracer: Tracer,
    sweeps: Iterable[Labelled],
    baseline: Baseline | None = None,
    account: Account | None = None,
    unchecked: Mapping[str, object] | None = None,
) -> Report:
    """Scores a tracer, and the baseline at each of the paper's thresholds.

    Args:
        tracer: The model.
        sweeps: With their true boundaries.
        baseline: If it is to stand beside the model.
        account: Of reading the sweeps, for the report.
        unchecked: By the sweep's id, the files of labels that no person is known to have checked.

    Raises:
        InputError: If one of those only repeats what the tracer draws.
    """
    own, seen, accepted, account = BoundaryMetrics(), 0, 0, account or Account()
    theirs = {threshold: BoundaryMetrics() for threshold in (THRESHOLDS if baseline else ())}
    for sweep, truth in sweeps:
        seen += bool(tracer.trained_on) and digest(sweep) in tracer.trained_on
        image = birdseye(sweep, tracer.image)
        tracing = tracer.trace_image(image)
        if _is_copy(truth, tracing.boundaries):
            if unchecked and sweep.sweep_id in unchecked:
                raise InputError(unchecked[sweep.sweep_id], OWN_OUTPUT)
            accepted += 1
        own.add(tracing.boundaries, tracing.confidences, truth)
        if baseline:
            same = baseline.image == tracer.image
            chances = baseline.segment(image if same else birdseye(sweep, baseline.image))
            for threshold, metrics in theirs.items():
                metrics.add(*extract_lines(chances, threshold, baseline.grid), truth)
    others = {f"baseline {threshold}": metrics.result() for threshold, metrics in theirs.items()}
    if accepted:
        account.note(
            f"The labels of {accepted:,} sweeps are this model's own lines, which flatters it."
        )
    return Report({"model": own.result(), **others}, seen, account)


def _is_copy(labels: Sequence[FloatArray], traced: Sequence[FloatArray]) -> bool:
    """Nobody draws every vertex of a model's to the millimetre. A GIS may have saved them again."""
    return 0 < len(labels) == len(traced) and all(
        one.shape == other.shape and np.abs(one - other).max() < _ROUNDING_M
        for one, other in zip(labels, traced, strict=True)
    )
