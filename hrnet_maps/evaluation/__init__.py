"""Scores a tracer beside the baseline."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.geometry import distance_to_lines
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import birdseye
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.datasets.labelled import OWN_OUTPUT, digest
from hrnet_maps.evaluation.baselines import THRESHOLDS, Baseline, extract_lines
from hrnet_maps.evaluation.reports import EDGES, Report
from hrnet_maps.metrics import BoundaryMetrics, match_lines
from hrnet_maps.tracer import Tracer

_ROUNDING_M = 0.002

Cut = Callable[[Sequence[FloatArray]], Mapping[int, FloatArray]]
"""Gives by their indices the lines that are to be scored, or the parts of them."""


def evaluate(
    tracer: Tracer,
    sweeps: Iterable[tuple[Sweep, Sequence[FloatArray]]],
    baseline: Baseline | None = None,
    account: Account | None = None,
    unchecked: Mapping[str, object] | None = None,
    *,
    edges: bool = False,
    cut: Cut = lambda lines: dict(enumerate(lines)),
) -> Report:
    """Scores a tracer, and the baseline at each of the paper's thresholds.

    Args:
        tracer: The model.
        sweeps: With their `Labels`, or just their true boundaries.
        baseline: If it is to stand beside the model.
        account: Of reading the sweeps, for the report.
        unchecked: By the sweep's id, the files of labels that no person is known to have checked.
        edges: Whether to score the road's edges too, in the sweeps that have labels of them.
        cut: For labels that leave out some lines by a rule. It applies to every method.

    Raises:
        InputError: If unchecked labels only repeat what the tracer draws.
    """
    names = ["model", *(f"baseline {threshold}" for threshold in THRESHOLDS if baseline)]
    metrics, of_edges = {name: BoundaryMetrics() for name in names}, BoundaryMetrics()
    seen, accepted, account = 0, 0, account or Account()
    for sweep, truth in sweeps:
        seen += bool(tracer.trained_on) and digest(sweep) in tracer.trained_on
        whole = tracer.trace(sweep, edges)
        tracing, true_edges = whole.painted, Labels.of(truth).edges
        if _is_copy(truth, tracing.boundaries):
            if unchecked and sweep.sweep_id in unchecked:
                raise InputError(unchecked[sweep.sweep_id], OWN_OUTPUT)
            accepted += 1
        kept = cut(tracing.boundaries)
        chosen = tracing.select(list(kept))
        metrics["model"].add(list(kept.values()), chosen.confidences, truth, chosen.types)
        for name, (lines, confidences) in zip(names[1:], _others(baseline, sweep), strict=True):
            kept = cut(lines)
            metrics[name].add(list(kept.values()), [confidences[i] for i in kept], truth)
        if edges and true_edges is not None:
            of_edges.add(whole.edges.boundaries, whole.edges.confidences, true_edges)

    scores = {name: one.result() for name, one in metrics.items()}
    if (edge_scores := of_edges.result()).frames:
        scores[EDGES] = edge_scores
    elif edges:
        account.note("No sweep has labels of the road's edges, so those were not scored.")
    if accepted:
        account.note(
            f"The labels of {accepted:,} sweeps are this model's own lines, which flatters it."
        )
    return Report(scores, seen, account)


def _others(
    baseline: Baseline | None, sweep: Sweep
) -> Iterator[tuple[list[FloatArray], list[float]]]:
    """Yields the baseline's lines and their confidences at each threshold."""
    if baseline:
        levelling = Levelling(sweep)
        chances = baseline.segment(birdseye(levelling.levelled(), baseline.image))
        for threshold in THRESHOLDS:
            lines, confidences = extract_lines(chances, threshold, baseline.grid)
            yield [levelling.to_sensor(line) for line in lines], confidences


def _is_copy(labels: Sequence[FloatArray], traced: Sequence[FloatArray]) -> bool:
    """Nobody draws a model's lines to the millimetre. Reading may have turned or reordered them."""
    pairs = match_lines(traced, labels) if len(labels) == len(traced) else []
    return 0 < len(pairs) == len(labels) and all(
        distance_to_lines(labels[j], traced[i]).max() < _ROUNDING_M for i, j in pairs
    )
