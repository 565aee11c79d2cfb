"""Shows where a model's errors come from, and whether its confidences are honest.

    python benchmarks/hrnet_errors.py [--model=WORKDIR] [--sweeps=300]

It uses the development set of hrnet_roads.py. The model is helped in two ways: with an image whose
contrast shows every label whole and nothing else, and with the true starts. A label's evidence is
the number of its metres in which a return shows paint. A traced line is real if most of it lies
within 0.5 m of a label.
"""

import argparse
from collections.abc import Sequence

import hrnet_roads
import numpy as np

from drivecore import geometry
from drivecore.arrays import FloatArray
from drivecore.tables import markdown_table
from hrnet_maps.birdseye import BirdseyeConfig, birdseye, to_pixels
from hrnet_maps.decoding.seen import mark_seen
from hrnet_maps.metrics import MATCH_M, BoundaryMetrics, match_lines
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

_EVIDENCE_M = (0, 5, 10, 20)
_CONFIDENCES = (0, 0.5, 0.7, 0.9, 0.98)


def every(line: FloatArray, step_m: float) -> FloatArray:
    """Returns [point, xy] about so far apart."""
    return geometry.resample(line, round(geometry.arc_length(line)[-1] / step_m) + 2)


def ideal(image: FloatArray, labels: Sequence[FloatArray], view: BirdseyeConfig) -> FloatArray:
    """Returns the image with the labels, at full strength, in place of its contrast."""
    image = image.copy()
    contrast, occupancy = (image[..., view.channels.index(n)] for n in ("contrast", "occupancy"))
    contrast[:] = 0
    for label in labels:
        pixels = np.rint(to_pixels(every(label, 0.05), view)).astype(int)
        at = tuple(pixels.clip(0, np.array(contrast.shape) - 1).T)
        contrast[at], occupancy[at] = 0.9, 1
    return image


def evidence_m(image: FloatArray, labels: Sequence[FloatArray], view: BirdseyeConfig) -> list[int]:
    """Returns for each label the metres in which paint shows."""
    lines, none = [every(line, 1.0) for line in labels], np.empty(0)
    tracing = mark_seen(Tracing(lines, none, none, none), image, view)
    return [int(seen.sum()) for seen in tracing.seen]


def lies_on(line: FloatArray, others: Sequence[FloatArray]) -> bool:
    """Says whether most of a line lies on the others."""
    return bool(np.mean(geometry.distance_to_lines(every(line, 1.0), *others) < MATCH_M) > 0.5)


def binned(rows: Sequence[tuple[float, ...]], bounds: Sequence[float]) -> list[list[str]]:
    """Groups rows by their first value, and gives each group's size and means."""
    table = np.array(rows, float)
    groups = (table[np.digitize(table[:, 0], bounds) == i + 1] for i in range(len(bounds)))
    return [
        [f"{bound:g}", str(len(group)), *(f"{mean:.3f}" for mean in group.mean(axis=0))]
        for bound, group in zip(bounds, groups, strict=True)
        if len(group)
    ]


def main() -> None:
    """Prints the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--sweeps", type=int, default=300)
    arguments = parser.parse_args()
    tracer, sweeps = Tracer.load(arguments.model), hrnet_roads.development_roads(arguments.sweeps)
    metrics = {name: BoundaryMetrics() for name in ("none", "ideal contrast", "true starts")}
    true, traced = [], []
    for sweep, labels in map(sweeps.__getitem__, range(len(sweeps))):
        image = birdseye(sweep, tracer.image)
        own = tracer.trace_image(image)
        clear = tracer.trace_image(ideal(image, labels, tracer.image))
        started = tracer.trace_from(sweep, [every(label, 1.0)[1] for label in labels])
        for one, tracing in zip(metrics.values(), (own, clear, started), strict=True):
            kept = hrnet_roads.as_labelled(tracing.boundaries)
            one.add(list(kept.values()), tracing.confidences[list(kept)], labels)
        kept = hrnet_roads.as_labelled(own.boundaries)
        lines = list(kept.values())
        matched = {label for _, label in match_lines(lines, labels)}
        for index, seen_m in enumerate(evidence_m(image, labels, tracer.image)):
            true.append((seen_m, lies_on(labels[index], lines), index in matched))
        traced += [(own.confidences[index], lies_on(kept[index], labels)) for index in kept]

    rows = []
    for name, scores in ((name, one.result()) for name, one in metrics.items()):
        figures = (scores.right_count, scores.f1, scores.precision[10], scores.recall[10])
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    print(markdown_table(["help", "right number", "F1", "precision, 10 cm", "recall, 10 cm"], rows))
    header = ["evidence from, m", "labels", "mean", "mostly traced", "matched"]
    print(markdown_table(header, binned(true, _EVIDENCE_M)))
    print(
        markdown_table(["confidence from", "lines", "mean", "real"], binned(traced, _CONFIDENCES))
    )


if __name__ == "__main__":
    main()
