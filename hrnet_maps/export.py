"""Exports a tracer, with a simulated sweep as its example."""

from typing import Any

from drivecore import configs, storage
from drivecore.training.export import export_model
from hrnet_maps.birdseye import birdseye, regions
from hrnet_maps.datasets import labelled
from hrnet_maps.model.network import Network, Tensors
from hrnet_maps.tracer import DECODERS


def export(model: Network, out: storage.PathLike, format: str = "saved_model") -> dict[str, Any]:
    """Writes the network, from a bird's-eye `image` to what `Tracer.decode` reads; describes it.

    Args:
        model: The Keras network, such as `hrnet_maps.load().model`.
        out: A new or empty folder, or an earlier export, which is replaced.
        format: `saved_model` or `litert`.
    """
    config = model.config
    names, is_recurrent = ("band", *DECODERS[config.design].DECODED), config.design == "recurrent"

    def forward(network: Network, inputs: Tensors) -> Tensors:
        everything = network(inputs["image"])
        outputs = {name: x for name, x in everything.items() if name in names}
        if is_recurrent and not config.baseline_only:
            outputs["first_vertex"] = regions.first_vertex(outputs["region"], config)
        return outputs

    example = {"image": birdseye(labelled.unseen_sweeps(1)[0][0], config.image)[None]}
    facts = {"config": configs.to_dict(config)} | (
        {"step_m": config.step_m} if is_recurrent else {}
    )
    # LiteRT cannot resize the drawing, whose batch axis is also its boundaries'.
    return export_model(out, model, forward, example, facts, format, any_batch=format != "litert")
