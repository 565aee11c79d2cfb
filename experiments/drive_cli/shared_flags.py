"""Flags that several scripts have."""

import dataclasses
from collections.abc import Callable
from typing import Any

from absl import flags

from drivecore.errors import UserError


def define_set(flag_values: flags.FlagValues) -> Callable[[], dict[str, Any]]:
    """Defines `--set`, and returns a function that gives its changes."""
    text = "key=value, for any configuration field, as in train.batch_size=64. May be repeated."
    settings = flags.DEFINE_multi_string("set", [], text, flag_values=flag_values)

    def changes() -> dict[str, Any]:
        pairs = [setting.partition("=") for setting in settings.value]
        for key, equals, _ in pairs:
            if not equals:
                raise UserError(f"--set={key} needs the form --set=key=value")
        return {key: value for key, _, value in pairs}

    return changes


@dataclasses.dataclass(frozen=True)
class ForecastFlags:
    """What `predict` and `evaluate` both take."""

    model: flags.FlagHolder[str | None]
    now_s: flags.FlagHolder[list[str]]
    every_s: flags.FlagHolder[float | None]
    targets: flags.FlagHolder[list[str]]

    def values(self) -> dict[str, Any]:
        """Returns the fields of a `PredictConfig`."""
        return {name: getattr(self, name).value for name in ("now_s", "every_s", "targets")}


def define_forecast(flag_values: flags.FlagValues) -> ForecastFlags:
    """Defines the model, the moments and the targets."""
    model = "Workdir of a training run. Without it, the bundled weights are used."
    now_s = "Moments to forecast from, in seconds after each scene's earliest timestamp."
    every_s = "Forecast every so many seconds instead."
    targets = "Classes to forecast besides marked tracks: vehicle, cyclist, pedestrian, other."
    return ForecastFlags(
        flags.DEFINE_string("model", None, model, flag_values=flag_values),
        flags.DEFINE_list("now_s", [], now_s, flag_values=flag_values),
        flags.DEFINE_float("every_s", None, every_s, lower_bound=0.01, flag_values=flag_values),
        flags.DEFINE_list("targets", "vehicle", targets, flag_values=flag_values),
    )


def define_export(flag_values: flags.FlagValues) -> None:
    """Defines what to export, and where to."""
    flags.DEFINE_string("model", None, "A workdir. Default: the bundled weights.", flag_values)
    out = "A new folder or bucket path, or an earlier export to replace."
    flags.DEFINE_string("out", None, out, flag_values, required=True)
