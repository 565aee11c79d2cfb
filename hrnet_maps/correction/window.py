"""The window in which a person corrects a sweep."""

import enum
from collections.abc import Callable

from matplotlib.artist import Artist
from matplotlib.backend_bases import Event, KeyEvent, LocationEvent, MouseButton, MouseEvent
from matplotlib.figure import Figure

from drivecore import windows
from hrnet_maps.birdseye import birdseye
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.correction.edits import Correction, RefusedEditError
from hrnet_maps.plots import view

WITHOUT_A_WINDOW = "--add, --delete, --retype and --accept need none"

_HELP = (
    "left click: draw a boundary    right click: delete one    t: change its type    u: undo\n"
    "Enter: save    n: skip this sweep    Esc: stop without saving it"
)


class Verdict(enum.Enum):
    """How the person left a sweep. The values are keys."""

    SAVE = "enter"
    SKIP = "n"
    STOP = "escape"
    SAVE_AND_STOP = None


class Window:
    """Draws a correction on a figure, and turns its clicks and keys into edits."""

    def __init__(self, correction: Correction, figure: Figure) -> None:
        self._correction, self._figure = correction, figure
        self._verdict: Verdict | None = None
        self._drawn: list[Artist] = []
        self._axes = figure.add_axes((0.08, 0.11, 0.9, 0.79))
        picture = view.picture_of(correction.view.ahead_m, correction.view.side_m)
        view.draw_backdrop(
            self._axes, birdseye(Levelling(correction.sweep).flattened(), picture), picture
        )
        view.add_legend(figure, "boundary")
        figure.suptitle(_HELP, fontsize=9)
        figure.canvas.mpl_connect("button_press_event", self._on_click)
        figure.canvas.mpl_connect("key_press_event", self._on_key)
        self._redraw()

    @property
    def verdict(self) -> Verdict:
        """Closing the window keeps edits, but does not make a label of lines nobody checked."""
        return self._verdict or (Verdict.SAVE_AND_STOP if self._correction.edits else Verdict.STOP)

    def _on_click(self, event: Event) -> None:
        assert isinstance(event, MouseEvent)
        zooming = self._figure.canvas.widgetlock.locked()
        if zooming or event.dblclick:
            return
        if event.button == MouseButton.LEFT:
            self._edit(self._correction.add, event)
        elif event.button == MouseButton.RIGHT:
            self._edit(self._correction.delete, event)

    def _edit(self, edit: Callable[[float, float], None], event: LocationEvent) -> None:
        """Makes an edit where the pointer is."""
        if event.xdata is None or event.ydata is None:
            return
        try:
            edit(event.ydata, event.xdata)
        except RefusedEditError as refusal:
            self._redraw(str(refusal))
        else:
            self._redraw()

    def _on_key(self, event: Event) -> None:
        assert isinstance(event, KeyEvent)
        if event.key == "u":
            self._correction.undo()
            self._redraw()
        elif event.key == "t":
            self._edit(self._correction.retype, event)
        elif event.key in ("enter", "n", "escape"):
            self._verdict = Verdict(event.key)
            if self._figure.canvas.manager:
                from matplotlib import pyplot

                pyplot.close(self._figure)

    def _redraw(self, message: str = "") -> None:
        while self._drawn:
            self._drawn.pop().remove()
        boundaries = self._correction.boundaries
        for index, (line, name) in enumerate(zip(boundaries, self._correction.types, strict=True)):
            note = "" if name == "unknown" else name.replace("_", " ")
            self._drawn += view.draw_boundary(self._axes, line, index, note)
        status = f"{self._correction.sweep.sweep_id}: {view.count_of(boundaries)}"
        self._axes.set_title(message or status, fontsize=10, parse_math=False)
        self._figure.canvas.draw_idle()


def ask(correction: Correction) -> Verdict:
    """Opens a window, and returns once the person has left it."""
    from matplotlib import pyplot

    windows.require_screen(WITHOUT_A_WINDOW)
    window = Window(correction, pyplot.figure("hrnet correct", figsize=(8, 9)))
    pyplot.show(block=True)
    return window.verdict
