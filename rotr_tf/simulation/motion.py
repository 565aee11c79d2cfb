"""Turns SUMO's steps into smooth, individual movement.

SUMO keeps to the lane's centre line and switches acceleration at once. Here each journey is split
into a path and the progress along it. The path is rounded and wanders; the progress is smoothed
and runs a little early or late, which varies the speed but leaves a waiting vehicle at rest.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import interpolate

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from drivecore.scene import AgentClass
from rotr_tf.simulation import curves
from rotr_tf.simulation.drivers import Body
from rotr_tf.simulation.engine import STEP_S, Journey

_RUN_OUT_M = 20.0
_PATH_STEP_M = 1.0
_FEWEST_STEPS = 6


@dataclasses.dataclass(frozen=True, eq=False)
class Traffic:
    """The truth about every road user, at the frames of a recording.

    Attributes:
        bodies: [agent] what each is.
        time_s: [frame] increasing.
        xy: [agent, frame, xy] centres in metres, NaN where the agent is absent.
        heading_rad: [agent, frame] NaN where the agent is absent.
    """

    bodies: Sequence[Body]
    time_s: FloatArray
    xy: FloatArray
    heading_rad: FloatArray

    @property
    def size_m(self) -> FloatArray:
        """[agent, (length, width)]."""
        return np.array([(body.length_m, body.width_m) for body in self.bodies]).reshape(-1, 2)


def naturalise(journeys: Sequence[Journey], time_s: FloatArray, rng: Generator) -> Traffic:
    """Returns the smoothed journeys at the [frame] times `time_s`."""
    journeys = [journey for journey in journeys if len(journey.time_s) >= _FEWEST_STEPS]
    xy = np.full((len(journeys), len(time_s), 2), np.nan)
    heading_rad = np.full(xy.shape[:2], np.nan)
    for agent, journey in enumerate(journeys):
        # Smoothing knows too little at the two ends.
        present = (time_s >= journey.time_s[2]) & (time_s <= journey.time_s[-3])
        along_m, path = _path(journey, rng)
        progress_m = _progress(journey, time_s[present], rng) - journey.body.length_m / 2
        xy[agent, present] = curves.interpolate(progress_m, along_m, path)
        heading_rad[agent, present] = np.interp(progress_m, along_m, curves.headings_of(path))
    return Traffic([journey.body for journey in journeys], time_s, xy, heading_rad)


def _path(journey: Journey, rng: Generator) -> tuple[FloatArray, FloatArray]:
    """Returns [point] distances from the journey's start, and the [point, xy] path there."""
    front = journey.front_xy
    behind, ahead = _RUN_OUT_M * curves.direction(journey.heading_rad[[0, -1]])
    corners = np.concatenate([[front[0] - behind], front, [front[-1] + ahead]])
    corners_m = arc_length(corners) - _RUN_OUT_M
    along_m = np.arange(corners_m[0], corners_m[-1], _PATH_STEP_M)
    walks = journey.body.agent_class is AgentClass.PEDESTRIAN
    rounding_m = 1.0 if walks else rng.uniform(2.0, 4.0)
    path = curves.smoothed(curves.interpolate(along_m, corners_m, corners), rounding_m)

    top_speed_mps = np.diff(corners_m[1:-1]).max() / STEP_S
    sway_m = max(10.0, top_speed_mps * rng.uniform(1.2, 2.5))
    wander = curves.smooth_noise(along_m.shape, sway_m / _PATH_STEP_M, rng)
    return along_m, curves.shifted(path, rng.normal(0, 0.22) + rng.uniform(0.1, 0.35) * wander)


def _progress(journey: Journey, time_s: FloatArray, rng: Generator) -> FloatArray:
    """Returns [frame] the distance of the front from the journey's start, in metres."""
    along_m = curves.smoothed(arc_length(journey.front_xy), rng.uniform(0.5, 1.0) / STEP_S)
    speed_mps = np.gradient(along_m, STEP_S)
    slow, quick = (curves.smooth_noise(along_m.shape, s / STEP_S, rng) for s in (3.0, 1.0))
    # Fast drivers vary their speed by no more metres a second than slow ones.
    restlessness = rng.uniform(0.4, 1.4) / max(1.0, np.percentile(speed_mps, 75) / 9)
    lead_s = restlessness * (0.2 * slow + 0.03 * quick)
    clock_s = interpolate.CubicSpline(journey.time_s, journey.time_s + lead_s)(time_s)
    return interpolate.CubicSpline(journey.time_s, along_m)(clock_s)
