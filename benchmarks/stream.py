"""The time and memory of forecasting frame by frame.

    python benchmarks/stream.py [WORKDIR]

Road users of three classes circle among 500 lanes at 10 Hz, with 5 cm of noise. All are targets,
and each takes a new id every 20 s. Frames are dictionaries of arrays.
"""

import sys
import time

import numpy as np
import psutil
from made_up_traffic import crowd

import rotr_tf
from drivecore.tables import markdown_table

FRAMES = 1000
SETTLED = 400
CLASSES = ("vehicle", "cyclist", "pedestrian")


def measure(predictor: rotr_tf.Predictor, count: int) -> list[str]:
    """Returns one line of the table."""
    rng, process = np.random.default_rng(0), psutil.Process()
    stream = predictor.stream(crowd(1, lanes=500).road_map, targets=CLASSES)
    kind, radius_m = np.arange(count) % 3, rng.uniform(20, 80, count)
    start_rad, age = rng.uniform(0, 7, count), rng.integers(0, 200, count)
    wall_s, cpu_s, resident = [], [], []
    for frame in range(FRAMES):
        angle_rad = start_rad + np.take([10, 5, 1.4], kind) * frame / 10 / radius_m
        observations = {
            "track_id": np.arange(count) + count * ((frame + age) // 200),
            "agent_type": np.take(CLASSES, kind),
            "x": radius_m * np.cos(angle_rad) + rng.normal(0, 0.05, count),
            "y": radius_m * np.sin(angle_rad) + rng.normal(0, 0.05, count),
        }
        wall_before, cpu_before = time.perf_counter(), time.process_time()
        assert len(stream.update(frame / 10, observations)) == count
        wall_s.append(time.perf_counter() - wall_before)
        cpu_s.append(time.process_time() - cpu_before)
        resident.append(process.memory_info().rss / 1e6)
    seconds = [*np.quantile(wall_s[SETTLED:], [0.5, 0.99]), np.median(cpu_s[SETTLED:])]
    growth = resident[-1] - resident[SETTLED]
    return [str(count), *(f"{1000 * s:.1f}" for s in seconds), f"{growth:.1f}"]


def main() -> None:
    """Prints a Markdown table."""
    predictor = rotr_tf.load(*sys.argv[1:])
    header = ["road users", "median ms", "99th percentile", "CPU ms", "MB more after a minute"]
    print(markdown_table(header, [measure(predictor, count) for count in (10, 50)]))


if __name__ == "__main__":
    main()
