"""Reads recorded states and actions: tables, NumPy archives and Minari datasets."""

from collections.abc import Sequence
from pathlib import Path

from drivecore.errors import InputError
from drivecore.formats.common import guards
from human_input.imitation import columns
from human_input.imitation.recordings import archives, minari_datasets, tables
from human_input.imitation.recordings.recording import Recording

__all__ = ["Recording", "read_recording"]

FORMS = (
    "the forms that are read are a CSV table with a row for each step, an .npz of observations "
    "and actions, a folder with an .npz for each episode, and a Minari dataset's folder or id"
)

_TABLE_SUFFIXES = (".csv", ".tsv")


def read_recording(
    path: str | Path,
    actions: Sequence[str] = (),
    states: Sequence[str] = (),
    *,
    discrete: bool = False,
) -> Recording:
    """Reads a recording in any of the `FORMS`.

    Args:
        path: A file, a folder, or the id of a Minari dataset on this machine.
        actions: A table's action columns. By default `action`, or `action_0`, `action_1`, ...
        states: Its state columns. By default all others but `columns.BOOKKEEPING`.
        discrete: Whether the one action column names a choice, in text or numbers. A Minari
            dataset says so itself.

    Raises:
        InputError: If it cannot be used.
    """
    path = Path(path)
    dataset = minari_datasets.find(path)
    if not (dataset or path.is_dir() or path.suffix.lower() == ".npz"):
        return _read_as_table(path, actions, states, discrete)
    if actions or states:
        raise InputError(path, "has no named columns to choose from; that needs a CSV file")
    if dataset:
        return minari_datasets.read(dataset, discrete)
    files = archives.in_folder(path) if path.is_dir() else [path]
    if not files:
        raise InputError(path, f"holds no recording; {FORMS}")
    return archives.read(files, discrete)


def _read_as_table(
    path: Path, actions: Sequence[str], states: Sequence[str], discrete: bool
) -> Recording:
    """A table may have any name. One that is not named as such is likelier some other form."""
    try:
        with guards.reading(path, columns.MAX_FILE_BYTES):
            return tables.read(path, actions, states, discrete)
    except InputError as error:
        if path.suffix.lower() in _TABLE_SUFFIXES:
            raise
        raise InputError(path, f"is not read as a table ({error.cause}); {FORMS}") from error
