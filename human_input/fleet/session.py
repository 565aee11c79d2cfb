"""A person's shift as the operator, apart from the window that shows it."""

import dataclasses
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.configs import Count, Positive
from drivecore.errors import UserError
from human_input.common.network import NetworkConfig
from human_input.fleet import choices, logs, luce
from human_input.fleet.robots import Robots, RobotsConfig, observation_names
from human_input.fleet.scorer import Scorer, choose
from human_input.imitation.demonstrations import Policy
from human_input.imitation.recordings import read_recording

MOST_ROBOTS = 24

_FEWEST_CHOICES = 10


@dataclasses.dataclass(frozen=True)
class ConsoleConfig:
    """What a person supervises.

    Attributes:
        robots: The world, and how the cars learned to drive.
        recorded_robots: Cars on the screen while the person chooses.
        assisted_robots: And while the model does.
        steps_per_choice: How long the model leaves the person with one car.
        slow_motion: Real seconds for each simulated one.
        scorer: The network that is fitted to the person's choices.
    """

    robots: RobotsConfig = dataclasses.field(default_factory=RobotsConfig)
    recorded_robots: Count = 4
    assisted_robots: Count = 12
    steps_per_choice: Count = 12
    slow_motion: Positive = 2.0
    scorer: NetworkConfig = luce.DEFAULT_NETWORK

    def __post_init__(self) -> None:
        sizes = (self.recorded_robots, self.assisted_robots)
        if min(sizes) < 2 or max(sizes) > MOST_ROBOTS:
            raise UserError(f"the console shows from 2 to {MOST_ROBOTS} robots")


class Session:
    """Steps the fleet, and logs each choice and each control of the person's as it is made.

    Attributes:
        env: The fleet.
        states: [robot, feature] its observations.
        driven: The car that the person drives, if any.
        scorer: The model, while it does the choosing.
        choices_made: In this session.
        failures: Likewise.
    """

    states: FloatArray
    driven: int | None
    _last_choice: tuple[int, int] | None

    def __init__(self, config: ConsoleConfig, folder: str | Path, rng: np.random.Generator) -> None:
        self.config, self._folder, self._rng = config, folder, rng
        self._names = observation_names(config.robots.world)
        self.choice_log = logs.Journal(folder, logs.CHOICES_STEM, [*choices.COLUMNS, *self._names])
        header = ["step", "robot", *self._names, "action_steering", "action_acceleration"]
        self.intervention_log = logs.Journal(folder, logs.INTERVENTIONS_STEM, header)
        self._robots = Robots(config.robots, rng)
        self._policy: Policy = self._robots.policy
        self.scorer: Scorer | None = None
        self.choices_made = self.failures = self._step = 0
        self._start_fleet(config.recorded_robots)

    def take_over(self, robot: int) -> None:
        """Gives the person a car. This is their choice, so it is logged; the model's are not."""
        if self._last_choice == (self._step, robot):
            return
        self.choice_log.append(choices.rows_of(self.choices_made, self.states, robot))
        self.choices_made += 1
        self.driven, self._last_choice = robot, (self._step, robot)
        self._next_model_choice = self._step + self.config.steps_per_choice

    def step(self, steering: float, acceleration: float) -> None:
        """Advances every car. The controls apply to the person's."""
        actions = np.array(self._policy(self.states))
        if self.driven is not None:
            actions[self.driven] = steering, acceleration
            row = [self._step, self.driven, *self.states[self.driven], *actions[self.driven]]
            self.intervention_log.append([row])
        self.states, _, failed, _, _ = self.env.step(actions)
        self._step += 1
        self.failures += int(failed.sum())
        if self.driven is not None and failed[self.driven]:
            self.driven, self._next_model_choice = None, self._step
        self._consult_model()

    def let_model_choose(self) -> int:
        """Fits a scorer to the choices of all sessions in the folder, and returns their number."""
        paths = logs.journals_in(self._folder, logs.CHOICES_STEM)
        logged = choices.read_choices(paths, self._names) if paths else None
        if logged is None or len(logged) < _FEWEST_CHOICES:
            raise UserError(f"the model needs {_FEWEST_CHOICES} of your choices: click more cars")
        self.scorer = luce.fit_scorer(logged, self._rng, self.config.scorer)
        self._start_fleet(self.config.assisted_robots)
        return len(logged)

    def choose_by_hand(self) -> None:
        """Goes back to the small fleet."""
        self.scorer = None
        self._start_fleet(self.config.recorded_robots)

    def retrain(self) -> int:
        """Retrains the cars on this session's interventions, and returns their number."""
        if self.intervention_log.path is None:
            raise UserError("there is nothing to retrain on yet: drive a car first")
        interventions = read_recording(self.intervention_log.path).demonstrations
        self._policy = self._robots.retrained(interventions, self._rng)
        return len(interventions)

    def _start_fleet(self, robots: int) -> None:
        self.env = self._robots.env(robots)
        self.states, _ = self.env.reset(seed=int(self._rng.integers(2**30)))
        self.driven = self._last_choice = None
        self._next_model_choice = self._step
        self._consult_model()

    def _consult_model(self) -> None:
        if self.scorer is not None and self._step >= self._next_model_choice:
            self.driven = int(choose(self.scorer, self.states))
            self._next_model_choice = self._step + self.config.steps_per_choice
