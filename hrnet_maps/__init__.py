"""Hierarchical Recurrent Attention Networks: lane boundaries from LiDAR sweeps."""

from typing import TYPE_CHECKING

from drivecore.lazy import lazy_names

if TYPE_CHECKING:
    from drivecore.errors import UserError
    from drivecore.sweep import Sweep
    from hrnet_maps.calls import evaluate, load, plot, predict, read_sweeps, train
    from hrnet_maps.tracer import Tracer
    from hrnet_maps.tracing import Tracing

__all__ = [
    "Sweep",
    "Tracer",
    "Tracing",
    "UserError",
    "evaluate",
    "load",
    "plot",
    "predict",
    "read_sweeps",
    "train",
]

__getattr__, __dir__ = lazy_names(
    globals(),
    {
        "evaluate": "hrnet_maps.calls",
        "load": "hrnet_maps.calls",
        "plot": "hrnet_maps.calls",
        "predict": "hrnet_maps.calls",
        "read_sweeps": "hrnet_maps.calls",
        "train": "hrnet_maps.calls",
        "Tracer": "hrnet_maps.tracer",
        "Tracing": "hrnet_maps.tracing",
        "Sweep": "drivecore.sweep",
        "UserError": "drivecore.errors",
    },
)
