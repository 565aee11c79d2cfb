"""CPU time to read a sweep and to draw its bird's-eye image: python benchmarks/sweeps.py FILE..."""

import statistics
import sys
import time
from collections.abc import Callable

from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.tables import markdown_table
from hrnet_maps.birdseye import PAPER, BirdseyeConfig, birdseye

_REPEATS = 51


def _median_ms(work: Callable[[], object]) -> str:
    times = []
    for _ in range(_REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return f"{1e3 * statistics.median(times):.1f}"


def _row(path: str) -> list[str]:
    sweep = read_sweep(path)
    return [
        sweep.sweep_id,
        f"{len(sweep.xyz):,}",
        _median_ms(lambda: read_sweep(path)),
        _median_ms(lambda: birdseye(sweep, BirdseyeConfig())),
        _median_ms(lambda: birdseye(sweep, PAPER)),
    ]


if __name__ == "__main__":
    header = ["Sweep", "Points", "Reading, ms", "Default image, ms", "Paper's image, ms"]
    print(markdown_table(header, map(_row, sys.argv[1:])))
