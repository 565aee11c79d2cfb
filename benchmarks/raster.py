"""The rasteriser beside l5kit's and beside OpenCV, each on one thread, in one run.

    python benchmarks/raster.py [L5KIT_PYTHON]

l5kit needs an environment of its own; WORKSPACE.md says how to make it. The peers are handed their
boxes ready. Except in the rows marked "ready boxes", our rates also include finding the
neighbours, filtering their tracks, and the labels.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numba
import numpy as np
from made_up_traffic import crowd
from measure import best_seconds
from opencv_raster import OpenCvRaster

from drivecore.formats.tracks import native
from drivecore.scene import Scene
from drivecore.tables import markdown_table
from rotr_tf import bundled
from rotr_tf.config import PRESETS, InputConfig
from rotr_tf.datasets.moments import present_at
from rotr_tf.inputs.entities import draw_boxes
from rotr_tf.inputs.examples import draw, make_requests
from rotr_tf.inputs.table import tabulate
from rotr_tf.inputs.view import View

PAPER, COMPACT = PRESETS["paper"].model.inputs, InputConfig()
NOW_S = 3.0
BATCH = 16


def our_rate(scene: Scene, config: InputConfig, threads: int = 1) -> float:
    """Returns examples a second, as training draws them: uint8 rasters and entity lists."""
    table = tabulate([scene])
    requests = make_requests(config, present_at(table.tracks, 0, NOW_S), NOW_S)
    batches = np.array_split(requests, -(-len(requests) // (BATCH * threads)))

    def job() -> None:
        for batch in batches:
            draw([table], batch, config, threads)

    return len(requests) / best_seconds(job, 20)


@numba.njit
def _draw_frames(images: np.ndarray, entities: np.ndarray, view: View) -> None:
    for frame in range(len(images)):
        draw_boxes(images[frame], entities[frame], view)


def our_box_rate(scene: Scene) -> float:
    """Returns examples a second of l5kit's job: from ready boxes to new images of six frames."""
    count = len(scene.tracks)
    drawn = draw([tabulate([scene])], make_requests(PAPER, range(count), NOW_S), PAPER)
    view = View(0.0, 0.0, 1.0, 0.0, 1.0, 1 / PAPER.pixel_m, *PAPER.origin_px)

    def job() -> None:
        for entities in drawn.entities:
            images = np.zeros((PAPER.frames, PAPER.rows, PAPER.columns, 3), np.uint8)
            _draw_frames(images, entities, view)

    return count / best_seconds(job, 20)


def opencv_rate(scene: Scene) -> float:
    """Returns examples a second."""
    table, peer = tabulate([scene]), OpenCvRaster(scene, PAPER)
    drawn = draw([table], make_requests(PAPER, present_at(table.tracks, 0, NOW_S), NOW_S), PAPER)
    cases = list(zip(drawn.pose[:, :2], drawn.entities, strict=True))
    return len(cases) / best_seconds(lambda: all(peer(xy, NOW_S, e).size for xy, e in cases), 2)


def l5kit_rate(scene: Scene, python: str) -> float:
    """Returns examples a second, for the same boxes, frames and size."""
    xy = scene.tracks.xy.reshape(len(scene.tracks), -1, 2)
    step = xy[:, 1] - xy[:, 0]
    heading = np.arctan2(step[:, 1], step[:, 0])
    boxes = np.array([np.column_stack([xy[:, row], heading]) for row in range(30, 0, -5)])
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "boxes.npy"), boxes)
        script = Path(__file__).with_name("l5kit_boxes.py")
        return float(subprocess.check_output([python, script, Path(folder, "boxes.npy")]))


def main() -> None:
    """Prints a Markdown table of examples a second."""
    cv2.setNumThreads(1)
    town = max(
        native.read_scenes(min((bundled.TRAFFIC / "val").glob("*.scenes"))),
        key=lambda scene: len(scene.road_map),
    )
    pairs = []
    for agents in (20, 100) if len(sys.argv) > 1 else ():
        scene = crowd(agents)
        theirs = l5kit_rate(scene, sys.argv[1])
        pairs.append((f"{agents} ready boxes, 6 frames", "l5kit", our_box_rate(scene), theirs))
        pairs.append((f"{agents} raw tracks, 6 frames", "l5kit", our_rate(scene, PAPER), theirs))
    near, wide = crowd(100, 2000), crowd(100, 2000, 20_000)
    for name, scene in {"simulated town": town, "100 agents, 2,000 lanes": near}.items():
        pairs.append((f"full raster, {name}", "OpenCV", our_rate(scene, PAPER), opencv_rate(scene)))
    pairs += [
        (
            "20,000 more lanes out of view",
            "ours without",
            *(our_rate(s, PAPER) for s in (wide, near)),
        ),
        ("2 threads", "ours on 1", our_rate(near, PAPER, 2), our_rate(near, PAPER)),
        (
            "`compact`'s raster, simulated town",
            "`paper`",
            our_rate(town, COMPACT),
            our_rate(town, PAPER),
        ),
    ]
    rows = [[job, f"{a:,.0f}", peer, f"{b:,.0f}", f"{a / b:.2f}"] for job, peer, a, b in pairs]
    print(markdown_table(["job", "ours", "peer", "its rate", "ratio"], rows))


if __name__ == "__main__":
    main()
