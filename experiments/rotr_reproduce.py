"""Redoes the paper's experiments with the paper's own network, on simulated towns.

It simulates traffic, trains the three heads and the context ablation, and writes their table and
the supplement's figures. The same command again resumes.
"""

from absl import flags

from drive_cli import shared_flags
from drive_cli.command import Command
from drivecore.training.startup import start_tensorflow

COMMAND = Command("rotr reproduce", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("workdir", None, "Folder for all that it makes.", FLAGS, required=True)
flags.DEFINE_enum("preset", "paper_small", ["paper_small", "paper"], "The network's size.", FLAGS)
flags.DEFINE_integer(
    "start_steps", None, "Length of the run that all share. Default: 20000.", flag_values=FLAGS
)
flags.DEFINE_integer(
    "steps", None, "Length of each variant after that. Default: 20000.", flag_values=FLAGS
)
flags.DEFINE_list("variants", None, "As in `rotr ablate`. Default: those without a GRU.", FLAGS)
flags.DEFINE_string("init_from", None, "A model for the shared run to go on from.", FLAGS)
flags.DEFINE_integer("workers", 1, "Processes that simulate.", flag_values=FLAGS)
CHANGES = shared_flags.define_set(FLAGS)


def main() -> None:
    """Runs what is left, and prints the table."""
    start_tensorflow()
    from rotr_tf.ablation.reproduce import configure, reproduce

    named = {name: FLAGS[name].value for name in ("start_steps", "steps", "variants")}
    changes = {key: value for key, value in named.items() if value is not None} | CHANGES()
    config = configure(FLAGS.preset, changes)
    print(reproduce(FLAGS.workdir, config, init_from=FLAGS.init_from, workers=FLAGS.workers))
    print(f"The table and the figures are in {FLAGS.workdir}")


if __name__ == "__main__":
    COMMAND.run(main)
