"""Converts a dataset once into a store of vectors, which `--data` takes in its place.

After an interruption, the same command continues.
"""

from absl import flags

from drive_cli import csv_flags
from drive_cli.command import Command
from drivecore import bad_files

COMMAND = Command("rotr prepare", __doc__)
FLAGS = COMMAND.flags

flags.DEFINE_string("data", None, "A recording, or a folder of them.", FLAGS, required=True)
flags.DEFINE_string("out", None, "A new folder for the store.", FLAGS, required=True)
flags.DEFINE_integer(
    "workers", None, "Processes to use. Default: all cores.", lower_bound=1, flag_values=FLAGS
)
CSV_OPTIONS = csv_flags.define(FLAGS)


def main() -> None:
    """Converts, and says what it read."""
    from rotr_tf.datasets.catalogue import describe
    from rotr_tf.datasets.store import prepare

    store = prepare(FLAGS.data, FLAGS.out, CSV_OPTIONS(), workers=FLAGS.workers)
    print(f"{store.path} holds {describe(store.entries)}.")
    bad_files.require_none(store.bad_files)


if __name__ == "__main__":
    COMMAND.run(main)
