"""Redoes the paper's experiment with the paper's own network, on simulated motorways.

It trains the tracer and the segmentation baseline for as many steps, and scores both. The same
command again resumes.
"""

from absl import flags

from drive_cli import shared_flags
from drive_cli.command import Command

COMMAND = Command("hrnet reproduce", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("workdir", None, "Folder for both runs and the scores.", FLAGS, required=True)
flags.DEFINE_enum("preset", "paper_small", ["paper_small", "paper"], "The size of both.", FLAGS)
flags.DEFINE_integer(
    "steps", None, "Length of each run. Default: the preset's.", lower_bound=1, flag_values=FLAGS
)
flags.DEFINE_string(
    "init_from", None, "A folder with `hrnet` and `hrnet-baseline` to go on from.", FLAGS
)
flags.DEFINE_integer("sweeps", 1000, "How many to score.", lower_bound=1, flag_values=FLAGS)
CHANGES = shared_flags.define_set(FLAGS)


def main() -> None:
    """Trains what is left, and prints the scores."""
    from hrnet_maps.reproduce import configure, reproduce

    config = configure(FLAGS.preset, FLAGS.steps, FLAGS.init_from, CHANGES())
    shared_flags.print_report(
        lambda: reproduce(FLAGS.workdir, config, init_from=FLAGS.init_from, sweeps=FLAGS.sweeps),
        FLAGS.workdir,
    )


if __name__ == "__main__":
    COMMAND.run(main)
