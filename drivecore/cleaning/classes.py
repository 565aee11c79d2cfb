"""What class labels mean, and which class a track has when its labels disagree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from drivecore import accounts
from drivecore.arrays import FloatArray, IntArray, offsets_of, owners_of
from drivecore.errors import UserError
from drivecore.traffic import AgentClass

UNSURE = len(AgentClass)
"""Added to the class of a row that does not tell, as with a blank label. Any other outvotes it."""

VOTES = (2**32,) * UNSURE + (2,) * UNSURE
"""What a row of each code counts for its class. A track's first row counts 1 more."""

_LABELS_OF = {
    AgentClass.VEHICLE: "vehicle, car, passenger_car, taxi, van, suv, truck, lorry, bus, "
    "truck_bus, trailer, tram, av, ego, parkedvehicle, priorityvehicle",
    AgentClass.CYCLIST: "cyclist, bicycle, bicyclist, bike, motorcycle, motorcyclist, motorbike, "
    "moped, scooter, tricycle",
    AgentClass.PEDESTRIAN: "pedestrian, person, ped, pedestrian/bicycle",
    AgentClass.OTHER: "other, static, background, construction, riderless_bicycle, animal, train",
    AgentClass.OTHER + UNSURE: "unknown",
}
USUAL_CLASSES: dict[str, int] = {
    label: code for code, labels in _LABELS_OF.items() for label in labels.split(", ")
}
"""What the datasets' class labels, and everyday ones, mean. Keys are in lower case."""


def codes_of(classes: ArrayLike) -> IntArray:
    """Returns `AgentClass` values, or usual labels such as "car", as uint8 codes."""
    given = np.asarray(classes)
    if given.dtype.kind in "OSU":
        labels, index = np.unique(given.astype(np.str_), return_inverse=True)
        known = [USUAL_CLASSES.get(label.strip().lower(), -1) for label in labels.tolist()]
        codes = np.array(known)[index].reshape(given.shape)
    else:
        codes = given
    if (unknown := ~((codes >= 0) & (codes < 2 * UNSURE))).any():
        names = ", ".join(kind.name.lower() for kind in AgentClass)
        raise UserError(f"unknown class {str(given[unknown].flat[0])!r}; choose from {names}")
    return codes.astype(np.uint8, copy=False)


def settle(codes: IntArray, offsets: IntArray) -> IntArray:
    """Returns [row] the commonest class of each track so far. Its first class wins a tie."""
    settled = codes % UNSURE
    changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    tracks = np.unique(np.searchsorted(offsets, changes[~np.isin(changes, offsets)]) - 1)
    if not len(tracks):
        return settled
    accounts.count(settled_classes=len(tracks))
    own = offsets_of(np.diff(offsets)[tracks])
    rows = np.arange(own[-1]) + (offsets[tracks] - own[:-1])[owners_of(own)]
    weight = np.array(VOTES)[codes[rows]]
    weight[own[:-1]] += 1
    votes = [weight * (settled[rows] == kind) for kind in AgentClass]
    settled[rows] = _leader(votes, own)
    return settled


def settle_scores(scores: Sequence[tuple[int, FloatArray]], offsets: IntArray) -> IntArray:
    """Returns [row] the class of the (class, [row] score) that has the largest sum so far."""
    # Whole numbers add up exactly, so that one track's sums do not depend on another's.
    votes = [np.rint(1e6 * np.nan_to_num(own).clip(0, 1e3)).astype(np.int64) for _, own in scores]
    kinds = np.array([AgentClass.OTHER, *(kind for kind, _ in scores)], np.uint8)
    return kinds[_leader([np.zeros_like(votes[0]), *votes], offsets)]


def _leader(votes: Sequence[IntArray], offsets: IntArray) -> IntArray:
    """Returns [row] which of the [row] votes has the largest sum within its track so far."""
    owner = owners_of(offsets)
    leader, most = np.zeros(len(owner), np.uint8), np.full(len(owner), -1)
    for candidate, own in enumerate(votes):
        total = np.cumsum(own)
        total -= (total - own)[offsets[:-1]][owner]
        leader[total > most] = candidate
        most = np.maximum(most, total)
    return leader
