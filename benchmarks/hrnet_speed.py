"""Times each stage from points to polylines beside the baseline's, and watches the memory.

    python benchmarks/hrnet_speed.py SWEEPS [--model=WORKDIR] [--repeats=1000]

SWEEPS is a file or a folder, read beforehand. Times are warm medians: by the wall clock, and in
brackets the CPU time of all threads together, which a busy machine disturbs much less.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import psutil

from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep
from drivecore.tables import markdown_table
from hrnet_maps.birdseye import birdseye
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.evaluation.baselines import Baseline, extract_lines
from hrnet_maps.tracer import Tracer

_TIMED = 50


def timed(job: Callable[[Any], Any], inputs: Sequence[Any]) -> tuple[list[Any], str]:
    """Returns the job's result for each input, and its median milliseconds."""
    results, seconds = [job(one) for one in inputs], []
    for one in itertools.islice(itertools.cycle(inputs), _TIMED):
        wall, cpu = time.perf_counter(), time.process_time()
        job(one)
        seconds.append((time.perf_counter() - wall, time.process_time() - cpu))
    return results, "{:.1f} ({:.1f})".format(*1e3 * np.median(seconds, axis=0))


def stages(tracer: Tracer, sweeps: Sequence[Any]) -> str:
    """Returns a table of milliseconds."""
    baseline = Baseline(tracer.model)

    def image_of(sweep: Any) -> Any:
        return birdseye(Levelling(sweep).levelled(), tracer.image)

    def decode(batch: Any) -> Any:
        return tracer.decode({name: value[0] for name, value in batch.items()})

    images, image_ms = timed(image_of, sweeps)
    outputs, network_ms = timed(tracer.run, [{"image": image[None]} for image in images])
    chances, segment_ms = timed(baseline.segment, images)

    def lines(segmented: Any) -> Any:
        return extract_lines(segmented, 0.5, baseline.grid)

    whole = timed(lambda sweep: lines(baseline.segment(image_of(sweep))), sweeps)
    rows = [
        ["levelling and bird's-eye image", image_ms, image_ms],
        ["network", network_ms, segment_ms],
        ["post-processing", timed(decode, outputs)[1], timed(lines, chances)[1]],
        ["points to polylines, timed whole", timed(tracer.trace, sweeps)[1], whole[1]],
    ]
    return markdown_table(["ms a sweep", "model", "baseline"], rows)


def main() -> None:
    """Prints the table, and then the resident memory as sweeps go by."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sweeps")
    parser.add_argument("--model")
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    tracer = Tracer.load(arguments.model)
    sweeps = [read_sweep(path) for path in find_sweeps(arguments.sweeps)[:_TIMED]]
    print(f"{np.mean([len(sweep.xyz) for sweep in sweeps]):,.0f} points a sweep")
    print(stages(tracer, sweeps))
    for count, sweep in zip(range(1, arguments.repeats + 1), itertools.cycle(sweeps), strict=False):
        tracer.trace(sweep)
        if count in (10, 100, arguments.repeats // 2, arguments.repeats):
            print(f"after {count:,} sweeps: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
