"""Scores a model beside the baseline, on the test set or the development set of hrnet_roads.py.

    python benchmarks/hrnet_accuracy.py [$DRIVE_DATA] [--model=WORKDIR] [--baseline=WORKDIR]

With DRIVE_DATA it scores the test set, as a whole and by source; without, the development set.
--motorways takes those of the paper's setting. Their labels hold only the eight nearest lines that
lead ahead, so the lines of every method are first cut by the same rule.
"""

import argparse
from pathlib import Path

import hrnet_roads

from drivecore.tables import markdown_table
from hrnet_maps.evaluation import evaluate
from hrnet_maps.evaluation.baselines import Baseline
from hrnet_maps.tracer import Tracer


def by_source(tracer: Tracer, sweeps: hrnet_roads.Sweeps) -> str:
    """Returns a table of the model's figures on each source of road shapes."""
    rows = []
    for first, source in enumerate(hrnet_roads.SOURCES):
        part = (sweeps[index] for index in range(first, len(sweeps), len(hrnet_roads.SOURCES)))
        scores = evaluate(tracer, part, cut=hrnet_roads.as_labelled).scores["model"]
        figures = (scores.right_count, scores.precision[10], scores.recall[10])
        rows.append([source, str(scores.frames), *(f"{figure:.3f}" for figure in figures)])
    header = ["road shapes", "sweeps", "right number", "precision at 10 cm", "recall at 10 cm"]
    return markdown_table(header, rows)


def main() -> None:
    """Prints the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path, nargs="?")
    parser.add_argument("--model")
    parser.add_argument("--baseline", help="Default: the model's own segmentation.")
    parser.add_argument("--sweeps", type=int, default=1000)
    parser.add_argument("--motorways", action="store_true")
    arguments = parser.parse_args()
    tracer = Tracer.load(arguments.model)
    baseline = Baseline.load(arguments.baseline) if arguments.baseline else Baseline(tracer.model)
    if arguments.drive_data:
        real = hrnet_roads.real_motorways if arguments.motorways else hrnet_roads.real_roads
        sweeps = real(arguments.drive_data, arguments.sweeps)
    elif arguments.motorways:
        sweeps = hrnet_roads.development_motorways(arguments.sweeps)
    else:
        sweeps = hrnet_roads.development_roads(arguments.sweeps)
    report = evaluate(tracer, sweeps, baseline, cut=hrnet_roads.as_labelled)
    own, *others = (1 - scores.right_count for scores in report.scores.values())
    print(report.markdown())
    print(f"Wrong counts: {own:.1%}, against {min(others):.1%} of the best baseline.\n", flush=True)
    if arguments.drive_data and not arguments.motorways:
        print(by_source(tracer, sweeps))


if __name__ == "__main__":
    main()
