"""Prints how the samplers do on synthetic heat maps with known modes, as a Markdown table.

Usage: python benchmarks/samplers.py [--cases=1000] [--seed=1]
No sampler was tuned on these cases.
"""

import argparse
import functools
import time
from collections import defaultdict

import numpy as np

from rotr_tf.samplers import SAMPLERS, Sampler, paper, scoring
from rotr_tf.samplers.known_modes import Case, make_cases

CONTENDERS: dict[str, Sampler] = {
    **SAMPLERS,
    "paper, 1 m apart": functools.partial(paper.sample, separation_m=1.0),
}
COLUMNS = (
    *("grid", "sampler", "modes recovered", "missed", "calibration error"),
    *("top-1 (m)", "best of 6 (m)", "best of 6, all steps (m)", "ms a target"),
)
BATCH = 50


def measure(sampler: Sampler, cases: list[Case]) -> tuple[list[scoring.Score], float]:
    """Returns the scores of one batch, and the warm seconds a target."""
    arguments = scoring.arguments(cases)
    cells, probability = sampler(*arguments)
    start = time.perf_counter()
    sampler(*arguments)
    seconds = (time.perf_counter() - start) / len(cases)
    return list(map(scoring.score, cases, cells, probability)), seconds


def summarise(scores: list[scoring.Score], seconds: list[float]) -> list[str]:
    """Returns the measured cells of one row."""
    modes, missed = sum(s.modes for s in scores), sum(s.missed for s in scores)
    errors_m = np.mean([(s.top_1_m, s.best_m, s.best_mean_m) for s in scores], axis=0)
    return [
        f"{1 - missed / modes:.1%}",
        f"{missed} of {modes}",
        f"{np.mean([s.calibration for s in scores]):.3f}",
        *(f"{error:.2f}" for error in errors_m),
        f"{1000 * np.median(seconds):.2f}",
    ]


def main() -> None:
    """Runs every sampler on the same cases, at both grid sizes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="for each grid size")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|")
    for size in (64, 128):
        rng = np.random.default_rng([options.seed, size])
        scores: dict[str, list[scoring.Score]] = defaultdict(list)
        seconds = defaultdict(list)
        for done in range(0, options.cases, BATCH):
            cases = make_cases(rng, size, min(BATCH, options.cases - done))
            for name, sampler in CONTENDERS.items():
                batch_scores, batch_seconds = measure(sampler, cases)
                scores[name] += batch_scores
                seconds[name].append(batch_seconds)
        for name in CONTENDERS:
            row = [f"{size} x {size}", name, *summarise(scores[name], seconds[name])]
            print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
