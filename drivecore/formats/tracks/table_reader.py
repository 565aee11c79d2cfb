"""The one reader of tables: a row is an observation, and a layout says what its cells mean."""

import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np

from drivecore import accounts
from drivecore.arrays import Arrays, FloatArray, IntArray, StrArray
from drivecore.cleaning.classes import USUAL_CLASSES
from drivecore.cleaning.units import UnitError
from drivecore.formats.tracks import columns, geographic, rows
from drivecore.formats.tracks.columns import Columns
from drivecore.formats.tracks.csv_options import METRES_PER, CsvOptions
from drivecore.formats.tracks.layouts import Anchor, TableLayout
from drivecore.formats.tracks.plausibility import check_last_row, check_radians
from drivecore.formats.tracks.table import MAX_LABEL_LENGTH, Labels, Table, is_number
from drivecore.scene import Scene, Tracks

# What a table that lacks an argument of `Tracks.from_rows` has in its place.
_ABSENT = {"heading_rad": np.nan, "speed_mps": np.nan, "size_m": np.nan, "marked": False}


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """The observations of a table, in metres and radians but on its own clock.

    Attributes:
        ids: The track of each row.
        time: [row] in ticks.
        ticks_per_s: The clock's rate.
        values: [row] the other arguments of `Tracks.from_rows` that the table has, by name.
        scenes: The scene of each row, if the table has a column for that.
        places: The place of each row, likewise.
        score_classes: The class that each column of `values["class_scores"]` stands for.
        crs: As in `Scene`.
        geographic: As in `Scene`.
        units: The flags that the units amount to, for messages.
    """

    ids: Labels
    time: FloatArray
    ticks_per_s: float
    values: Arrays
    scenes: Labels | None
    places: Labels | None
    score_classes: tuple[int, ...]
    crs: str
    geographic: bool
    units: str

    def start_s(self, scene: Scene) -> float:
        """Returns when a scene of all the rows starts, on the table's own clock."""
        return float(self.time[np.isfinite(self.time)].min()) / self.ticks_per_s + scene.origin_s

    def joined(self, walkers: "Rows") -> Self:
        """Appends a table of pedestrians. One who has a vehicle's id gets the usual prefix, "P"."""
        taken = set(self.ids.names.tolist()) - {""}
        renamed = [f"P{name}" if name in taken else name for name in walkers.ids.names.tolist()]
        index = np.concatenate([self.ids.index, len(self.ids.names) + walkers.ids.index])
        values = {}
        for name, example in (self.values | walkers.values).items():
            parts = [
                np.broadcast_to(
                    part.values[name] if name in part.values else _ABSENT[name],
                    (len(part.time), *example.shape[1:]),
                )
                for part in (self, walkers)
            ]
            values[name] = np.concatenate(parts)
        return dataclasses.replace(
            self,
            ids=Labels.from_names([*self.ids.names, *renamed], index),
            time=np.concatenate([self.time, walkers.time]),
            values=values,
            scenes=None,
        )

    def by_scene(self) -> Iterator[tuple[str, IntArray | slice]]:
        """Yields each value of the scene column and its rows; without that column, "" and all."""
        if self.scenes is None:
            yield "", slice(None)
            return
        seen = np.flatnonzero(~np.isnan(self.values["xy"][:, 0]))
        order = seen[np.argsort(self.scenes.index[seen], kind="stable")]
        present, starts = np.unique(self.scenes.index[order], return_index=True)
        names = self.scenes.names[present].tolist()
        if len(names) < 2:
            yield (names or [""])[0], slice(None)
            return
        if "" in names:
            raise ValueError("has a row with a position but no case or location")
        accounts.count(blank_rows=len(self.time) - len(seen))
        parts = zip(names, np.split(order, starts[1:]), strict=True)
        yield from sorted(parts, key=lambda part: (len(part[0]), part[0]))

    def tracks(self, chosen: IntArray | slice = slice(None)) -> Tracks:
        """Builds the tracks of some rows."""
        values = {name: column[chosen] for name, column in self.values.items()}
        ids = Labels(self.ids.names, self.ids.index[chosen])
        if not isinstance(chosen, slice):  # A scene of many should not sort all the file's ids.
            used, index = np.unique(ids.index, return_inverse=True)
            ids = Labels(ids.names[used], index)
        scores = values.pop("class_scores", np.empty((0, 0))).T
        try:
            return rows.tracks_of(
                ids,
                rows.elapsed(self.time[chosen]) / self.ticks_per_s,
                class_scores=list(zip(self.score_classes, scores, strict=True)),
                **values,
            )
        except UnitError as error:
            raise ValueError(f"{error} (read with {self.units})") from error

    def scene(self, scene_id: str, chosen: IntArray | slice = slice(None)) -> Scene:
        """Builds the scene of some rows, without a map."""
        place = str(self.places.names[self.places.index[chosen].max()]) if self.places else ""
        tracks = self.tracks(chosen)
        return Scene(scene_id, tracks, place=place, crs=self.crs, geographic=self.geographic)


def scenes_of(table_rows: Rows, name: str) -> Iterator[Scene]:
    """Yields a table's scenes. A lone one is called `name`."""
    for value, chosen in table_rows.by_scene():
        yield table_rows.scene(name if isinstance(chosen, slice) else f"{name}/{value}", chosen)


def read_rows(table: Table, layout: TableLayout, options: CsvOptions, name: str) -> Rows:
    """Reads a table.

    Args:
        table: The table.
        layout: What its columns mean, where `options` do not say.
        options: What the user says.
        name: The id of the one track of a table without ids.
    """
    chosen = columns.choose(table, layout, options)
    own_frame = chosen.x == layout.options.x_column
    velocity = layout.velocity_columns if table.has(layout.velocity_columns) else ()
    scored = [] if chosen.kind else [name for name in layout.class_columns if table.has([name])]
    extra = [layout.scene_column, layout.place_column, layout.target[0]]
    extra = [name for name in extra if name and name in table.columns and name != chosen.id]
    dates = [chosen.time] if table.holds_dates(chosen.time) else []
    numeric = [chosen.x, chosen.y, chosen.heading, chosen.length, chosen.width, *velocity, *scored]
    labels, numbers = table.read(
        [*filter(None, (chosen.id, chosen.kind)), *extra],
        [*([] if dates else [chosen.time]), *filter(None, numeric)],
        dates,
    )

    time = numbers[chosen.time]
    ids = labels.get(chosen.id) or _one_track(name, len(time))
    if layout.class_of_id or not table.columns[-1]:  # Without a header, every cell is a float.
        ids = ids.as_whole_numbers()
    unit = options.length_unit or layout.options.length_unit or "m"
    metres = METRES_PER[unit]
    values: Arrays = {}
    if chosen.length or chosen.width:
        sizes = (numbers.get(size, np.nan) * metres for size in (chosen.length, chosen.width))
        values["size_m"] = rows.sizes_of(*sizes)
    if chosen.heading:
        values["heading_rad"] = _headings(numbers[chosen.heading], chosen, layout, options)
    if velocity:
        values["speed_mps"] = rows.speeds_of(*(numbers[part] * metres for part in velocity))
    if layout.target[0] in labels:
        marks = labels[layout.target[0]].as_whole_numbers()
        values["marked"] = marks.translate({layout.target[1]: True}, False)
    if scored:
        values["class_scores"] = np.stack([numbers[score] for score in scored], axis=-1)
    meanings = rows.class_meanings((*layout.options.classes, *options.classes))
    values["classes"] = _classes(labels.get(chosen.kind), ids, chosen, layout, options)

    xy = np.stack([numbers[chosen.x], numbers[chosen.y]], axis=-1)
    del numbers  # Sorting a large file needs the room.
    crs = options.crs or (own_frame and layout.options.crs) or ""
    if chosen.geographic:
        crs = crs or geographic.usual_crs(xy)
        if chosen.heading:
            values["heading_rad"] = values["heading_rad"] + geographic.north_rad(xy, crs)
        xy = geographic.project(xy, crs)
    elif metres != 1:
        xy *= metres
    ticks_per_s = chosen.ticks_per_s or _usual_step(ids, time) / (layout.step_s or 1)
    for axis, column in enumerate((chosen.x, chosen.y)):
        if table.unended_column() == table.positions([column])[column]:
            check_last_row(ids.index, time / ticks_per_s, xy[:, axis])
    values["xy"] = _centres(xy, values, layout.anchor) if own_frame or chosen.geographic else xy
    scenes = labels.get(layout.scene_column)
    return Rows(
        ids,
        time,
        ticks_per_s,
        values,
        scenes=scenes and scenes.as_whole_numbers(),
        places=labels.get(layout.place_column),
        score_classes=tuple(meanings[layout.class_columns[score]] for score in scored),
        crs=crs,
        geographic=chosen.geographic,
        units=f"{chosen.clock} and --length_unit={unit}",
    )


def _one_track(name: str, count: int) -> Labels:
    names: StrArray = np.array([name.rpartition("/")[2][:MAX_LABEL_LENGTH]])
    return Labels(names, np.zeros(count, np.int32))


def _headings(
    heading: FloatArray, chosen: Columns, layout: TableLayout, options: CsvOptions
) -> FloatArray:
    own = layout.options.heading_unit if chosen.heading == layout.options.heading_column else None
    heading = rows.headings_of(heading)
    match options.heading_unit or own:
        case "deg":
            return np.radians(heading)
        case "compass":
            return np.radians(90 - heading)
        case None if options.heading_column:
            check_radians(heading)
    return heading


def _classes(
    labels: Labels | None, ids: Labels, chosen: Columns, layout: TableLayout, options: CsvOptions
) -> IntArray:
    """Returns [row] codes for `Tracks.from_rows`."""
    if labels and chosen.kind_is_guessed:
        names = [name.lower() for name in labels.names.tolist()]
        if not any(name in USUAL_CLASSES for name in names):
            what = "numbers" if is_number(names[-1]) else "labels"
            accounts.remark(
                f"the {what} in {chosen.kind} are not read as classes without --classes"
            )
            labels = None
    if labels is None:
        if layout.class_of_id and (lacking := {*ids.names.tolist()} - {"", *layout.class_of_id}):
            raise ValueError(f"has a track {min(lacking)} that its table of classes lacks")
        labels = Labels.from_names([layout.class_of_id.get(i, "") for i in ids.names], ids.index)
    default = options.default_class or layout.options.default_class or "vehicle"
    return rows.classes_of(labels, (*layout.options.classes, *options.classes), default)


def _usual_step(ids: Labels, time: FloatArray) -> float:
    """Returns the commonest number of ticks between two observations of a track."""
    order = np.lexsort((time, ids.index))
    steps = np.diff(time[order])[np.diff(ids.index[order]) == 0]
    values, counts = np.unique(steps[steps > 0], return_counts=True)
    return float(values[counts.argmax()]) if len(values) else 1.0


def _centres(xy: FloatArray, values: Arrays, anchor: Anchor) -> FloatArray:
    if anchor is Anchor.CENTRE or "size_m" not in values:
        return xy
    if anchor is Anchor.LEAST_CORNER:
        return xy + values["size_m"] / 2  # A box without a size is a missed observation.
    heading = values.get("heading_rad", np.full(len(xy), np.nan))
    ahead = np.stack([np.cos(heading), np.sin(heading)], axis=-1) * values["size_m"][:, :1] / 2
    return xy - np.nan_to_num(ahead)
