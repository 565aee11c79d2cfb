import functools

import matplotlib
import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseButton, MouseEvent
from matplotlib.figure import Figure

from drivecore import windows
from human_input.common.network import NetworkConfig
from human_input.fleet import console
from human_input.fleet.choices import read_choices
from human_input.fleet.robots import RobotsConfig
from human_input.fleet.scorer import choose
from human_input.fleet.session import ConsoleConfig, Session
from human_input.imitation.recordings import read_recording
from human_input.world.config import WorldConfig
from tests.commands.manual import run_command

CONFIG = ConsoleConfig(
    RobotsConfig(WorldConfig(cars_per_lane=0), labels=20, policy=NetworkConfig(steps=50)),
    assisted_robots=6,
    steps_per_choice=2,
    scorer=NetworkConfig((), steps=300, learning_rate=0.1),
)


class Person:
    """Sends a console the events that a window would."""

    def __init__(self, folder):
        self.session, self.figure = Session(CONFIG, folder, np.random.default_rng(0)), Figure()
        self.console = console.Console(self.session, self.figure)

    def send(self, kind, name, *arguments):
        self.figure.canvas.callbacks.process(name, kind(name, self.figure.canvas, *arguments))

    def click(self, robot, button=MouseButton.LEFT):
        middle = self.figure.axes[robot].transAxes.transform((0.5, 0.5))
        self.send(MouseEvent, "button_press_event", *middle, button)

    def hold(self, key):
        self.send(KeyEvent, "key_press_event", key)

    def let_go(self, key):
        self.send(KeyEvent, "key_release_event", key)

    def tap(self, key):
        self.hold(key)
        self.let_go(key)

    @property
    def status(self):
        return self.figure.texts[-1].get_text()


@pytest.fixture
def person(tmp_path):
    return Person(tmp_path)


def test_a_click_is_on_the_disk_at_once_and_stray_ones_are_not(person, tmp_path):
    person.send(MouseEvent, "button_press_event", 1, 1, MouseButton.LEFT)
    person.click(1, MouseButton.RIGHT)
    assert list(tmp_path.iterdir()) == []
    for robot in (2, 2, 3):
        person.click(robot)
    logged = read_choices([tmp_path / "choices-1.csv"])
    assert logged.chosen.tolist() == [2, 3] and "choices logged: 2" in person.status
    np.testing.assert_array_equal(logged.states[0], person.session.states)


def test_keys_drive_the_chosen_car_and_the_cars_are_retrained_on_them(person, tmp_path):
    person.tap("t")
    assert "drive a car first" in person.status
    start = person.session.states
    person.click(1)
    person.console.tick()
    assert person.session.states is start  # It opens paused.
    person.tap(" ")
    person.hold("up")
    person.console.tick()
    person.tap("left")
    person.console.tick()
    person.let_go("shift+up")
    person.console.tick()
    person.tap("r")
    person.console.tick()
    driven = read_recording(tmp_path / "interventions-1.csv").demonstrations
    np.testing.assert_allclose(driven.actions, [[0.3, 0.2], [0.3, -0.6], [0, 0.2]], atol=1e-6)
    np.testing.assert_array_equal(driven.states[0], start[1])
    assert driven.states[2, 2] < driven.states[1, 2] - 0.1  # It slowed down.
    person.tap("t")
    assert "retrained on 3 of your controls" in person.status


def test_the_model_learns_from_two_sessions_and_chooses_in_a_larger_fleet(person, tmp_path):
    def help_the_leftmost(times):
        person.tap(" ")
        for _ in range(times):
            person.click(person.session.states[:, 0].argmax())
            person.console.tick()

    help_the_leftmost(5)
    person.tap("m")
    assert "needs 10 of your choices" in person.status
    first_log = (tmp_path / "choices-1.csv").read_bytes()
    person = Person(tmp_path)
    help_the_leftmost(5)
    person.tap("m")
    session = person.session
    assert "fitted to 10 choices" in person.status and len(person.figure.axes) == 6
    assert session.scorer([1, 0, 0, 0, 0]) > session.scorer([-1, 0, 0, 0, 0])
    assert session.driven == choose(session.scorer, session.states)

    session.scorer = lambda states: np.arange(6) == 4
    person.click(0)
    person.tap(" ")
    driven = [(person.console.tick(), session.driven)[1] for _ in range(2)]
    assert driven == [0, 4]
    assert len(read_choices([tmp_path / "choices-2.csv"])) == 6  # Not the model's own choices.
    assert (tmp_path / "choices-1.csv").read_bytes() == first_log
    person.tap("m")
    assert "you choose" in person.status and len(person.figure.axes) == 4


def test_a_log_that_cannot_be_written_pauses_the_fleet(person, tmp_path):
    person.tap(" ")
    tmp_path.rmdir()
    person.click(0)
    assert "paused" in person.status and "choices-1.csv" in person.status


def test_the_command_needs_a_display_and_with_one_logs_the_clicks(tmp_path, monkeypatch, capsys):
    from matplotlib import pyplot

    matplotlib.use("agg")
    run = functools.partial(run_command, "human-input", "fleet")
    flags = ["--console", f"--out={tmp_path}", "--set=cars_per_lane=0", "--set=labels=20"]
    with pytest.raises(SystemExit, match="needs a display"):
        run(*flags)

    def click_and_leave(block):
        canvas = pyplot.gcf().canvas
        MouseEvent("button_press_event", canvas, 300, 450, MouseButton.LEFT)._process()
        KeyEvent("key_press_event", canvas, "escape")._process()

    monkeypatch.setattr(windows, "require_screen", lambda _: None)
    monkeypatch.setattr(pyplot, "show", click_and_leave)
    run(*flags)
    assert read_choices([tmp_path / "choices-1.csv"]).chosen.tolist() == [0]
    assert "choices-1.csv" in capsys.readouterr().out and not pyplot.get_fignums()
