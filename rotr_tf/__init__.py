"""Rules of the Road: forecasts of road users from tracks and a map."""

from typing import TYPE_CHECKING

from drivecore.lazy import lazy_names

if TYPE_CHECKING:
    from drivecore.errors import UserError
    from drivecore.scene import Scene
    from rotr_tf.calls import evaluate, load, plot, predict, read_scenes, train
    from rotr_tf.forecasts import Forecasts
    from rotr_tf.predictor import Predictor
    from rotr_tf.streaming import Stream

__all__ = [
    "Forecasts",
    "Predictor",
    "Scene",
    "Stream",
    "UserError",
    "evaluate",
    "load",
    "plot",
    "predict",
    "read_scenes",
    "train",
]

__getattr__, __dir__ = lazy_names(
    globals(),
    {
        "evaluate": "rotr_tf.calls",
        "load": "rotr_tf.calls",
        "plot": "rotr_tf.calls",
        "predict": "rotr_tf.calls",
        "read_scenes": "rotr_tf.calls",
        "train": "rotr_tf.calls",
        "Predictor": "rotr_tf.predictor",
        "Stream": "rotr_tf.streaming",
        "Forecasts": "rotr_tf.forecasts",
        "Scene": "drivecore.scene",
        "UserError": "drivecore.errors",
    },
)
