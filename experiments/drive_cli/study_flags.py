"""The flags that every `human-input` experiment has."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from absl import flags

from drive_cli import shared_flags

if TYPE_CHECKING:
    from human_input.common.results import Results


@dataclasses.dataclass(frozen=True)
class StudyFlags:
    """`--out`, `--preset`, `--seeds` and `--set`."""

    experiment: str
    out: flags.FlagHolder[str]
    preset: flags.FlagHolder[str]
    seeds: flags.FlagHolder[int | None]
    changes: Callable[[], dict[str, Any]]

    def start[Config](self, presets: Mapping[str, Config]) -> Config:
        """Checks the folder, and returns the chosen preset with the flags' changes.

        Args:
            presets: Dataclasses with a field `seeds`, which counts the repeats.
        """
        from drivecore import configs
        from human_input.common.results import check_folder

        seeds = {} if self.seeds.value is None else {"seeds": self.seeds.value}
        config = configs.override(presets[self.preset.value], seeds | self.changes())
        check_folder(self.out.value, self.experiment)
        return config

    def finish(self, results: "Results", config: Any) -> None:
        """Writes the results, and prints their table and where they are."""
        results.write(self.out.value, self.experiment, config)
        print(f"\n{results.table()}\n\nThe figures and results.json are in {self.out.value}")
        print(f"See the curves with: tensorboard --logdir {self.out.value}")


def define(flag_values: flags.FlagValues, experiment: str) -> StudyFlags:
    """Adds the flags to those of the experiment with this verb."""
    out = "Folder for the figures, results.json and TensorBoard events."
    preset = "The experiment's size: quick takes about a minute."
    seeds = "How many times to repeat it, with seeds 0, 1, and so on. Default: 5."
    return StudyFlags(
        experiment,
        flags.DEFINE_string("out", None, out, flag_values, required=True),
        flags.DEFINE_enum("preset", "quick", ["quick", "full"], preset, flag_values),
        flags.DEFINE_integer("seeds", None, seeds, 1, 100, flag_values),
        shared_flags.define_set(flag_values),
    )
