"""Writes simulated LiDAR sweeps (KITTI's .bin), each with the <stem>.geojson that train reads.

The same command again carries on where it stopped.
"""

from absl import flags

from drive_cli import shared_flags
from drive_cli.command import Command

COMMAND = Command("hrnet simulate", __doc__)

_OUT = flags.DEFINE_string(
    "out", None, "Folder for the sweeps.", required=True, flag_values=COMMAND.flags
)
_SWEEPS = flags.DEFINE_integer("sweeps", 100, "How many sweeps.", flag_values=COMMAND.flags)
_SEED = flags.DEFINE_integer(
    "seed", 0, "Sets with different seeds share no road.", flag_values=COMMAND.flags
)
_DRIVE = flags.DEFINE_bool(
    "drive", False, "Consecutive sweeps of one road, with a poses.txt.", flag_values=COMMAND.flags
)
_SENSORS = flags.DEFINE_enum(
    "sensors",
    "training",
    ["training", "unseen"],
    "The sensors that training draws from, or those that it never does.",
    flag_values=COMMAND.flags,
)
_CHANGES = shared_flags.define_set(COMMAND.flags)


def main() -> None:
    """Writes the sweeps."""
    from drivecore import configs
    from hrnet_maps.simulation.files import SweepSet, setting_of, write_sweeps

    given = {flag.name: flag.value for flag in (_SWEEPS, _SEED, _DRIVE, _SENSORS)}
    given["setting"] = setting_of(_OUT.value)
    write_sweeps(configs.override(SweepSet(), given | _CHANGES()), _OUT.value)


if __name__ == "__main__":
    COMMAND.run(main)
