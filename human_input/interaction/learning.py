"""Gathers samples of interaction in each of the paper's ways, and learns from more and more."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from human_input.interaction import predictors
from human_input.interaction.config import GameConfig
from human_input.interaction.game import Exchanges, flatten, play
from human_input.interaction.human import Mind
from human_input.interaction.robot import Goal, Predictor
from human_input.world import batches

Learner = Callable[[Exchanges], Predictor]

_ANY_SPEED_MPS = (12.0, 24.0)


@dataclasses.dataclass(frozen=True)
class Gatherer:
    """Draws exchanges with one human. Every robot explores, by noise on its plans."""

    game: GameConfig
    mind: Mind
    rng: np.random.Generator

    def on_policy(self, predictor: Predictor, goal: Goal, count: int) -> Exchanges:
        """Returns exchanges of a robot that plans against this predictor."""
        played = play(
            self.game, predictor, goal, self.mind, self._episodes(count), self.rng, explore=True
        )
        return batches.take(flatten(played.exchanges), slice(count))

    def off_policy(self, count: int) -> Exchanges:
        """Returns exchanges of robots that want any lane and speed, and expect no reaction."""
        episodes = self._episodes(count)
        lane_m = self.rng.choice(self.game.world.lane_centres_m, episodes)
        goals = Goal(lane_m, self.rng.uniform(*_ANY_SPEED_MPS, episodes), 0.0)
        return self.on_policy(predictors.constant_velocity(), goals, count)

    def in_rounds(
        self, learn: Learner, goal: Goal, samples: Sequence[int], ideal: Exchanges | None = None
    ) -> Iterator[Predictor]:
        """Yields a predictor for each rising number of samples, gathered with the one before.

        Args:
            learn: Fits a predictor.
            goal: The robot's.
            samples: Totals after each round. The first round expects no reaction.
            ideal: Exchanges of the best possible robot, to make up half of each total.
        """
        predictor, own = predictors.constant_velocity(), list[Exchanges]()
        for total in samples:
            given = [] if ideal is None else [batches.take(ideal, slice(total // 2))]
            if missing := total - sum(map(batches.size, own + given)):
                own.append(self.on_policy(predictor, goal, missing))
            predictor = learn(batches.concatenate(own + given))
            yield predictor

    def _episodes(self, count: int) -> int:
        return math.ceil(count / self.game.exchanges)
