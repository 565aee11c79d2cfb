"""The result of an evaluation, as JSON and as Markdown tables."""

import dataclasses
import os

from drivecore.accounts import Account
from drivecore.reports import StoredReport, seen_in_training
from drivecore.tables import markdown_table
from drivecore.traffic import AgentClass
from rotr_tf.challenges import CHALLENGES, ChallengeName

_MOST_NAMED = 5
# What the tables call some of the keys of `metrics.json`.
_TITLES = {"marked": "scored targets", "fan": "constant acceleration"}
_CLASSES = tuple(kind.name.lower() for kind in AgentClass)
_SHARES = {
    "final/coverage": "in the mixture's 90% region",
    "modes/calibration_error": "calibration error of the modes",
    "modes/off_road": "modes off the road",
    "truth/off_road": "recorded paths off the road",
    "modes/impossible": "impossible modes",
}
_ARGOVERSE = {
    "k1/min_ade": "minADE (K=1)",
    "k1/min_fde": "minFDE (K=1)",
    "k1/miss_rate": "miss rate (K=1)",
    "k6/min_ade": "minADE (K=6)",
    "k6/min_fde": "minFDE (K=6)",
    "k6/miss_rate": "miss rate (K=6)",
    "k6/brier_min_fde": "brier-minFDE (K=6)",
}
_WAYMO_METRICS = {"min_ade": "minADE", "min_fde": "minFDE", "miss_rate": "miss rate", "map": "mAP"}
_WAYMO_TIMES = {"_3s": " at 3 s", "_5s": " at 5 s", "_8s": " at 8 s", "": ", mean"}
_WAYMO = {
    key + suffix: name + when
    for key, name in _WAYMO_METRICS.items()
    for suffix, when in _WAYMO_TIMES.items()
}


@dataclasses.dataclass(frozen=True)
class GroupScores:
    """Scores on one group of cases, as `scores[forecaster][metric]`."""

    cases: int
    scores: dict[str, dict[str, float]]


@dataclasses.dataclass(frozen=True, repr=False)
class Report(StoredReport):
    """What `evaluate` found.

    Attributes:
        t_s: The steps that were scored.
        scenes: How many scenes were read.
        scenes_in_training: How many of them the model learned from.
        groups: Those that occur of `marked`, `moving`, `turning` (part of `moving`), `stationary`
            and the classes: `vehicle`, `cyclist`, `pedestrian` and `other`. Argoverse 2's challenge
            has `focal` and the classes; Waymo's has the classes and their `mean`.
        bad_files: What could not be read, each with the cause.
        files: The recordings that gave a case.
        account: What was read, repaired, dropped and passed over.
        benchmark: The challenge whose times and metrics these are, if any.
        official: Whether the cases were chosen by its rule, from data in its own format.
    """

    t_s: tuple[float, ...]
    scenes: int
    scenes_in_training: int
    groups: dict[str, GroupScores]
    bad_files: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    account: Account = dataclasses.field(default_factory=Account)
    benchmark: ChallengeName | None = None
    official: bool = False

    def markdown(self) -> str:
        """Returns a table for each group, and one that sets the classes side by side."""
        lines = [f"{self.scenes:,} scenes, scored to {self.t_s[-1]:g} s. Errors are in metres."]
        lines += seen_in_training(self.scenes_in_training, "scenes")
        if self.benchmark:
            lines.append(f"Times and metrics are those of {CHALLENGES[self.benchmark].title}.")
        if self.benchmark and not self.official:
            lines.append(
                "**The cases are not the challenge's, so its leaderboard is no yardstick.**"
            )
        if self.benchmark == "waymo":
            tables = [self._group_table(name, _WAYMO) for name in self.groups]
        else:
            labels = _ARGOVERSE if self.benchmark else self._labels()
            tables = [
                self._group_table(name, labels) for name in self.groups if name not in _CLASSES
            ]
            tables.append(self._class_table())
        parts = ["\n".join(lines), *tables, "\n".join(self._inputs())]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _group_table(self, name: str, labels: dict[str, str]) -> str:
        group, digits = self.groups[name], 3 if self.benchmark else 2
        rows = [
            [label, *(_cell(column, key, digits) for column in group.scores.values())]
            for key, label in labels.items()
            if key in group.scores["model"]
        ]
        group_title, *titles = (_TITLES.get(key, key) for key in (name, *group.scores))
        return markdown_table([f"{group_title}: {group.cases:,} cases", *titles], rows)

    def _class_table(self) -> str:
        groups = {name: self.groups[name] for name in _CLASSES if name in self.groups}
        if not groups:
            return ""
        at = f"at {self.t_s[-1]:g} s"
        model = [group.scores["model"] for group in groups.values()]
        straight = [group.scores["constant velocity"] for group in groups.values()]
        rows = [
            ["cases", *(f"{group.cases:,}" for group in groups.values())],
            [f"constant velocity's error {at}", *(_cell(s, "k1/min_fde") for s in straight)],
        ]
        labels = {"k1/min_fde": f"top-1 error {at}", "k6/min_fde": f"best of 6 error {at}"}
        labels |= {"final/nll": f"NLL {at}", **_SHARES}
        rows += [[label, *(_cell(s, key) for s in model)] for key, label in labels.items()]
        for rank in range(1, 7):
            label = f"mode {rank}: probability, nearest"
            rows.append([label, *(_reliability(scores, rank) for scores in model)])
        return markdown_table(["each class", *groups], (row for row in rows if any(row[1:])))

    def _inputs(self) -> list[str]:
        """Says which files were scored, and what became of the rest."""
        named = ", ".join(self.files)
        if len(self.files) > _MOST_NAMED:
            folder = os.path.commonpath(self.files) or "."
            named = f"{len(self.files):,} files in {folder}, as metrics.json lists"
        lines = [f"- Scored: {named}." if named else "", self.account.summary()]
        if self.bad_files:
            lines.append(f"- {len(self.bad_files):,} of the files could not be read.")
        return [line for line in lines if line]

    def _labels(self) -> dict[str, str]:
        times = [t_s for t_s in self.t_s if t_s in (1, 2, 5, self.t_s[-1])]
        labels = {}
        for key, name in {"top1": "top-1", "best5": "best of 5"}.items():
            labels[f"{key}/rmse"] = f"{name} RMSE"
            labels |= {f"{key}/l2_{t_s:g}s": f"{name} error at {t_s:g} s" for t_s in times}
            labels |= {f"{key}/hit_{t_s:g}s": f"{name} within 1 m at {t_s:g} s" for t_s in times}
        return labels | {
            "k6/min_ade": "Argoverse minADE, best of 6",
            "k6/min_fde": "Argoverse minFDE, best of 6",
            "k6/miss_rate": "Argoverse miss rate, best of 6",
            "k6/brier_min_fde": "Argoverse brier-minFDE",
            "final/nll": "NLL at the horizon",
            "final/in_top_ellipse": "in the likeliest 90% ellipse",
            "final/in_any_ellipse": "in any 90% ellipse",
            "final/outside_grid": "outside the grid at the horizon",
            **_SHARES,
        }


def _cell(scores: dict[str, float], key: str, digits: int = 2) -> str:
    form = ".1%" if key in _SHARES else f".{digits}f"
    return format(scores[key], form) if key in scores else ""


def _reliability(scores: dict[str, float], rank: int) -> str:
    keys = (f"rank{rank}/probability", f"rank{rank}/nearest")
    return ", ".join(f"{scores[key]:.0%}" for key in keys if key in scores)
