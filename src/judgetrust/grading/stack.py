"""Grading obeys trust: what a verdict is worth, given how far its judge is to be believed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from judgetrust.calibration.standing import Standing
from judgetrust.records.answers import LabelAnswer, VerdictAnswer, YesNo

Outcome = Literal["pass", "provisional", "fail", "review", "error"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "provisional", "fail", "review", "error")
# What a pass rate counts.
PASSING: frozenset[Outcome] = frozenset({"pass", "provisional"})

Ground = Literal[
    "label", "no_verdict", "unknown", "doubted_pass", "doubted_fail", "judge", "trusted", "unproven"
]
_REASONS: dict[Ground, str] = {
    "no_verdict": "No verdict came.",
    "unknown": "The judge could not tell.",
    "doubted_pass": "The judge passed it, but labels show that it passes too much bad work.",
    "doubted_fail": "The judge failed it, but labels show that it fails too much good work.",
    "judge": "The judge failed it.",
    "trusted": "A trusted judge passed it.",
    "unproven": "The judge passed it, but is not yet trusted.",
}

_LENIENT_LIMITS = frozenset({"false_done", "failures_passed"})
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "error", "review", "provisional", "pass")


class Settled(NamedTuple):
    outcome: Outcome
    ground: Ground

    @property
    def reason(self) -> str:
        if self.ground == "label":
            return f"A labeller {'passed' if self.outcome == 'pass' else 'failed'} it."
        return _REASONS[self.ground]


def settle(
    verdict: VerdictAnswer | None,
    standing: Standing,
    *,
    passes_on: YesNo = "yes",
    label: LabelAnswer | None = None,
    run: str | None = None,
    task_key: str | None = None,
) -> Settled:
    """One dimension of one result, by the first rule that applies. None is a missing verdict.

    Trust that holds only for some runs or tasks needs `run` or `task_key` to award a pass.
    """
    if label in ("yes", "no"):
        return Settled("pass" if label == passes_on else "fail", "label")
    if verdict is None:
        return Settled("error", "no_verdict")
    if verdict == "unknown":
        return Settled("review", "unknown")
    broken = standing.broken(run)
    if verdict != passes_on:
        doubted = "passes_failed" in broken
        return Settled("review", "doubted_fail") if doubted else Settled("fail", "judge")
    if broken & _LENIENT_LIMITS:
        return Settled("review", "doubted_pass")
    if standing.trusts(run=run, task_key=task_key):
        return Settled("pass", "trusted")
    return Settled("provisional", "unproven")


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome when all must pass. With nothing to go by it is an error, never a pass."""
    return min(outcomes, key=_WORST_FIRST.index, default="error")
