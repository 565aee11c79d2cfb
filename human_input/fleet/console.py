"""The window in which a person supervises a fleet."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backend_bases import Event, KeyEvent, MouseButton, MouseEvent
from matplotlib.figure import Figure

from drivecore.errors import UserError
from human_input.fleet.session import Session
from human_input.world import pictures

_HELP = (
    "click: take over a car    up, down: steer    right, left: speed up, brake    r: release it\n"
    "space: run or pause    m: let the model choose, or stop it    t: retrain the cars    Esc: quit"
)
_KEY_CONTROLS = {"up": (0.3, 0.0), "down": (-0.3, 0.0), "right": (0.0, 0.4), "left": (0.0, -0.8)}
_ROBOT_COLOUR = "#202020"


class Console:
    """Draws a session on a figure, and turns clicks, keys and a timer's ticks into its calls."""

    def __init__(self, session: Session, figure: Figure) -> None:
        self._session, self._figure = session, figure
        self._paused = True
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # So that a press shorter than a step still counts.
        self._message = ""
        figure.suptitle(_HELP, fontsize=9)
        self._status = figure.text(0.5, 0.02, "", ha="center", parse_math=False)
        figure.canvas.mpl_connect("button_press_event", self._on_click)
        figure.canvas.mpl_connect("key_press_event", self._on_key)
        figure.canvas.mpl_connect("key_release_event", self._on_key_release)
        self._redraw()

    def tick(self) -> None:
        """Advances the fleet by one step, unless it is paused."""
        if not self._paused:
            self._do(self._step)

    def _step(self) -> None:
        world = self._session.config.robots.world
        cruise = world.friction_per_s * world.target_speed_mps / world.full_acceleration_mps2
        keys, self._tapped = self._held | self._tapped, set()
        controls = np.sum([(0.0, cruise), *(_KEY_CONTROLS[key] for key in keys)], axis=0)
        self._session.step(*np.clip(controls, -1, 1))

    def _on_click(self, event: Event) -> None:
        assert isinstance(event, MouseEvent)
        if event.button == MouseButton.LEFT and event.inaxes and not event.dblclick:
            robot = self._figure.axes.index(event.inaxes)
            self._do(lambda: self._session.take_over(robot))

    def _on_key(self, event: Event) -> None:
        assert isinstance(event, KeyEvent)
        commands = {" ": self._pause, "r": self._release, "m": self._model, "t": self._retrain}
        if event.key in _KEY_CONTROLS:
            self._held.add(event.key)
            self._tapped.add(event.key)
        elif event.key in commands:
            self._do(commands[event.key])
        elif event.key == "escape" and self._figure.canvas.manager:
            from matplotlib import pyplot

            pyplot.close(self._figure)

    def _on_key_release(self, event: Event) -> None:
        assert isinstance(event, KeyEvent)
        self._held.discard(str(event.key).rpartition("+")[2])  # It may come as "shift+up".

    def _pause(self) -> None:
        self._paused, self._tapped = not self._paused, set()

    def _release(self) -> None:
        self._session.driven = None

    def _model(self) -> str | None:
        if self._session.scorer is not None:
            self._session.choose_by_hand()
            self._paused = True
            return None
        count = self._session.let_model_choose()
        self._paused = True
        return f"fitted to {count} choices"

    def _retrain(self) -> str:
        count = self._session.retrain()
        self._paused = True
        return f"retrained on {count} of your controls"

    def _do(self, command: Callable[[], str | None]) -> None:
        """A failure, such as a full disk, pauses the fleet: nobody should work on unlogged."""
        try:
            self._message = command() or ""
        except (UserError, OSError) as error:
            self._message, self._paused = str(error), True
        self._redraw()

    def _redraw(self) -> None:
        session = self._session
        if len(self._figure.axes) != session.env.num_envs:
            self._lay_out(session.env.num_envs)
        for robot, axes in enumerate(self._figure.axes):
            for artist in [*axes.lines, *axes.patches, *axes.collections]:
                artist.remove()
            driven = robot == session.driven
            colour = pictures.CAR_COLOUR if driven else _ROBOT_COLOUR
            pictures.draw_world(axes, session.config.robots.world, session.env.state, robot, colour)
            axes.spines[:].set(color=colour if driven else "0.8", linewidth=3 if driven else 1)
        parts = [
            "you choose" if session.scorer is None else "the model chooses",
            f"choices logged: {session.choices_made}",
            f"cars lost: {session.failures}",
            "paused" if self._paused else "",
            self._message,
        ]
        self._status.set_text("    ".join(filter(None, parts)))
        self._figure.canvas.draw_idle()

    def _lay_out(self, robots: int) -> None:
        for axes in self._figure.axes:
            axes.remove()
        across = math.isqrt(robots)
        grid = self._figure.add_gridspec(
            math.ceil(robots / across),
            across,
            left=0.01,
            right=0.99,
            bottom=0.07,
            top=0.9,
            wspace=0.03,
            hspace=0.06,
        )
        for robot in range(robots):
            self._figure.add_subplot(grid[robot])


def show(session: Session) -> None:
    """Opens a window, and returns once the person has closed it."""
    from matplotlib import pyplot

    # Matplotlib's own keys would take the arrows for going back and forth between views.
    keys: dict[Any, Any] = {name: [] for name in pyplot.rcParams if name.startswith("keymap.")}
    with pyplot.rc_context({**keys, "toolbar": "None"}):
        figure = pyplot.figure("human-input fleet", figsize=(12, 6.5))
        console = Console(session, figure)
        step_s = session.config.robots.world.step_s * session.config.slow_motion
        timer = figure.canvas.new_timer(round(1000 * step_s), [(console.tick, (), {})])
        figure.canvas.mpl_connect("close_event", lambda _: timer.stop())
        timer.start()
        pyplot.show(block=True)
