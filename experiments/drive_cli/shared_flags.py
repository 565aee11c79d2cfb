"""Flags that several scripts have."""

from collections.abc import Callable
from typing import Any

from absl import flags

from drivecore.errors import PartlyDone


def define_set(flag_values: flags.FlagValues) -> Callable[[], dict[str, Any]]:
    """Defines `--set`, and returns a function that gives its changes."""
    text = "key=value, for any configuration field, as in train.batch_size=64. May be repeated."
    settings = flags.DEFINE_multi_string("set", [], text, flag_values=flag_values)

    def changes() -> dict[str, Any]:
        from drivecore import configs

        return configs.parse_changes(settings.value)

    return changes


def define_model(flag_values: flags.FlagValues) -> None:
    """Defines which model runs, and on what."""
    model = "Workdir of a training run. Default: the bundled weights."
    flags.DEFINE_string("model", None, model, flag_values)
    runtime = (
        "auto runs compact models on LiteRT, on the CPU. tensorflow uses a GPU if there is one."
    )
    flags.DEFINE_enum("runtime", "auto", ["auto", "litert", "tensorflow"], runtime, flag_values)


def report_folder(flag_values: flags.FlagValues, default: str) -> str:
    """Returns where an evaluation is saved: `--out`, else the model's workdir, else `default`."""
    model = None if flag_values.model == "bundled" else flag_values.model
    return str(flag_values.out or model or default)


def print_report(evaluate: Callable[[], object], folder: str) -> None:
    """Runs an evaluation and prints its tables, also if some files were bad."""
    saved = f"Saved as metrics.md and metrics.json in {folder}"
    try:
        print(evaluate(), saved, sep="\n")
    except PartlyDone as error:
        print(error.result, saved, sep="\n")
        raise


def define_forecast(flag_values: flags.FlagValues) -> Callable[[], dict[str, Any]]:
    """Defines the moments, targets and times, and returns a function that gives them by name."""
    now_s = "Moments to forecast from, in seconds after each scene's earliest timestamp."
    every_s = "Forecast every so many seconds instead."
    targets = (
        "Classes to forecast besides marked tracks: vehicle, cyclist, pedestrian, other. "
        "Default: vehicle, or cyclist and pedestrian if the data has no vehicles."
    )
    horizon_s = "Seconds to forecast, up to 8 with the bundled weights. Default: the model's own."
    step_s = "Seconds between the points of a forecast. Default: the model's own."
    benchmark = "Use this challenge's targets and times, and in `evaluate` its metrics."
    defined = (
        flags.DEFINE_list("now_s", [], now_s, flag_values=flag_values),
        flags.DEFINE_float("every_s", None, every_s, flag_values=flag_values),
        flags.DEFINE_list("targets", None, targets, flag_values=flag_values),
        flags.DEFINE_float("horizon_s", None, horizon_s, flag_values=flag_values),
        flags.DEFINE_float("step_s", None, step_s, flag_values=flag_values),
        flags.DEFINE_enum("benchmark", None, ["argoverse2", "waymo"], benchmark, flag_values),
    )
    return lambda: {flag.name: flag.value for flag in defined}


def define_export(flag_values: flags.FlagValues) -> None:
    """Defines what to export, and where to."""
    flags.DEFINE_string("model", None, "A workdir. Default: the bundled weights.", flag_values)
    out = "A new folder or bucket path, or an earlier export to replace."
    flags.DEFINE_string("out", None, out, flag_values, required=True)
    forms = ["saved_model", "litert"]
    flags.DEFINE_enum("format", forms[0], forms, "For TensorFlow, or for LiteRT.", flag_values)


def print_export(description: dict[str, Any], flag_values: flags.FlagValues) -> None:
    """Prints the signature of an export, and where it is."""
    from drivecore.training.export import signature_table

    name = "LiteRT model" if flag_values.format == "litert" else "SavedModel"
    print(f"{signature_table(description)}\nThe {name} is in {flag_values.out}")
