"""LAS and LAZ files, through laspy."""

from pathlib import Path

import numpy as np

from drivecore.formats.lidar.fields import Fields, require_count

_CHUNK = 1_000_000


def read_fields(path: Path) -> Fields:
    """Returns x, y and z with scale and offset applied, and every other one-valued dimension."""
    import laspy  # Takes 0.1 s, and only these files need it.

    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        header = reader.header
        require_count(declared := header.point_count)
        others = [d.name for d in header.point_format.dimensions if d.num_elements == 1][3:]
        names = ["x", "y", "z", *others]
        chunks = [laspy.ScaleAwarePointRecord.zeros(0, header=header)]
        chunks += reader.chunk_iterator(_CHUNK)
    if (found := sum(map(len, chunks))) < declared:
        raise ValueError(f"is cut short: it holds {found:,} of its {declared:,} points")
    return {name: np.concatenate([np.asarray(chunk[name]) for chunk in chunks]) for name in names}
