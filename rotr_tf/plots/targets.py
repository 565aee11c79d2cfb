"""Each target's forecast beside what it did, and which targets a picture is about."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from drivecore.scene import AgentClass, Scene
from rotr_tf.forecasts import Forecasts
from rotr_tf.plots import observed, style
from rotr_tf.plots.view import NARROWEST_M, View

LEAST_PROBABILITY = 0.05
"""As in the paper's figures, only likelier modes are shown. The likeliest always is."""

_MOVING_M = 2.5
_MOST_SUBJECTS = 3
_NARROWEST_ON_FOOT_M = 12.0


@dataclasses.dataclass(frozen=True, eq=False)
class Target:
    """What is drawn of one target, in metres in the scene's frame.

    Attributes:
        track: Index into the scene's tracks.
        name: The source's own id of that track.
        marked: Whether the dataset marks it as a target.
        kind: Its class at the present.
        history: [point, xy], ending at the present.
        future: [point, xy] as recorded, from the present to the horizon at most.
        truth: [step, xy] recorded positions at the forecast's steps, NaN where there are none.
        modes: [mode, step, xy] the modes worth showing, likeliest first.
        probability: [mode].
        covariance: [mode, step, 2, 2] square metres, if the forecast has it.
        colour: Of all that is drawn of it, but for its true future.
    """

    track: int
    name: str
    marked: bool
    kind: AgentClass
    history: FloatArray
    future: FloatArray
    truth: FloatArray
    modes: FloatArray
    probability: FloatArray
    covariance: FloatArray | None
    colour: str = style.TARGETS[0]

    @property
    def xy(self) -> FloatArray:
        """[xy] the present position."""
        return self.history[-1]

    @property
    def points(self) -> FloatArray:
        """[point, xy] everything that a view of this target has to hold."""
        return np.concatenate([self.history, self.future, *self.modes])

    @property
    def moving(self) -> bool:
        """Whether it has moved, will move, or most likely moves by the forecast."""
        travel = np.concatenate([self.history, self.future, self.modes[0]]) - self.xy
        return bool(np.hypot(*travel.T).max() > _MOVING_M)

    @property
    def bend_m(self) -> float:
        """How much longer the forecast paths are, history included, than straight lines."""
        paths = [np.concatenate([self.history[[0, -1]], mode]) for mode in self.modes]
        detours = [arc_length(path)[-1] - np.hypot(*(path[-1] - path[0])) for path in paths]
        return float(self.probability @ detours)

    def is_in(self, view: View) -> bool:
        """Says whether any of it may reach into a view."""
        return bool(view.meets(self.points.min(axis=0), self.points.max(axis=0)))


def targets_of(scene: Scene, forecasts: Forecasts, history_s: float) -> list[Target]:
    """Pairs each forecast with the recording."""
    tracks, targets = scene.tracks, []
    for index, (track, now_s) in enumerate(zip(forecasts.tracks, forecasts.now_s, strict=True)):
        shown = forecasts.probability[index] > LEAST_PROBABILITY
        shown[0] = True
        covariance = forecasts.covariance
        targets.append(
            Target(
                track=int(track),
                name=str(tracks.ids[track]),
                marked=bool(tracks.marked[track]),
                kind=tracks.class_at(track, now_s),
                history=observed.path(tracks, track, now_s - history_s, now_s),
                future=observed.path(tracks, track, now_s, now_s + forecasts.t_s[-1]),
                truth=observed.positions(tracks, track, now_s + forecasts.t_s),
                modes=forecasts.xy[index, shown],
                probability=forecasts.probability[index, shown],
                covariance=None if covariance is None else covariance[index, shown],
            )
        )
    return targets


def named(targets: Sequence[Target], ids: Collection[str]) -> list[Target]:
    """Returns the targets with these ids, in their order."""
    return [target for name in dict.fromkeys(ids) for target in targets if target.name == name]


def narrowest_m(targets: Sequence[Target]) -> float:
    """Returns how close a view of these targets may come."""
    on_foot = all(target.kind == AgentClass.PEDESTRIAN for target in targets)
    return _NARROWEST_ON_FOOT_M if on_foot else NARROWEST_M


def coloured(
    chosen: Sequence[Target], others: Sequence[Target], colours: dict[int, str]
) -> tuple[list[Target], list[Target]]:
    """Colours a picture's subjects and its other targets.

    A target keeps its entry in `colours`, which are by track. A new one gets the colour that is
    rarest among the subjects, and then among all.
    """

    def counted(targets: Sequence[Target]) -> Counter[str | None]:
        return Counter(colours.get(target.track) for target in targets)

    for target in (*chosen, *others):
        if target.track not in colours:
            bold, faint = counted(chosen), counted(others)
            colours[target.track] = min(style.TARGETS, key=lambda hue: (bold[hue], faint[hue]))
    first, second = (
        [dataclasses.replace(target, colour=colours[target.track]) for target in group]
        for group in (chosen, others)
    )
    return first, second


def subjects(targets: Sequence[Target]) -> list[Target]:
    """Returns the few targets that a picture is about: the marked, else the moving, else any.

    Out of a crowd it takes the one whose forecast bends most, and those nearest to it.
    """
    marked = [target for target in targets if target.marked] or list(targets)
    pool = [target for target in marked if target.moving] or marked
    lead = max(pool, key=lambda target: target.bend_m)
    return sorted(pool, key=lambda t: float(np.hypot(*(t.xy - lead.xy))))[:_MOST_SUBJECTS]
