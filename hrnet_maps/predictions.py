"""Traces a sweep into its files: GeoJSON, a picture and animations."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from drivecore import accounts, storage
from drivecore.arrays import FloatArray
from drivecore.configs import Whole
from drivecore.formats.lidar.geojson import require_replaceable, write_boundaries
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.sweep import Sweep
from hrnet_maps import heading
from hrnet_maps.metrics import match_lines
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

_ANIMATIONS = ("tracing.gif", "sequence.gif")
_DEMO_BOUNDARIES = 4
_DEMO_CANDIDATES = 100

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Drawing:
    """What to draw.

    Attributes:
        pictures: For how many sweeps to draw one; None for all.
        animate: Whether to write `tracing.gif` of the first sweep, and `sequence.gif` of its drive.
    """

    pictures: Whole | None = None
    animate: bool = False

    def shows(self, sweep: int) -> bool:
        """Says whether the sweep of this number, from 0, gets a picture."""
        return self.pictures is None or sweep < self.pictures


@dataclasses.dataclass(frozen=True)
class PredictConfig:
    """How to read the files, what to do with their poses, what to draw, and whether edges too."""

    sweeps: SweepOptions = dataclasses.field(default_factory=SweepOptions)
    drive: DriveOptions = dataclasses.field(default_factory=DriveOptions)
    drawing: Drawing = Drawing()
    edges: bool = False


def predict_sweep(
    tracer: Tracer,
    sweep: Sweep,
    out: str | os.PathLike[str] | None,
    drawing: Drawing,
    read_with: SweepOptions | None = None,
    edges: bool = False,
) -> Tracing:
    """Traces one sweep, and writes its results into the folder `out` unless that is None.

    With the options that it was `read_with`, a sweep that is turned by 90 degrees is refused.
    """
    if out is not None:
        claim(Path(out), [Path(sweep.sweep_id).name], drawing)
    tracing = tracer.trace(sweep, edges=True)
    if read_with is not None:
        heading.require_ahead(tracer, sweep, tracing, read_with)
    tracing = tracing if edges else tracing.painted
    accounts.count(omitted_lines=tracing.omitted)
    if out is not None:
        write(Path(out), Path(sweep.sweep_id).name, tracing, sweep if drawing.shows(0) else None)
        animate(Path(out), [(sweep, tracing)] if drawing.animate else [])
    return tracing


def predict_simulated(
    tracer: Tracer, out: str | os.PathLike[str], seed: int = 0, edges: bool = False
) -> None:
    """Traces and animates a simulated sweep: the seed's first with four or more boundaries."""
    from hrnet_maps.datasets import labelled  # The simulator is slow to import.

    sweeps = labelled.unseen_sweeps(_DEMO_CANDIDATES, seed, setting=tracer.setting)
    folder, picture = Path(out), Path(out, "simulated.png")
    claim(folder, ["simulated"], Drawing(animate=True))
    for index in range(len(sweeps)):
        sweep, truth = sweeps[index]
        if len(truth) >= _DEMO_BOUNDARIES:
            break
    tracing = tracer.trace(sweep, edges)
    write(folder, "simulated", tracing, sweep, truth.with_edges()[0] if edges else truth)
    animate(folder, [(sweep, tracing)])
    found = _matches(tracing.painted.boundaries, truth, "painted lines")
    if edges and truth.edges is not None:
        found += f", and {_matches(tracing.edges.boundaries, truth.edges, 'road edges')}"
    log.info("Matched %s, in a simulated sweep; see %s and tracing.gif.", found, picture)


def _matches(traced: Sequence[FloatArray], truth: Sequence[FloatArray], name: str) -> str:
    matched = len(match_lines(traced, truth))
    return f"{matched} of {len(truth)} {name} with {len(traced) - matched} extra"


def claim(folder: Path, names: Sequence[str], drawing: Drawing) -> None:
    """Refuses a run that would replace others' files. Labels cost only their own sweeps."""
    pictures = [f"{name}.png" for name in names[: drawing.pictures]]
    storage.claim(folder, [*pictures, *(_ANIMATIONS if drawing.animate else ())])
    for below in {(folder / name).parent for name in names} - {folder}:
        storage.claim(below)
    if len(names) == 1:
        require_replaceable(folder / f"{names[0]}.geojson")


def write(
    folder: Path,
    name: str,
    tracing: Tracing,
    pictured: Sweep | None,
    truth: Sequence[FloatArray] | None = None,
) -> None:
    """Writes a sweep's lines, and draws them over its returns if those are given."""
    lines, picture = folder / f"{name}.geojson", folder / f"{name}.png"
    write_boundaries(
        lines, tracing.boundaries, tracing.confidences, types=tracing.types, seen=tracing.seen
    )
    if pictured:
        from drivecore import images  # Matplotlib is slow to import.
        from hrnet_maps.plots.sweeps import sweep_picture

        images.save_png(sweep_picture(pictured, tracing, truth), picture)
    else:
        storage.discard(picture)


def animate(folder: Path, traced: Iterable[tuple[Sweep, Tracing]]) -> None:
    """Deletes an earlier run's animations, and makes new ones of a drive's sweeps, if given any."""
    for name in _ANIMATIONS:
        storage.discard(folder / name)
    rest = iter(traced)
    if not (first := list(itertools.islice(rest, 2))):
        return
    from hrnet_maps.plots import animations

    animations.write_tracing_gif(folder / "tracing.gif", *first[0])
    if len(first) > 1:
        animations.write_sequence_gif(folder / "sequence.gif", itertools.chain(first, rest))
