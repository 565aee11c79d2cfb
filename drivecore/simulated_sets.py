"""The record of the settings with which a folder of simulated data was made."""

from collections.abc import Collection, Mapping
from typing import Any

from upath import UPath

from drivecore import storage
from drivecore.errors import InputError

RECORD = ".simulation.json"
FORMAT_VERSION = 1


def claim(
    folder: storage.PathLike,
    settings: Mapping[str, Any],
    *,
    may_grow: Collection[str] = (),
    clashing: str = "[!.]*",
    defaults: Mapping[str, Any] | None = None,
) -> None:
    """Records the settings in a folder, unless it belongs to another set. Hold its lock.

    Args:
        folder: Where the set goes.
        settings: Plain JSON values.
        may_grow: Names of counts that may be larger than before.
        clashing: Pattern of the files that a folder without a record must not hold.
        defaults: What a setting means that the record is too old to have.
    """
    record = UPath(folder) / RECORD
    if record.exists():
        found = {**(defaults or {}), **storage.read_versioned(record, FORMAT_VERSION)}
        for name, value in sorted(settings.items()):
            earlier = found.get(name)
            grows = name in may_grow and isinstance(earlier, int) and value > earlier
            if value != earlier and not grows:
                cause = f"was simulated with {name}={earlier}, not {value}"
                raise InputError(folder, f"{cause}; choose another folder")
    elif other := next(iter(record.parent.glob(clashing)), None):
        cause = f"is not empty: it already holds other scenes or files, such as {other.name}"
        raise InputError(folder, f"{cause}; choose another folder")
    storage.write_json(record, {"format_version": FORMAT_VERSION, **settings})
