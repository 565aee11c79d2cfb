"""Simulates vehicles, cyclists and pedestrians, each scene in a new place, as *.scenes files.

The same command again carries on where it stopped.
"""

from absl import flags

from drive_cli.command import Command

COMMAND = Command("rotr simulate", __doc__)

_OUT = flags.DEFINE_string(
    "out", None, "Folder for the scenes.", required=True, flag_values=COMMAND.flags
)
_SCENES = flags.DEFINE_integer("scenes", 100, "How many scenes.", flag_values=COMMAND.flags)
_SEED = flags.DEFINE_integer(
    "seed", 0, "Sets with different seeds share no network.", flag_values=COMMAND.flags
)
_DURATION_S = flags.DEFINE_float(
    "duration_s", 40.0, "Length of a scene in seconds.", flag_values=COMMAND.flags
)
_KINDS = flags.DEFINE_list(
    "kinds",
    [],
    "Kinds of place, by default all: signalised, priority, all_way_stop, grid, arterial, "
    "roundabout, fork, winding, corners, car_park, motorway, square, footpath.",
    flag_values=COMMAND.flags,
)
_MAX_RATE_HZ = flags.DEFINE_float(
    "max_rate_hz", 25.0, "Highest frame rate; lower makes smaller files.", flag_values=COMMAND.flags
)
_CLEAN = flags.DEFINE_bool(
    "clean", False, "Record exact tracks, whole maps and all lights.", flag_values=COMMAND.flags
)
_SCENES_PER_FILE = flags.DEFINE_integer(
    "scenes_per_file", 20, "Scenes in each file.", flag_values=COMMAND.flags
)
_WORKERS = flags.DEFINE_integer(
    "workers", 1, "Processes to use. The scenes do not depend on it.", flag_values=COMMAND.flags
)


def main() -> None:
    """Writes the scenes."""
    from rotr_tf.simulation.config import SimulationConfig
    from rotr_tf.simulation.generate import simulate

    config = SimulationConfig(
        scenes=_SCENES.value,
        seed=_SEED.value,
        duration_s=_DURATION_S.value,
        kinds=tuple(_KINDS.value) or SimulationConfig.kinds,
        max_rate_hz=_MAX_RATE_HZ.value,
        clean=_CLEAN.value,
        scenes_per_file=_SCENES_PER_FILE.value,
    )
    simulate(config, _OUT.value, workers=_WORKERS.value)


if __name__ == "__main__":
    COMMAND.run(main)
