"""`--benchmark` beside the challenges' own scorers, on the same forecasts.

    python benchmarks/challenges.py PEER_PYTHON [ARGOVERSE2_FOLDER]

The scorers need an environment of their own; WORKSPACE.md says how to make it. They read the
recordings and `predictions.parquet` themselves. Waymo's records are written with its own package,
from the bundled simulated traffic, with drifting timestamps, missed frames and noisy velocities.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rotr_tf
from drivecore.scene import Scene
from drivecore.tables import markdown_table
from rotr_tf import bundled

STEPS = 91
TOLERANCE = 1e-4  # Waymo's scorer computes in float32.


def waymo_states(scene: Scene, rng: np.random.Generator) -> dict[str, list]:
    """Returns 9 s of a scene as [track, step] states, which are valid where `x` is a number."""
    tracks, time_s = scene.tracks, 5 + np.arange(STEPS) / 10
    xy = np.full((len(tracks), STEPS, 2), np.nan)
    for track, axis in np.ndindex(len(tracks), 2):
        rows = tracks.rows(track)
        seen = tracks.time_s[rows], tracks.xy[rows, axis]
        xy[track, :, axis] = np.interp(time_s, *seen, left=np.nan, right=np.nan)
    velocity = np.gradient(xy, time_s, axis=1) + rng.normal(0, 0.2, xy.shape)
    missed = (rng.random(xy.shape[:2]) < 0.05) & (np.arange(STEPS) > 10)
    xy[missed | np.isnan(velocity[..., 0])] = np.nan
    return {
        "timestamps": np.append(0, rng.normal(0.1, 0.003, STEPS - 1).cumsum()).tolist(),
        "classes": tracks.classes.tolist(),
        "states": np.dstack(
            [xy, np.arctan2(velocity[..., 1], velocity[..., 0]), velocity]
        ).tolist(),
    }


def compare(peer: list[str], benchmark: str, data: Path, out: Path) -> list[list[str]]:
    """Returns a row for each figure of the challenge's scorer."""
    rotr_tf.predict(data, out=out, benchmark=benchmark, pictures=0)
    groups = rotr_tf.evaluate(data, benchmark=benchmark).groups
    printed = subprocess.check_output([*peer, benchmark, data, out / "predictions.parquet"])
    rows = []
    for group, figures in json.loads(printed).items():
        for name, theirs in figures.items():
            ours = groups[group].scores["model"][name]
            label = f"{benchmark}, {group} ({groups[group].cases}), {name}"
            rows.append([label, f"{ours:.5f}", f"{theirs:.5f}", f"{abs(ours - theirs):.0e}"])
    return rows


def main() -> None:
    """Prints a Markdown table, and fails if a figure differs."""
    peer = [sys.argv[1], str(Path(__file__).with_name("challenges_peer.py"))]
    rng = np.random.default_rng(0)
    states = [waymo_states(scene, rng) for scene in rotr_tf.read_scenes(bundled.TRAFFIC / "val")]
    with tempfile.TemporaryDirectory() as name:
        records = Path(name, "simulated.tfrecord")
        subprocess.run([*peer, "write", records], input=json.dumps(states).encode(), check=True)
        rows = compare(peer, "waymo", records, Path(name, "waymo"))
        for folder in sys.argv[2:]:
            rows += compare(peer, "argoverse2", Path(folder), Path(name, "argoverse2"))
    print(markdown_table(["figure", "ours", "theirs", "difference"], rows))
    sys.exit(not all(float(row[-1]) <= TOLERANCE for row in rows))


if __name__ == "__main__":
    main()
