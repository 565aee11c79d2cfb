"""Scores a tracer beside the baseline, and reports it as JSON and as a Markdown table."""

import dataclasses
from collections.abc import Collection, Iterable

from upath import UPath

from drivecore import configs, storage
from drivecore.tables import markdown_table
from hrnet_maps.birdseye import birdseye
from hrnet_maps.datasets.labelled import Labelled, digest
from hrnet_maps.evaluation.baselines import THRESHOLDS, Baseline, extract_lines
from hrnet_maps.metrics import DISTANCES_CM, BoundaryMetrics, Scores
from hrnet_maps.tracer import Tracer

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Report:
    """What `evaluate` found.

    Attributes:
        scores: Of `model`, and of the baseline at each threshold.
        sweeps_in_training: How many of the sweeps the model learned from.
    """

    scores: dict[str, Scores]
    sweeps_in_training: int = 0

    def save(self, folder: storage.PathLike) -> None:
        """Writes `metrics.json` and `metrics.md`."""
        content = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        storage.write_json(UPath(folder) / "metrics.json", content)
        storage.write_text(UPath(folder) / "metrics.md", self.markdown())

    def markdown(self) -> str:
        """Returns a table with a column for each method."""
        first = next(iter(self.scores.values()))
        lines = [f"{first.frames:,} sweeps with {first.true:,} boundaries."]
        if self.sweeps_in_training:
            seen = f"{self.sweeps_in_training:,} of these sweeps were in the training set"
            lines.append(f"**{seen}, so the model's scores flatter it.**")
        columns = [_figures(scores) for scores in self.scores.values()]
        rows = [
            [label, *("" if one[label] is None else f"{one[label]:.3f}" for one in columns)]
            for label in columns[0]
        ]
        return "\n".join([*lines, "", markdown_table(["", *self.scores], rows), ""])


def read_report(path: storage.PathLike) -> Report:
    """Reads a `metrics.json` of `hrnet evaluate`."""
    return configs.from_dict(Report, storage.read_versioned(path, FORMAT_VERSION))


def evaluate(
    tracer: Tracer,
    sweeps: Iterable[Labelled],
    baseline: Baseline | None = None,
    trained_on: Collection[str] = (),
) -> Report:
    """Scores a tracer, and the baseline at each of the paper's thresholds.

    Args:
        tracer: The model.
        sweeps: With their true boundaries.
        baseline: If it is to stand beside the model.
        trained_on: Digests of the sweeps that the model learned from.
    """
    own, seen = BoundaryMetrics(), 0
    theirs = {threshold: BoundaryMetrics() for threshold in (THRESHOLDS if baseline else ())}
    for sweep, truth in sweeps:
        seen += bool(trained_on) and digest(sweep) in trained_on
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


def _figures(scores: Scores) -> dict[str, float | None]:
    return {
        "right number of boundaries": scores.right_count,
        **{f"off by at most {n}": scores.count_error_at_most[n] for n in (1, 2)},
        **{f"precision at {cm} cm": scores.precision[cm] for cm in DISTANCES_CM},
        **{f"recall at {cm} cm": scores.recall[cm] for cm in DISTANCES_CM},
        **{f"Chamfer AP at {m:g} m": area for m, area in scores.average_precision.items()},
        "Chamfer AP, mean": scores.mean_average_precision,
    }
