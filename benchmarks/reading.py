"""Times the reading of a large CSV, in CPU seconds, beside Arrow's bare parse of the same file.

    python benchmarks/reading.py [--rows=7000000] [OTHER_PYTHON]

OTHER_PYTHON is an environment with another version of rotr-tf, to compare with. The table is an
hour of 25 Hz traffic in order of time. A second one has a placeholder in every hundredth row.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drivecore.tables import markdown_table

ROWS_A_TRACK = 1400
REPEATS = 2

_TIMED = """
import logging, resource, sys, time
logging.disable()
{imports}
start = time.process_time()
{work}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""
PARSE = _TIMED.format(
    imports="import pyarrow.csv as csv",
    work="csv.read_csv(sys.argv[1], csv.ReadOptions(use_threads=False))",
)
READ = _TIMED.format(
    imports="from drivecore.formats.sources import find_sources",
    work="list(find_sources(sys.argv[1])[0].read())",
)


def write_traffic(path: Path, rows: int, bad_share: float) -> None:
    """Writes cars at steady speeds, seen with 5 cm of noise."""
    rng = np.random.default_rng(0)
    track, step = np.divmod(np.arange(rows), ROWS_A_TRACK)
    time_ms = 40 * (step + 18 * track)
    speed_mps = rng.uniform(2, 30, track[-1] + 1)[track]
    xy = np.stack([speed_mps * step / 25, 3.5 * (track % 6)]) + rng.normal(0, 0.05, (2, rows))
    xy[:, rng.random(rows) < bad_share] = -9999
    columns = {"track_id": track, "timestamp_ms": time_ms, "agent_type": pa.repeat("car", rows)}
    table = pa.table(columns | dict(zip("xy", xy.round(3), strict=True)))
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(table.take(np.argsort(time_ms, kind="stable")), path, unquoted)


def measure(python: str, code: str, path: Path) -> list[float]:
    """Returns the least CPU seconds of a few fresh processes, and that one's peak in GB."""
    runs = (subprocess.check_output([python, "-P", "-c", code, path]) for _ in range(REPEATS))
    return min(list(map(float, output.split())) for output in runs)


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_python", nargs="?")
    parser.add_argument("--rows", type=int, default=7_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sound, flawed = Path(folder) / "sound.csv", Path(folder) / "flawed.csv"
        write_traffic(sound, arguments.rows, 0)
        write_traffic(flawed, arguments.rows, 0.01)
        jobs = {
            "Arrow's parse alone": (sys.executable, PARSE, sound),
            "rotr-tf": (sys.executable, READ, sound),
            "rotr-tf, 1% placeholders": (sys.executable, READ, flawed),
        }
        if arguments.other_python:
            jobs["the other rotr-tf"] = (arguments.other_python, READ, sound)
        found = {name: measure(*job) for name, job in jobs.items()}
    parse_s = found["Arrow's parse alone"][0]
    rows = [
        [name, f"{s:.2f}", f"{s / parse_s:.2f}", f"{gb:.2f}"] for name, (s, gb) in found.items()
    ]
    print(markdown_table([f"{arguments.rows:,} rows", "CPU s", "ratio to Arrow", "peak GB"], rows))


if __name__ == "__main__":
    main()
