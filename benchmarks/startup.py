"""Times a small job and a warm call, beside another install of this package such as a release.

    python benchmarks/startup.py OTHER_VENV/bin SWEEP

SWEEP is one LiDAR file. The scene is a simulated one with its map. A first run starts from empty
caches. The two installs take turns, and each figure is the median of its runs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
from measure import run_command

from drivecore.tables import markdown_table

_RUNS = 3
# In the words of the first release, so that any install can run it.
_WARM = """
import statistics, sys, timeit
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.formats.sources import find_sources
from hrnet_maps.tracer import Tracer
from rotr_tf.predictor import Predictor

scene, sweep = next(find_sources(sys.argv[1])[0].read()), read_sweep(sys.argv[2])
predictor, tracer = Predictor.load(), Tracer.load()
for job in (lambda: predictor.predict(scene, 10.0), lambda: tracer.trace(sweep)):
    print(1000 * statistics.median(timeit.repeat(job, number=1, repeat=60)))
"""


def row(name: str, ours: float, theirs: float, memory: tuple[str, str] = ("", "")) -> list[str]:
    """Returns one line of the table."""
    return [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", *memory]


def main() -> None:
    """Prints the table."""
    installs, sweep = (Path(sys.executable).parent, Path(sys.argv[1])), sys.argv[2]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "one.scenes")
        # Cut from the other install's sample, since an older one cannot read ours.
        ask = [installs[1] / "python", "-c", "from rotr_tf import bundled; print(bundled.TRAFFIC)"]
        traffic = Path(subprocess.check_output(ask, cwd=folder, text=True).strip())
        pq.write_table(pq.read_table(traffic / "val/000000.scenes").slice(0, 1), scene)

        def run(install: Path, program: str, *flags: str) -> tuple[float, float]:
            caches = str(Path(folder, str(installs.index(install)), program))
            own = dict.fromkeys(("NUMBA_CACHE_DIR", "ROTR_CACHE", "MPLCONFIGDIR"), caches)
            with mock.patch.dict(os.environ, own):
                out = f"--out={tempfile.mkdtemp(dir=folder)}"
                return run_command(str(install / program), "predict", out, *flags)

        for job in (("rotr", f"--data={scene}", "--now_s=10"), ("hrnet", f"--data={sweep}")):
            for name, pictures, runs in (
                ("first run", 1, 1),
                ("--pictures=0", 0, _RUNS),
                ("with a picture", 1, _RUNS),
            ):
                turns = [
                    [run(one, *job, f"--pictures={pictures}") for one in installs]
                    for _ in range(runs)
                ]
                (ours, our_mb), (theirs, their_mb) = (
                    map(statistics.median, zip(*side, strict=True))
                    for side in zip(*turns, strict=True)
                )
                rows.append(
                    row(
                        f"`{job[0]} predict`, {name}, s",
                        ours,
                        theirs,
                        (f"{our_mb:.0f}", f"{their_mb:.0f}"),
                    )
                )

        warm = (
            subprocess.check_output([one / "python", "-c", _WARM, scene, sweep], cwd=folder).split()
            for one in installs
        )
        for name, *pair in zip(("Predictor.predict", "Tracer.trace"), *warm, strict=True):
            rows.append(row(f"`{name}`, warm, ms", *map(float, pair)))
    print(markdown_table(["", "this", "other", "times as fast", "this, MB", "other, MB"], rows))


if __name__ == "__main__":
    main()
