"""Exports a tracer, with a simulated sweep as its example."""

from typing import Any

from drivecore import configs, storage
from drivecore.training.export import export_model
from hrnet_maps.birdseye import birdseye, regions
from hrnet_maps.datasets import labelled
from hrnet_maps.model.network import HierarchicalNetwork, Tensors

_OUTPUTS = (
    *("band", "region_logits", "go_logit", "region", "belief_logit"),
    *("y_m", "on_logit", "evidence", "spread_m"),
)


def export(model: HierarchicalNetwork, out: storage.PathLike) -> dict[str, Any]:
    """Writes a SavedModel from a bird's-eye `image` to what `Tracer.decode` reads; describes it."""
    config = model.config

    def forward(inputs: Tensors) -> Tensors:
        outputs = {name: x for name, x in model(inputs["image"]).items() if name in _OUTPUTS}
        if not config.baseline_only:
            outputs["first_vertex"] = regions.first_vertex(outputs["region"], config)
        return outputs

    example = {"image": birdseye(labelled.unseen_sweeps(1)[0][0], config.image)[None]}
    facts = {"step_m": config.step_m, "config": configs.to_dict(config)}
    return export_model(out, model, forward, example, facts)
