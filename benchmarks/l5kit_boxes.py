"""Times l5kit's BoxRasterizer. `raster.py` runs this in l5kit's own environment."""

import sys
import time

import numpy as np
from l5kit.data import AGENT_DTYPE, FRAME_DTYPE, PERCEPTION_LABEL_TO_INDEX
from l5kit.rasterization.box_rasterizer import BoxRasterizer
from l5kit.rasterization.render_context import RenderContext

boxes = np.load(sys.argv[1])  # [frame, agent, (x, y, heading)], the newest frame first
frames = np.zeros(len(boxes), FRAME_DTYPE)
frames["ego_rotation"] = np.eye(3)
agents = np.zeros(boxes.shape[:2], AGENT_DTYPE)
agents["centroid"], agents["yaw"], agents["extent"] = boxes[..., :2], boxes[..., 2], (4.6, 1.9, 1.5)
agents["track_id"] = np.arange(1, boxes.shape[1] + 1)
agents["label_probabilities"][..., PERCEPTION_LABEL_TO_INDEX["PERCEPTION_LABEL_CAR"]] = 1

context = RenderContext(np.array([128, 128]), np.full(2, 50 / 128), np.full(2, 0.5), True)
rasterizer = BoxRasterizer(context, 0.5, len(boxes) - 1)
seconds = []
for _ in range(5):
    start = time.perf_counter()
    for agent in agents[0]:
        image = rasterizer.rasterize(frames, list(agents), [], agent)
    seconds.append(time.perf_counter() - start)
assert image.any()
print(agents.shape[1] / min(seconds))
