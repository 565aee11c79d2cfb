"""Scaled Autonomy in the driving world, with a simulated operator."""

import dataclasses
import functools

import numpy as np
from tqdm import tqdm

from drivecore.configs import Count
from drivecore.errors import UserError
from human_input.common.network import NetworkConfig
from human_input.common.results import Results
from human_input.fleet import luce, supervision
from human_input.fleet.choices import Choices
from human_input.fleet.operator import OperatorConfig, Urgency, temperature_for
from human_input.fleet.robots import Robots, RobotsConfig, observation_names
from human_input.fleet.scorer import NetworkScorer, Scorer, choose
from human_input.fleet.supervision import Chooser, Shift, ShiftConfig, arg_max


@dataclasses.dataclass(frozen=True)
class FleetStudy:
    """Learn among a few robots, assist among many, retrain.

    Attributes:
        seeds: Repeats.
        robots: The world, the robots' policy, and the planner that the operator drives like.
        operator: Its preference and noise.
        recorded_robots: The small fleet's size.
        choices: How many are recorded there.
        recording_fleets: Over how many such fleets they are spread.
        scorer: The network of the Luce model, and of the classifier.
        curve_choices: Smaller numbers of choices to fit the Luce model on as well.
        fleet_sizes: The large fleets. Agreement and retraining use the first.
        fleets: How many of each size are simulated.
        shift: The length and pace of a test.
        test_episodes: Unassisted, before and after retraining.
    """

    seeds: Count = 5
    robots: RobotsConfig = dataclasses.field(default_factory=RobotsConfig)
    operator: OperatorConfig = dataclasses.field(default_factory=OperatorConfig)
    recorded_robots: Count = 4
    choices: Count = 80_000
    recording_fleets: Count = 384
    scorer: NetworkConfig = luce.LARGE_NETWORK
    curve_choices: tuple[Count, ...] = (500, 2500, 15_000)
    fleet_sizes: tuple[Count, ...] = (12, 100, 1000)
    fleets: tuple[Count, ...] = (256, 96, 40)
    shift: ShiftConfig = dataclasses.field(default_factory=lambda: ShiftConfig(steps=48))
    test_episodes: Count = 512

    def __post_init__(self) -> None:
        if not self.fleets or len(self.fleets) != len(self.fleet_sizes):
            raise UserError("fleets needs one number for each of fleet_sizes")


PRESETS = {
    "quick": FleetStudy(
        robots=RobotsConfig(labels=6400),
        choices=6000,
        scorer=luce.DEFAULT_NETWORK,
        curve_choices=(),
        fleets=(32, 15, 3),
        shift=ShiftConfig(steps=32),
        test_episodes=384,
    ),
    "full": FleetStudy(),
}


def run(config: FleetStudy) -> tuple[NetworkScorer, Choices, Results]:
    """Returns the first seed's scorer and recorded choices, and the results of all seeds."""
    results = Results()
    fitted = [
        _Trial(config, seed, results).run()
        for seed in tqdm(range(config.seeds), "seeds", disable=None)
    ]
    return *fitted[0], results


class _Trial:
    """One seed."""

    def __init__(self, config: FleetStudy, seed: int, results: Results) -> None:
        self._config, self._seed, self._results = config, seed, results
        self._rng = np.random.default_rng([seed, 0])
        self._robots = Robots(config.robots, self._rng)
        self._urgency = Urgency(config.robots.world, config.operator)

    def run(self) -> tuple[NetworkScorer, Choices]:
        config = self._config
        choices = self._record()
        fit = functools.partial(luce.fit_scorer, rng=self._rng, config=config.scorer)
        scorer = fit(choices)
        scorers: dict[str, Scorer] = {
            "luce": scorer,
            "classifier": fit(choices, loss=luce.classifier_loss),
            "ceiling": self._urgency,
        }
        sizes = zip(config.fleet_sizes, config.fleets, strict=True)
        shifts = self._assist(scorers, *next(sizes))
        for method, shift in shifts.items():
            self._results.add(method, agreement=self._agreement(shift.choices))
        for size in sizes:
            self._assist(scorers, *size)
        self._chart_gains()
        self._chart_agreement(choices, scorer, shifts["luce"].choices)
        self._retrain(shifts)
        return scorer, choices

    def _record(self) -> Choices:
        """Step 1. The noise is set on a separate shift, before anything is fitted."""
        config = self._config
        fleets, pace = config.recording_fleets, config.shift.steps_per_choice
        work = functools.partial(self._robots.work, config.recorded_robots, fleets, rng=self._rng)
        shift = ShiftConfig(pace * -(-config.choices // fleets), pace)
        pilot = work(arg_max(self._urgency), ShiftConfig(min(shift.steps, 100), pace)).choices
        noise = temperature_for(config.operator.first_choice_share, self._urgency(pilot.states))
        noisy = supervision.luce_sample(self._urgency, noise, self._rng)
        choices = work(noisy, shift).choices[: config.choices]
        self._results.add(
            "operator",
            first_choice_share=np.mean(choose(self._urgency, choices.states) == choices.chosen),
            when_help_is_needed=self._agreement(choices),
        )
        return dataclasses.replace(choices, feature_names=observation_names(config.robots.world))

    def _agreement(self, choices: Choices) -> float:
        """How often the true first choice was taken, in fleets where some robot needs help."""
        needy = choices[np.flatnonzero(self._urgency.needs_help(choices.states).any(axis=1))]
        if not len(needy):
            raise UserError("no robot ever needed help; give them fewer labels or a longer shift")
        return float(np.mean(choose(self._urgency, needy.states) == needy.chosen))

    def _assist(self, scorers: dict[str, Scorer], robots: int, fleets: int) -> dict[str, Shift]:
        """Step 3. Every method works on the same fleets."""
        choosers: dict[str, Chooser] = {name: arg_max(each) for name, each in scorers.items()}
        choosers["round_robin"] = supervision.round_robin()
        choosers["random"] = supervision.at_random(self._rng)
        shifts = {
            method: self._robots.work(
                robots, fleets, chooser, self._config.shift, self._test_rng(robots)
            )
            for method, chooser in choosers.items()
        }
        gain = {m: np.mean(shift.reward - shifts["random"].reward) for m, shift in shifts.items()}
        for method, shift in shifts.items():
            metrics = {
                f"gain_{robots}": gain[method],
                f"gain_share_{robots}": gain[method] / gain["ceiling"] if gain["ceiling"] else 0,
                f"failures_{robots}": shift.failures.mean(),
            }
            self._results.add(method, **metrics)
        return shifts

    def _chart_gains(self) -> None:
        chart = self._results.chart(
            "gain_by_fleet_size",
            "robots in the fleet",
            "team reward over random",
            title="What choosing well gains, as the fleet grows",
            log_x=True,
        )
        sizes, summary = self._config.fleet_sizes, self._results.summary()
        for method in ("luce", "classifier", "ceiling", "round_robin", "random"):
            chart.add(method, sizes, [summary[method][f"gain_{n}"]["seeds"][-1] for n in sizes])

    def _chart_agreement(self, recorded: Choices, scorer: Scorer, seen: Choices) -> None:
        """Fits on fewer choices, and tests on the fleets that the full scorer saw."""
        counts = sorted({n for n in self._config.curve_choices if n < len(recorded)})
        if not counts:
            return
        shuffled = recorded[self._rng.permutation(len(recorded))]
        scorers: list[Scorer] = [luce.fit_scorer(shuffled[:count], self._rng) for count in counts]
        picks = [Choices(seen.states, choose(each, seen.states)) for each in (*scorers, scorer)]
        self._results.chart(
            "agreement_by_choices",
            "recorded choices",
            "true first choice taken",
            title="How many choices it takes to learn the operator's preference",
            log_x=True,
        ).add("luce", [*counts, len(recorded)], [*map(self._agreement, picks)])

    def _retrain(self, shifts: dict[str, Shift]) -> None:
        """Adds each method's interventions, which are equally many, to the demonstrations."""
        policies = {"robots_before": self._robots.policy} | {
            f"robots_after_{method}": self._robots.retrained(
                shifts[method].interventions, self._rng
            )
            for method in ("luce", "random")
        }
        for name, policy in policies.items():
            rate = self._robots.failure_rate(policy, self._config.test_episodes, self._test_rng(0))
            self._results.add(name, unassisted_failure_rate=rate)

    def _test_rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, 1, purpose])
