"""Fixes a sweep's boundaries by clicks, and saves them as the <stem>.geojson that train reads.

A left click has the model draw a boundary, a right click deletes one, and t changes its type.
It starts from the sweep's label if there is one, and keeps that as <stem>.geojson.1, .2 and so on.
"""

from absl import flags

from drive_cli import sweep_flags
from drive_cli.command import Command
from drivecore.errors import InputError, UserError

COMMAND = Command("hrnet correct", __doc__)

_DATA = flags.DEFINE_string(
    "data", None, "A sweep, or a folder to go through.", required=True, flag_values=COMMAND.flags
)
_OUT = flags.DEFINE_string(
    "out",
    None,
    "Folder for the labels and copies of their sweeps. Without it, labels go beside the sweeps.",
    flag_values=COMMAND.flags,
)
_MODEL = flags.DEFINE_string(
    "model",
    None,
    "Workdir of a training run. Without it, the bundled weights are used.",
    flag_values=COMMAND.flags,
)
_ADD = flags.DEFINE_multi_string(
    "add",
    [],
    "x,y in metres ahead and left: start a boundary there, without a window. May be repeated.",
    flag_values=COMMAND.flags,
)
_DELETE = flags.DEFINE_multi_string(
    "delete",
    [],
    "x,y: delete the boundary that passes there, before any is added. May be repeated.",
    flag_values=COMMAND.flags,
)
_RETYPE = flags.DEFINE_multi_string(
    "retype",
    [],
    "x,y,TYPE: make the boundary there solid, dashed, double or a road_edge. May be repeated.",
    flag_values=COMMAND.flags,
)
_EDGES = flags.DEFINE_bool("edges", False, "Label the road's edges too.", flag_values=COMMAND.flags)
_ACCEPT = flags.DEFINE_bool(
    "accept", False, "Save one sweep's boundaries as they are.", flag_values=COMMAND.flags
)
_OPTIONS = sweep_flags.define(COMMAND.flags)


def _point(name: str, text: str) -> tuple[float, float]:
    try:
        x_m, y_m = map(float, text.split(","))
    except ValueError:
        raise UserError(f"--{name}={text} needs the form --{name}=x,y, in metres") from None
    return x_m, y_m


def _change(text: str) -> tuple[float, float, str]:
    place, _, name = text.rpartition(",")
    try:
        return *_point(_RETYPE.name, place), name
    except UserError:
        raise UserError(f"--retype={text} needs the form --retype=x,y,TYPE, in metres") from None


def main() -> None:
    """Opens the window, or makes the given edits."""
    from drivecore import bad_files, windows
    from drivecore.formats.lidar.sweeps import find_sweeps
    from hrnet_maps.config import RUNS
    from hrnet_maps.correction import session, window
    from hrnet_maps.datasets import labelled

    sweeps = find_sweeps(_DATA.value)
    add, delete = ([_point(flag.name, text) for text in flag.value] for flag in (_ADD, _DELETE))
    retype = [_change(text) for text in _RETYPE.value]
    by_flag = bool(add or delete or retype or _ACCEPT.value)
    if by_flag and len(sweeps) > 1:
        raise InputError(_DATA.value, f"holds {len(sweeps):,} sweeps; edits by flag are for one")
    view = RUNS.stored_config(_MODEL.value).model.image
    sweeps, errors = labelled.check_sweeps(sweeps, view, _OPTIONS())
    if not sweeps:
        raise bad_files.nothing_usable(_DATA.value, errors)
    if not by_flag:
        windows.require_screen(window.WITHOUT_A_WINDOW)
    from hrnet_maps.tracer import Tracer

    editor = session.GivenEdits(add, delete, retype) if by_flag else window.ask
    if not session.correct_sweeps(
        sweeps, Tracer.load(_MODEL.value), editor, _OUT.value, _OPTIONS(), _EDGES.value
    ):
        print("Nothing was saved.")
    bad_files.require_none(errors)


if __name__ == "__main__":
    COMMAND.run(main)
