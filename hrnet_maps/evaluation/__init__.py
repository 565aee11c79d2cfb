"""Scores a tracer beside the baseline."""

from collections.abc import Iterable

from hrnet_maps.birdseye import birdseye
from hrnet_maps.datasets.labelled import Labelled, digest
from hrnet_maps.evaluation.baselines import THRESHOLDS, Baseline, extract_lines
from hrnet_maps.evaluation.reports import Report
from hrnet_maps.metrics import BoundaryMetrics
from hrnet_maps.tracer import Tracer


def evaluate(
    tracer: Tracer,
    sweeps: Iterable[Labelled],
    baseline: Baseline | None = None,
) -> Report:
    """Scores a tracer, and the baseline at each of the paper's thresholds.

    Args:
        tracer: The model.
        sweeps: With their true boundaries.
        baseline: If it is to stand beside the model.
    """
    own, seen = BoundaryMetrics(), 0
    theirs = {threshold: BoundaryMetrics() for threshold in (THRESHOLDS if baseline else ())}
    for sweep, truth in sweeps:
        seen += bool(tracer.trained_on) and digest(sweep) in tracer.trained_on
        image = birdseye(sweep, tracer.image)
        tracing = tracer.trace_image(image)
        own.add(tracing.boundaries, tracing.confidences, truth)
        if baseline:
            same = baseline.image == tracer.image
            chances = baseline.segment(image if same else birdseye(sweep, baseline.image))
            for threshold, metrics in theirs.items():
                metrics.add(*extract_lines(chances, threshold, baseline.grid), truth)
    others = {f"baseline {threshold}": metrics.result() for threshold, metrics in theirs.items()}
    return Report({"model": own.result(), **others}, seen)
