"""Counts the failure that the paper reports: a mode that drives into oncoming traffic."""

import numpy as np
from scipy.spatial import KDTree

from drivecore import geometry
from drivecore.arrays import BoolArray, FloatArray
from drivecore.roadmap import CENTRE_LINES, RoadMap
from rotr_tf.datasets.splits import Subset
from rotr_tf.predictor import Predictor

_SHOWN_PROBABILITY = 0.05
_ON_LANE_M = 1.75
_NEAREST_POINTS = 16
_STEADY_MPS = 2.0
_HEAD_ON_COSINE = -0.7
_MOMENTS = 3


def wrong_way_share(predictor: Predictor, subset: Subset) -> float | None:
    """Returns the share of forecasts on the move with a likely mode that ends against a lane.

    It samples a few moments of each scene that has lanes, and is None if there are none.
    """
    found: list[bool] = []
    for scene in (scene for shard in subset.shards for scene in subset.read(int(shard))):
        if not np.isin(scene.road_map.kinds, CENTRE_LINES).any() or len(predictor.inputs.t_s) < 2:
            continue
        times_s = np.linspace(0, scene.duration_s, _MOMENTS + 2)[1:-1]
        parts = list(predictor.predict_times(scene, times_s))
        xy = np.concatenate([forecasts.xy for forecasts in parts])
        likely = np.concatenate([forecasts.probability for forecasts in parts]) > _SHOWN_PROBABILITY
        velocity = (xy[:, :, -1] - xy[:, :, -2]) / predictor.inputs.step_s
        judged = likely & (np.linalg.norm(velocity, axis=-1) > _STEADY_MPS)
        wrong = judged & against_traffic(scene.road_map, xy[:, :, -1], velocity)
        found += wrong.any(axis=1)[judged.any(axis=1)].tolist()
    return float(np.mean(found)) if found else None


def against_traffic(road_map: RoadMap, xy: FloatArray, velocity: FloatArray) -> BoolArray:
    """Returns [...] whether each point lies on an oncoming lane, and on none that goes its way."""
    lanes = map(road_map.points, np.flatnonzero(np.isin(road_map.kinds, CENTRE_LINES)).tolist())
    lines = [geometry.resample(lane, 2 + int(geometry.arc_length(lane)[-1])) for lane in lanes]
    tree = KDTree(np.concatenate([line[1:] for line in lines]))
    directions = np.concatenate([*(np.diff(line, axis=0) for line in lines), np.zeros((1, 2))])
    # A missing neighbour gets the index after the last, whose direction is zero.
    _, nearest = tree.query(xy, _NEAREST_POINTS, distance_upper_bound=_ON_LANE_M)
    agreement = np.einsum("...ki,...i->...k", directions[nearest], velocity)
    speed = np.linalg.norm(velocity, axis=-1, keepdims=True)
    head_on = agreement < _HEAD_ON_COSINE * speed * np.linalg.norm(directions[nearest], axis=-1)
    return head_on.any(axis=-1) & ~(agreement > 0).any(axis=-1)
