"""Cloning and DAgger beside the `imitation` library: returns, and CPU time on one thread.

    python benchmarks/cloning.py IMITATION_PYTHON FOLDER [--redo pixels:ours] [--seeds 5]

IMITATION_PYTHON is the interpreter of an environment with `imitation`; see WORKSPACE.md. Each task,
method and side runs in a fresh process and is kept in FOLDER, so a stopped run goes on from there.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from cloning_tasks import TASKS, mean_return

from drivecore import storage
from drivecore.tables import markdown_table

RUNS = [
    ("pendulum", "cloning"),
    ("pendulum", "dagger"),
    ("acrobot", "cloning"),
    ("acrobot", "dagger"),
    ("pixels", "cloning"),
]
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"],
    "1",
)


def measure(options: argparse.Namespace, task: str, method: str, side: str) -> dict:
    """Returns one side's figures, from the folder if they are there."""
    file = options.folder / f"{task}-{method}-{side}-{options.seeds}.json"
    if not file.exists() or {task, side, f"{task}:{side}"} & set(options.redo):
        python = sys.executable if side == "ours" else options.imitation_python
        script = Path(__file__).with_name(f"cloning_{side}.py")
        command = [python, script, task, method, *map(str, range(options.seeds))]
        done = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        storage.write_text(file, done.stdout.splitlines()[-1])
    return json.loads(file.read_text())


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imitation_python")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--redo", nargs="*", default=[], help="TASK, ours, peer, or TASK:SIDE")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    experts = {
        name: [mean_return(task, None, seed) for seed in range(options.seeds)]
        for name, task in TASKS.items()
    }
    rows, starts_s = [], []
    for task, method in RUNS:
        ours, peer = (measure(options, task, method, side) for side in ("ours", "peer"))
        returns = [experts[task], ours["returns"], peer["returns"]]
        ours_s, peer_s = np.mean(ours["seconds"]), np.mean(peer["seconds"])
        cells = [f"{np.mean(each):,.0f} ± {np.std(each, ddof=1):.0f}" for each in returns]
        rows.append(
            [task, method, *cells, f"{ours_s:.1f}", f"{peer_s:.1f}", f"{ours_s / peer_s:.2f}"]
        )
        starts_s.append((ours["start_s"], peer["start_s"]))
    header = ["task", "method", "expert", "ours", "imitation", "our CPU s", "its CPU s", "ratio"]
    print(markdown_table(header, rows))
    print("Imports, not counted above: {:.1f} s and {:.1f} s".format(*np.median(starts_s, axis=0)))


if __name__ == "__main__":
    main()
