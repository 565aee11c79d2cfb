"""The challenges' own scorers, run by `challenges.py` in their own environment."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

WAYMO_TYPES = {"vehicle": 1, "pedestrian": 2, "cyclist": 3}
WAYMO_TYPE_OF_CLASS = (1, 3, 2, 4)
WAYMO_LIMITS_M = {3: 1.0, 5: 1.8, 8: 3.0}
PRESENT = 10


def forecasts_in(path: str) -> dict:
    """Returns [mode, step, xy] and [mode] probabilities by scene and track."""
    targets = pd.read_parquet(path).groupby(["scene_id", "track_id"])
    return {
        key: (np.stack([np.stack(rows.x), np.stack(rows.y)], -1), rows.probability.to_numpy())
        for key, rows in targets
    }


def argoverse2(folder: str, predictions: str) -> dict:
    """Scores each focal track by its mode with the lowest final error."""
    from av2.datasets.motion_forecasting import scenario_serialization
    from av2.datasets.motion_forecasting.eval import metrics

    forecasts, rows = forecasts_in(predictions), []
    for path in Path(folder).rglob("scenario_*.parquet"):
        scenario = scenario_serialization.load_argoverse_scenario_parquet(path)
        (focal,) = (one for one in scenario.tracks if one.track_id == scenario.focal_track_id)
        truth = np.array([state.position for state in focal.object_states if not state.observed])
        xy, probability = forecasts.pop((scenario.scenario_id, focal.track_id))
        rows.append({})
        for k in (1, 6):
            figures = {
                "min_ade": metrics.compute_ade(xy[:k], truth),
                "min_fde": metrics.compute_fde(xy[:k], truth),
                "miss_rate": metrics.compute_is_missed_prediction(xy[:k], truth),
                "brier_min_fde": metrics.compute_brier_fde(xy[:k], truth, probability[:k], True),
            }
            best = figures["min_fde"].argmin()
            rows[-1] |= {f"k{k}/{name}": float(each[best]) for name, each in figures.items()}
    assert not forecasts, "only focal tracks are to be forecast"
    return {"focal": pd.DataFrame(rows).mean().to_dict()}


def write(path: str) -> None:
    """Writes the scenes on the standard input as records. Whoever is present is a target."""
    import tensorflow as tf
    from waymo_open_dataset.protos.scenario_pb2 import Scenario

    names = ("center_x", "center_y", "heading", "velocity_x", "velocity_y")
    with tf.io.TFRecordWriter(path) as records:
        for number, scene in enumerate(json.load(sys.stdin)):
            scenario = Scenario(scenario_id=str(number), current_time_index=PRESENT)
            scenario.timestamps_seconds.extend(scene["timestamps"])
            for index, kind in enumerate(scene["classes"]):
                track = scenario.tracks.add(id=index, object_type=WAYMO_TYPE_OF_CLASS[kind])
                for state in scene["states"][index]:
                    valid = not np.isnan(state[0])
                    values = dict(zip(names, state if valid else [-1] * 5, strict=True))
                    track.states.add(valid=valid, **values)
                if track.states[PRESENT].valid:
                    scenario.tracks_to_predict.add(track_index=index)
            records.write(scenario.SerializeToString())


def waymo(path: str, predictions: str) -> dict:
    """Runs the publisher's op with the challenge's configuration, each target as a scenario."""
    import tensorflow as tf
    from waymo_open_dataset.metrics.ops import py_metrics_ops
    from waymo_open_dataset.protos.motion_metrics_pb2 import MotionMetricsConfig
    from waymo_open_dataset.protos.scenario_pb2 import Scenario

    forecasts, targets = forecasts_in(predictions), []
    for record in tf.data.TFRecordDataset(path).as_numpy_iterator():
        scenario = Scenario.FromString(record)
        for track in (scenario.tracks[one.track_index] for one in scenario.tracks_to_predict):
            states = [
                (s.center_x, s.center_y, 1, 1, s.heading, s.velocity_x, s.velocity_y, s.valid)
                for s in track.states
            ]
            forecast = forecasts.pop((scenario.scenario_id, str(track.id)))
            targets.append((*forecast, states, track.object_type))
    assert not forecasts, "only the tracks to predict are to be forecast"
    xy, probability, states, types = (np.array(one)[:, None] for one in zip(*targets, strict=True))
    config = MotionMetricsConfig(
        track_steps_per_second=10,
        prediction_steps_per_second=2,
        track_history_samples=PRESENT,
        track_future_samples=80,
        speed_lower_bound=1.4,
        speed_upper_bound=11.0,
        speed_scale_lower=0.5,
        speed_scale_upper=1.0,
        max_predictions=6,
    )
    for second, limit_m in WAYMO_LIMITS_M.items():
        config.step_configurations.add(
            measurement_step=2 * second - 1,
            lateral_miss_threshold=limit_m,
            longitudinal_miss_threshold=2 * limit_m,
        )
    min_ade, min_fde, miss_rate, _, precision = py_metrics_ops.motion_metrics(
        prediction_trajectory=xy[:, :, :, None].astype(np.float32),
        prediction_score=probability.astype(np.float32),
        ground_truth_trajectory=states[..., :7].astype(np.float32),
        ground_truth_is_valid=states[..., 7] > 0,
        prediction_ground_truth_indices=np.zeros((len(xy), 1, 1), np.int64),
        prediction_ground_truth_indices_mask=np.ones((len(xy), 1, 1), bool),
        object_type=types,
        config=config.SerializeToString(),
    )
    figures = {"min_ade": min_ade, "min_fde": min_fde, "miss_rate": miss_rate, "map": precision}
    return {
        kind: {
            f"{name}_{second}s": float(values[3 * (number - 1) + index])
            for name, values in figures.items()
            for index, second in enumerate(WAYMO_LIMITS_M)
        }
        for kind, number in WAYMO_TYPES.items()
        if number in types
    }


if __name__ == "__main__":
    job = {"argoverse2": argoverse2, "waymo": waymo, "write": write}[sys.argv[1]]
    if (result := job(*sys.argv[2:])) is not None:
        print(json.dumps(result))
