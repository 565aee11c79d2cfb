"""Which network a run trains, where that is not simply its preset's."""

from drivecore import configs
from rotr_tf.config import PRESETS, WITH_VECTORS, EncoderConfig, RunConfig

# Settings that vectors and curves would ignore.
_OF_THE_RASTER_NETWORK = {
    "inputs": ("frames", "rows", "columns", "pixel_m", "behind", "zoom_speed_mps", "map_style"),
    "encoder": tuple(vars(EncoderConfig()).keys() - {"code", "blocks"}),
    "head": ("residual", "output_gain", "latent", "temperature"),
}

_CHANGED_IN_PAPER = (
    *(f"model.encoder.{name}" for name in ("strides", "pool", "activation", "standardise")),
    "model.head.output_gain",
    "model.head.posterior_reads",
)


def choose_network(config: RunConfig, stored: RunConfig | None, *, own_encoder: bool) -> RunConfig:
    """Gives `compact` its raster network where a run needs that one.

    Args:
        config: As it was asked for.
        stored: Of the run that is resumed or fine-tuned, whose network decides.
        own_encoder: Whether the caller brings one. Like Grid Map, it reads a raster.
    """
    asked, raster = (configs.flatten(configs.to_dict(c)) for c in (config, stored or RunConfig()))
    if stored is None:
        keys = [f"model.{part}.{n}" for part, own in _OF_THE_RASTER_NETWORK.items() for n in own]
        customised = any(asked[key] != raster[key] for key in keys)
        needed = own_encoder or customised or config.model.head.kind == "grid"
    else:
        needed = stored.model.inputs.form == "raster"
    unset = {key: raster[key] for key, value in WITH_VECTORS.items() if asked[key] == value}
    if config.model.inputs.form == "raster":
        unset.pop("model.head.decoder", None)
    elif not needed:
        return config
    return configs.override(config, {**unset, "form": "raster"})


def fit_to_stored(config: RunConfig, stored: RunConfig) -> RunConfig:
    """Lets `paper` go on from a run of the first release, in which that preset pooled."""
    if stored.model.encoder.standardise or not stored.model.encoder.state_channels:
        return config
    asked, then, preset = (
        configs.flatten(configs.to_dict(c)) for c in (config, stored, PRESETS["paper"])
    )
    unset = (key for key in _CHANGED_IN_PAPER if asked[key] == preset[key])
    return configs.override(config, {key: then[key] for key in unset})
