"""Finds scenes that were cut from the same stretch of one recording."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from drivecore.arrays import BoolArray, IntArray
from drivecore.overlap import moving_runs
from drivecore.scene import Scene

_RUN = 6  # Steps of a track that make one signature.
_KEPT_ONE_IN = 7
_PASSES = 11  # Matching takes several times the memory of the signatures that it matches.


def overlap_groups(scenes: Iterable[Scene]) -> IntArray:
    """Returns [scene] labels, equal for scenes that are linked by pieces of the same track."""
    signatures = [_signatures(scene) for scene in scenes]
    shared = sum(_shared([own[own % _PASSES == k] for own in signatures]) for k in range(_PASSES))
    # A few matches are chance; a shared track gives many.
    return np.asarray(sparse.csgraph.connected_components(shared >= _RUN, directed=False)[1])


def share_tracks(scenes: Iterable[Scene], others: Iterable[Scene]) -> BoolArray:
    """Returns [scene] whether it has a piece of a track in common with any of `others`."""
    theirs = np.unique(np.concatenate([_signatures(scene) for scene in others]))
    return np.array([np.isin(_signatures(scene), theirs).sum() >= _RUN for scene in scenes])


def _shared(signatures: list[IntArray]) -> sparse.csr_array:
    """Returns [scene, scene] how many signatures of the one were first met in the other."""
    scene = np.repeat(np.arange(len(signatures)), [len(own) for own in signatures])
    _, first, signature = np.unique(np.concatenate(signatures), True, True)
    pairs = (np.ones(len(scene)), (scene, scene[first][signature]))
    return sparse.csr_array(pairs, shape=(len(signatures),) * 2).copy()  # Frees the repeats.


def _signatures(scene: Scene) -> IntArray:
    """Hashes a sample of the scene's uneven runs. Steady tracks look alike everywhere."""
    runs = moving_runs(scene.tracks.xy, _RUN)
    hashes = runs @ 1009 ** np.arange(_RUN)
    uneven = np.abs(np.diff(runs, 2, axis=1)).sum(axis=1) >= _RUN
    return np.unique(hashes[uneven & (hashes % _KEPT_ONE_IN == 0)])
