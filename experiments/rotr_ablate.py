"""Repeats the paper's experiments: target only, + other entities, + map, and each head.

It writes one table with the spread over seeds, and the supplement's figures. The heads take the
paper's forms. The same command again resumes.
"""

from absl import flags

from drive_cli import csv_flags, shared_flags
from drive_cli.command import Command

COMMAND = Command("rotr ablate", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("workdir", None, "Folder for runs, table and figures.", FLAGS, required=True)
flags.DEFINE_string("data", None, "A file, a folder or a store. Default: bundled traffic.", FLAGS)
flags.DEFINE_string("val_data", None, "What is scored. Default: part of --data.", FLAGS)
flags.DEFINE_enum(
    "preset", "compact", ["compact", "paper", "paper_small"], "The encoder and input.", FLAGS
)
flags.DEFINE_integer("steps", None, "Length of each run.", flag_values=FLAGS)
flags.DEFINE_list("seeds", "0,1,2", "One run of each variant for each.", FLAGS)
flags.DEFINE_list(
    "variants",
    None,
    "Some of target_only, with_entities, gaussian, gaussian_gru, gmm_cvae, grid, grid_gru.",
    FLAGS,
)
CHANGES = shared_flags.define_set(FLAGS)
CSV_OPTIONS = csv_flags.define(FLAGS)


def main() -> None:
    """Runs what is left of the study, and prints its table."""
    from rotr_tf import bundled

    data = FLAGS.data or bundled.TRAFFIC
    from drivecore import configs
    from rotr_tf.ablation.study import AblationConfig, ablate, paper_heads
    from rotr_tf.config import PRESETS

    named = {name: FLAGS[name].value for name in ("steps", "seeds", "variants")}
    changes = {key: value for key, value in named.items() if value is not None} | CHANGES()
    config = configs.override(AblationConfig(paper_heads(PRESETS[FLAGS.preset])), changes)
    print(ablate(FLAGS.workdir, config, data, FLAGS.val_data, CSV_OPTIONS()))
    print(f"The table and the figures are in {FLAGS.workdir}")


if __name__ == "__main__":
    COMMAND.run(main)
