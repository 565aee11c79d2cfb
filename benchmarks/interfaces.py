"""Time and peak memory of every command and main library call, cold and warm, at three sizes.

    python benchmarks/interfaces.py [rotr hrnet human-input hour library]

Cold is the first use after an install: no kernel is compiled and no data is cached. Warm is a new
process with compiled kernels, on data that is new to it. For a library call they are the first call
in a process and a later one.
"""

import dataclasses
import functools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from made_up_traffic import crowd, write_long_csv
from measure import best_seconds, run_command

from drivecore.formats.tracks import native
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from rotr_tf import bundled

SIZES = (1, 50, 500)
Rows = Iterator[list[str]]


def row(folder: Path, command: str, sizes: tuple[int, ...] = SIZES, *, cold: bool = True) -> list:
    """Runs a command, in which `{n}` is the size, `{in}` the inputs and `{out}` a new folder."""

    def cell(size: int, caches: Path) -> str:
        own = {"NUMBA_CACHE_DIR": str(caches), "ROTR_CACHE": tempfile.mkdtemp(dir=folder)}
        places = {"n": size, "in": folder, "out": tempfile.mkdtemp(dir=folder)}
        with mock.patch.dict(os.environ, own):
            seconds, megabytes = run_command(*(word.format_map(places) for word in command.split()))
        return f"{seconds:.{2 if seconds < 1 else 1}f} s, {megabytes / 1000:.1f} GB"

    caches = Path(tempfile.mkdtemp(dir=folder))
    cells = [cell(sizes[0], caches) if cold else "", *(cell(size, caches) for size in sizes)]
    shown = (word for word in command.split() if "{" not in word)
    print(command, cells, file=sys.stderr, flush=True)
    return [f"`{' '.join(shown)}`", *cells, *[""] * (len(SIZES) - len(sizes))]


def rotr(folder: Path) -> Rows:
    """Sizes are scenes, each 20 s of simulated traffic."""
    sample = native.read_scenes(min((bundled.TRAFFIC / "val").glob("*.scenes")))
    for count in SIZES:
        for index in range(count):
            scene = dataclasses.replace(sample[index % len(sample)], scene_id=str(index))
            native.write_scenes(folder / f"scenes{count}/{index}.scenes", [scene])
    data = "--data={in}/scenes{n}"
    yield row(folder, "rotr train --help", (1,), cold=False)
    yield row(folder, f"rotr predict {data} --out={{out}}")
    yield row(folder, f"rotr evaluate --now_s=10 {data} --out={{out}}")
    yield row(folder, f"rotr prepare {data} --out={{out}}")
    yield row(folder, f"rotr train --steps=20 {data} --val_data={{in}}/scenes1 --workdir={{out}}")
    yield row(folder, "rotr ablate --steps=20 --seeds=0 --variants=grid --workdir={out}", (1,))
    yield row(folder, "rotr export --out={out}", (1,))
    yield row(folder, "rotr simulate --scenes={n} --out={out}")


def hrnet(folder: Path) -> Rows:
    """Sizes are simulated sweeps."""
    for count in SIZES:
        run_command("hrnet", "simulate", f"--sweeps={count}", f"--out={folder}/sweeps{count}")
    data = "--data={in}/sweeps{n}"
    yield row(folder, "hrnet simulate --sweeps={n} --out={out}")
    yield row(folder, f"hrnet predict {data} --out={{out}}")
    yield row(folder, f"hrnet evaluate {data} --out={{out}}")
    yield row(folder, f"hrnet train --steps=5 {data} --workdir={{out}}")
    yield row(folder, f"hrnet correct --add=0,2 {data}/000000.bin --out={{out}}", (1,))
    yield row(folder, "hrnet export --out={out}", (1,))


def human_input(folder: Path) -> Rows:
    """The `quick` presets, which compile no kernel."""
    for verb in ("cloning", "irl", "interaction", "fleet"):
        yield row(folder, f"human-input {verb} --out={{out}}", (1,), cold=False)


def hour(folder: Path) -> Rows:
    """One CSV file of an hour at 25 Hz: 5,000 tracks in 5 million rows."""
    write_long_csv(folder / "hour.csv")
    for verb in ("train --steps=100 --workdir", "evaluate --every_s=10 --out", "predict --out"):
        yield row(folder, f"rotr {verb}={{out}} --data={{in}}/hour.csv", (1,))


def library(_: Path) -> Rows:
    """Sizes are vehicles in a scene with 500 lanes, and thousands of points in a sweep."""
    from hrnet_maps.datasets.labelled import unseen_sweeps
    from hrnet_maps.tracer import Tracer
    from rotr_tf.predictor import Predictor

    def calls(name: str, jobs: list[Callable[[], object]]) -> list[str]:
        start = time.perf_counter()
        jobs[0]()
        seconds = [time.perf_counter() - start, *(best_seconds(job, 10) for job in jobs)]
        memory = f", {psutil.Process().memory_info().rss / 1e9:.1f} GB"
        cells = [f"{1000 * one:,.0f} ms" for one in seconds]
        return [f"`{name}`", *cells[:-1], cells[-1] + memory]

    predictor, tracer, (sweep, _) = Predictor.load(), Tracer.load(), unseen_sweeps(1)[0]
    scenes = [crowd(size, 500) for size in SIZES]
    yield calls("Predictor.predict", [functools.partial(predictor.predict, s, 3.0) for s in scenes])
    clouds = [resized(sweep, 1000 * size) for size in SIZES]
    yield calls("Tracer.trace", [functools.partial(tracer.trace, cloud) for cloud in clouds])


def resized(sweep: Sweep, points: int) -> Sweep:
    """Returns a sweep with so many points, drawn from another's and moved a little."""
    random = np.random.default_rng(0)
    chosen = random.integers(len(sweep.xyz), size=points)
    xyz = sweep.xyz[chosen] + random.normal(0, 0.01, (points, 3)).astype(np.float32)
    return Sweep(sweep.sweep_id, xyz, sweep.intensity[chosen])


def main() -> None:
    """Prints a Markdown table for each part."""
    parts = {part.__name__: part for part in (rotr, hrnet, human_input, hour, library)}
    header = ["", "cold, 1", *(f"warm, {size}" for size in SIZES)]
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            part = parts[name.replace("-", "_")]
            print(part.__doc__, markdown_table(header, list(part(Path(folder)))), "", sep="\n\n")


if __name__ == "__main__":
    main()
