"""Peak memory of `rotr train` on a usual dataset and on ten times as much.

python benchmarks/scale.py [SCENES]

It writes 2,500 and 25,000 made-up scenes like Argoverse 1's, which take 1.5 GB in the temporary
folder. Each run starts with an empty cache, so it converts the files too. The peak is that of the
training process; the workers that convert have ended before the network is built.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import run_command
from pyarrow import csv

from drivecore.tables import markdown_table

STEPS = 300
TRACKS, FRAMES = 24, 50
CITY_M = 5000.0


def write_scenario(path: Path, seed: int) -> None:
    """Writes 5 s at 10 Hz of cars somewhere in a city. The first is the marked target."""
    random, time_s = np.random.default_rng(seed), np.arange(FRAMES) / 10
    start = random.uniform(0, CITY_M, 2) + random.uniform(-40, 40, (TRACKS, 1, 2))
    velocity, change = random.normal(0, [[[[5.0]]], [[[0.3]]]], (2, TRACKS, 1, 2))
    xy = start + velocity * time_s[:, None] + change * time_s[:, None] ** 2
    x, y = np.round(xy + random.normal(0, 0.05, xy.shape), 3).reshape(-1, 2).T
    track = np.repeat(np.arange(TRACKS), FRAMES)
    columns = {
        "TIMESTAMP": np.tile(time_s, TRACKS),
        "TRACK_ID": track,
        "OBJECT_TYPE": pa.array(["AGENT", "OTHERS"]).take(np.minimum(track, 1)),
        "X": x,
        "Y": y,
        "CITY_NAME": pa.repeat("CITY", len(track)),
    }
    csv.write_csv(pa.table(columns), path)


def main(usual: int = 2500) -> None:
    """Prints a Markdown table."""
    rows, peaks = [], []
    with tempfile.TemporaryDirectory() as name:
        (data := Path(name, "data")).mkdir()
        for written, scenes in [(0, usual), (usual, 10 * usual)]:
            for index in range(written, scenes):
                write_scenario(data / f"{index}.csv", index)
            os.environ["ROTR_CACHE"] = f"{name}/cache-{scenes}"
            flags = f"--data={data}", f"--workdir={name}/run-{scenes}", f"--steps={STEPS}"
            seconds, megabytes = run_command("rotr", "train", *flags)
            peaks.append(megabytes)
            ratio = megabytes / peaks[0]
            rows.append([f"{scenes:,}", f"{seconds:.0f}", f"{megabytes:,.0f}", f"{ratio:.2f}"])
    print(markdown_table(["scenes", f"seconds, {STEPS} steps", "peak MB", "ratio"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
