"""Divides scenes into training and validation so that no road or track is in both."""

import dataclasses
import functools
import itertools
import logging
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.accounts import Account
from drivecore.arrays import BoolArray, IntArray
from drivecore.errors import InputError, UserError
from drivecore.scene import AgentClass, Scene
from rotr_tf.datasets.catalogue import Entry
from rotr_tf.datasets.overlap import overlap_groups, share_tracks
from rotr_tf.datasets.store import Store
from rotr_tf.inputs.table import TrackTable

_BLOCK_M = 500.0  # A place is dealt out in blocks of this size.
_BUFFER_M = 100.0  # Scenes this near to a validation scene are not trained on.
_TELLING_S = (1.0, 10.0)  # A shorter track has no future, and a longer one mostly waits.

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Subset:
    """Some scenes of a store.

    Attributes:
        store: Where they are.
        chosen: [scene] which of its entries.
        tracks: [track] which may be targets, if the subset is part of a lone scene.
    """

    store: Store
    chosen: BoolArray
    tracks: BoolArray | None = None

    @property
    def entries(self) -> list[Entry]:
        """The chosen entries."""
        return [self.store.entries[index] for index in np.flatnonzero(self.chosen)]

    @property
    def has_vehicles(self) -> bool:
        """Whether it has vehicles or scored targets. If not, people are the default targets."""
        return any(entry.tracks[AgentClass.VEHICLE] or entry.reach_s for entry in self.entries)

    @functools.cached_property
    def shards(self) -> IntArray:
        """The shards that hold a chosen scene."""
        return np.unique(self._shard_of[self.chosen])

    def read(self, shard: int) -> list[Scene]:
        """Returns the chosen scenes of one shard."""
        chosen = self.chosen[self._shard_of == shard]
        if len(scenes := self.store.read_shard(shard)) != len(chosen):
            raise InputError(self.store.path, f"its shard {shard} is from another store")
        return list(itertools.compress(scenes, chosen))

    def scenes(self) -> Iterator[Scene]:
        """Yields the chosen scenes, holding one shard at a time."""
        return (scene for shard in self.shards for scene in self.read(int(shard)))

    def account(self) -> Account:
        """Returns the store's account, and in it the scenes that this subset leaves out."""
        account = Account()
        if others := [
            entry.split for entry in itertools.compress(self.store.entries, ~self.chosen)
        ]:
            account.count("other_splits", len(others))
            used, rest = (_named(splits) for splits in ([e.split for e in self.entries], others))
            account.note(f"Used are {used}, and not {rest}. A folder given alone is used whole.")
        account.add(self.store.account)
        return account

    def allowed(self, tracks: TrackTable) -> BoolArray:
        """Returns [track] which tracks of the scenes that `read` gave may be targets."""
        return np.ones(len(tracks.scene), bool) if self.tracks is None else self.tracks

    @functools.cached_property
    def _shard_of(self) -> IntArray:
        return np.array([entry.shard for entry in self.store.entries])


def split(
    store: Store, val_store: Store | None, val_share: float, *, by_duration: bool = False
) -> tuple[Subset, Subset]:
    """Returns the training and the validation subset. The seed plays no part.

    In order of preference, validation is: `val_store`; the publisher's own split; other places;
    other scenes; or the last tracks of a lone recording, whose share is counted in tracks or
    `by_duration`.
    """
    if val_store is not None:
        return whole(store, "train"), whole(val_store, "val")
    train, val = whole(store, "train").chosen, whole(store, "val").chosen
    if not (train & val).any():
        log.info("Validating on the dataset's own split.")
        if unused := int((~(train | val)).sum()):
            log.info("Passed over: %s scenes outside the train and val splits.", f"{unused:,}")
        return Subset(store, train), Subset(store, val)

    if not train.all():
        log.info("Passed over: %s scenes outside the train split.", f"{(~train).sum():,}")
    entries = store.entries
    sizes = np.array([sum(entry.tracks) for entry in entries]) * train
    val = _deal(_blocks(entries), sizes, val_share)
    apart = train & ~_near(entries, val)
    if val.any() and sizes[apart].sum() >= sizes.sum() / 2:
        log.info("Validating on other places.")
        return Subset(store, apart), Subset(store, val)
    groups = np.zeros(len(entries), int)
    subset = Subset(store, train)
    groups[train] = overlap_groups(subset.scenes())
    val = _deal(groups.tolist(), sizes, val_share)
    if not val.any() and train.sum() > 1:
        # The scenes are windows of one recording. Those that overlap the last ones are left out.
        last = train & (np.cumsum(sizes) > (1 - val_share) * sizes.sum())
        apart = train & ~last
        apart[train] &= ~share_tracks(subset.scenes(), Subset(store, last).scenes())
        if apart.any():
            between = (train & ~last & ~apart).sum()
            log.info("Validating on the last scenes; %d that overlap them are left out.", between)
            return Subset(store, apart), Subset(store, last)
    if val.any():
        log.info("Validating on other scenes of the same place.")
        return Subset(store, train & ~val), Subset(store, val)
    if train.sum() > 1:
        log.info("All scenes overlap, so only the largest is used.")
    lone = Subset(store, np.arange(len(train)) == sizes.argmax())
    return (_split_by_duration if by_duration else _split_recording)(lone, val_share)


def whole(store: Store, name: str) -> Subset:
    """Returns the publisher's split of that name; without one, all but the test scenes."""
    splits = np.array([entry.split for entry in store.entries])
    for chosen in (splits == name, splits != "test"):
        if chosen.any():
            return Subset(store, chosen)
    raise UserError("the data holds only the publisher's test split, which has no futures")


def _named(splits: Sequence[str]) -> str:
    names = (f"the {name} split" if name else "the files of no split" for name in sorted({*splits}))
    return " and ".join(names)


def _blocks(entries: Sequence[Entry]) -> list[tuple[str, int, int]]:
    """Returns each scene's place and block. Counting from its corner keeps a small place whole."""
    names, place = np.unique([entry.place for entry in entries], return_inverse=True)
    centres = np.array([entry.centre for entry in entries])
    corners = np.full((len(names), 2), np.inf)
    np.minimum.at(corners, place, centres)
    blocks = ((centres - corners[place]) // _BLOCK_M).astype(int).tolist()
    return [(entry.place, x, y) for entry, (x, y) in zip(entries, blocks, strict=True)]


def _deal(keys: Sequence[Hashable], sizes: IntArray, share: float) -> BoolArray:
    """Picks whole groups of equal keys, in a scrambled order, until they make up the share.

    Scenes of size 0 are left out. Large groups come last, and at most half is ever picked.
    """
    groups = defaultdict(list)
    for index in np.flatnonzero(sizes).tolist():
        groups[keys[index]].append(index)
    shares = {key: sizes[members].sum() / sizes.sum() for key, members in groups.items()}
    picked, taken = np.zeros(len(sizes), bool), 0.0
    for key in sorted(groups, key=lambda k: (shares[k] > 2 * share, zlib.crc32(repr(k).encode()))):
        if taken < share and taken + shares[key] <= max(share, 0.5):
            picked[groups[key]] = True
            taken += shares[key]
    return picked


def _near(entries: Sequence[Entry], val: BoolArray) -> BoolArray:
    """Returns which scenes lie within the buffer of a validation scene in the same place."""
    _, place = np.unique([entry.place for entry in entries], return_inverse=True)
    points = np.column_stack([[entry.centre for entry in entries], place * 2 * _BUFFER_M])
    distance_m, _ = KDTree(points[val]).query(points, distance_upper_bound=_BUFFER_M)
    return np.isfinite(distance_m)


def _split_recording(lone: Subset, share: float) -> tuple[Subset, Subset]:
    """Validates on the last tracks to begin, and trains on those that end before them."""
    tracks = lone.read(int(lone.shards[0]))[0].tracks
    rank = np.argsort(np.argsort(tracks.start_s, kind="stable"))
    val = rank >= max(1, int((1 - share) * len(tracks)))
    cut_s = tracks.start_s[val].min(initial=np.inf)
    train, rows = ~val & (tracks.end_s < cut_s), np.diff(tracks.offsets)
    if 2 * rows[train].sum() >= rows[~val].sum():
        log.info("Validating on the tracks that begin after %.1f s.", cut_s)
    else:
        log.info("The recording is too short for blocks of time; validating on other tracks.")
        train = ~val
    return dataclasses.replace(lone, tracks=train), dataclasses.replace(lone, tracks=val)


def _split_by_duration(lone: Subset, share: float) -> tuple[Subset, Subset]:
    """Validates on the last tracks to begin, and trains on all others.

    The end of a recording cuts its last tracks short, so it takes more of them to make up a share.
    """
    tracks = lone.read(int(lone.shards[0]))[0].tracks
    latest_first = np.argsort(-tracks.start_s, kind="stable")
    worth_s = np.clip(tracks.end_s - tracks.start_s, *_TELLING_S)[latest_first] - _TELLING_S[0]
    count = np.searchsorted(worth_s.cumsum(), share * worth_s.sum()) + 1
    val = np.isin(np.arange(len(tracks)), latest_first[: min(count, len(tracks) - 1)])
    log.info("Validating on the last %d of %d tracks to begin.", val.sum(), len(tracks))
    return dataclasses.replace(lone, tracks=~val), dataclasses.replace(lone, tracks=val)
