"""Corrects sweeps one after another, and saves their labels."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from drivecore.errors import InputError
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.formats.lidar.sweeps import read_sweep
from hrnet_maps.correction.edits import Correction, Drawer, RefusedEditError
from hrnet_maps.correction.labels import Label
from hrnet_maps.correction.window import Verdict, ask


@dataclasses.dataclass(frozen=True)
class GivenEdits:
    """Stands in for the window. Points are (x, y) in metres; deletions come first, types last."""

    add: Sequence[tuple[float, float]] = ()
    delete: Sequence[tuple[float, float]] = ()
    retype: Sequence[tuple[float, float, str]] = ()

    def __call__(self, correction: Correction) -> Verdict:
        for point in self.delete:
            correction.delete(*point)
        for point in self.add:
            correction.add(*point)
        for change in self.retype:
            correction.retype(*change)
        return Verdict.SAVE


def correct_sweeps(
    sweeps: Sequence[Path],
    drawer: Drawer,
    editor: Callable[[Correction], Verdict] = ask,
    out: str | os.PathLike[str] | None = None,
    options: SweepOptions = DEFAULT_OPTIONS,
    edges: bool = False,
) -> list[Path]:
    """Lets `editor` correct each sweep, starting from its label if it has one.

    Args:
        sweeps: Their files.
        drawer: The model.
        editor: A window, or `GivenEdits`.
        out: A folder for the labels and copies of their sweeps, in the sweeps' own layout. By
            default each label goes beside its sweep.
        options: How to read the sweeps.
        edges: Whether to label the road's edges too.

    Returns:
        The labels that were saved.

    Raises:
        InputError: If a file cannot be used, or a given edit cannot be made.
    """
    root = os.path.commonpath([path.absolute().parent for path in sweeps])
    saved = []
    for path in sweeps:
        label = Label(path, Path(out, path.absolute().parent.relative_to(root)) if out else None)
        sweep, earlier = read_sweep(path, options), label.read()
        try:
            correction = Correction(sweep, drawer, earlier, edges)
            verdict = editor(correction)
        except InputError as error:
            raise InputError(path, error.cause) from error
        except RefusedEditError as error:
            raise InputError(path, f"{error}; nothing was saved") from error
        if verdict in (Verdict.SAVE, Verdict.SAVE_AND_STOP):
            label.save(correction.labels)
            saved.append(label.path)
        if verdict in (Verdict.STOP, Verdict.SAVE_AND_STOP):
            break
    return saved
