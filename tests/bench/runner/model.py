"""The nouns: a workload runs contestants, which yield figures, which goals judge."""
from dataclasses import dataclass, field, replace
from typing import Optional

WEFT = "Weft"

Figures = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    """A driver with its settings. `settings` override the workload's."""

    label: str
    driver: str
    settings: dict = field(default_factory=dict)
    newer: Optional["Contestant"] = None  # the same product, in a later version

    def varied(self, label="", **settings):
        return replace(self, label=label or self.label, settings={**self.settings, **settings})

    @property
    def is_weft(self):
        return self.driver.startswith("weft-")


@dataclass(frozen=True)
class Goal:
    """Lower is better for every figure. With neither ratio nor limit, it is only reported."""

    figure: str = "time"
    ratio: Optional[float] = None  # the best rival's figure over Weft's, at least
    limit: Optional[float] = None  # Weft's figure, at most
    than: str = ""  # rivals are the contestants whose labels start so
    beside: str = ""  # or the rival is this other figure of Weft's own run


LINEAR = Goal(ratio=1 / 1.5)  # at ten times the size, an item costs at most half as much again


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    about: str
    weft: Contestant
    shape: str
    settings: dict
    rivals: tuple
    goals: tuple
    every_version: bool = False  # else a peer sits out when its newer version is here
    counter: str = ""  # "futex" or "atomics": count those for each task, and time nothing


@dataclass(frozen=True)
class Verdict:
    """One goal of one workload: a row of the table."""

    workload: Workload
    goal: Goal
    weft: Optional[float]
    rival: str
    best: Optional[float]

    @property
    def ratio(self):
        if self.weft is None or self.best is None:
            return None
        return self.best / self.weft if self.weft > 0 else float("inf")

    @property
    def met(self):
        """None where there is no goal, or nothing to judge it by."""
        if self.goal.limit is not None and self.weft is not None:
            return self.weft <= self.goal.limit
        if self.goal.ratio is not None and self.ratio is not None:
            return self.ratio >= self.goal.ratio
        return None


def judge(workload, figures: dict[str, Figures]):
    """The verdicts on `figures`, which are by contestant's label."""
    for goal in workload.goals:
        values = {label: own[goal.figure] for label, own in figures.items() if goal.figure in own}
        weft = values.pop(WEFT, None)
        rivals = {
            label: value
            for label, value in values.items()
            if goal.limit is None and label.startswith(goal.than)
        }
        if goal.beside and WEFT in figures:
            rivals = {goal.beside.replace("_", " "): figures[WEFT][goal.beside]}
        rival = min(rivals, key=rivals.get, default="")
        yield Verdict(workload, goal, weft, rival, rivals.get(rival))


def workloads_of(group, weft, **defaults):
    """A short way to write down the workloads of one group, on one of Weft's drivers."""

    def workload(name, about, shape, rivals, *goals, every_version=False, counter="", **settings):
        return Workload(
            name, group, about, weft, shape, {**defaults, **settings}, tuple(rivals),
            goals or (Goal(ratio=1 if rivals else None),), every_version, counter,
        )

    return workload
