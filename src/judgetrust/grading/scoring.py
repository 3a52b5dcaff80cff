"""How the parts of a trial's grade add up."""

import math
from collections.abc import Sequence

import msgspec

from judgetrust.grading.guards import FINISHED, PROTECTED
from judgetrust.grading.stack import PASSING, Outcome, combine

NOTHING_GRADES = "No grader and no judge decides this task, so it cannot pass."
# Sums of weights carry rounding: 0.1 + 0.7 must reach 0.8.
_ROUNDING = 1e-9


class Part(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One code grader, judged dimension or assertion, on one trial."""

    name: str
    # None where a required check had failed, so the judge was not asked.
    outcome: Outcome | None
    why: str = ""
    judged: bool = False
    # Whether a labeller has looked at it, even if they were unsure.
    labelled: bool = False
    assertion: str = ""
    required: bool = True
    weight: float = 1


def score(parts: Sequence[Part]) -> float | None:
    """Partial credit: the share of the weight that passed."""
    total = earned = 0.0
    for part in parts:
        total += part.weight
        if part.outcome in PASSING:
            earned += part.weight
        elif part.name == PROTECTED and part.outcome == "fail":
            # Tests that pass once they have been edited earn nothing.
            return 0.0
    return earned / total if total else None


def decide(parts: Sequence[Part], threshold: float | None) -> tuple[Outcome, str]:
    """A trial's outcome, and why if it is not a pass."""
    required = [part for part in parts if part.required]
    found: list[tuple[Outcome, str]] = []
    if unpassed := [part for part in required if part.outcome != "pass"]:
        outcomes: list[Outcome] = [part.outcome or "error" for part in unpassed]
        worst = combine(outcomes)
        found.append((worst, _reason(unpassed[outcomes.index(worst)])))
    if threshold is not None:
        found.append(_weigh(parts, threshold))
    elif len(required) <= 1 and all(p.name == FINISHED and not p.judged for p in required):
        found.append(("error", NOTHING_GRADES))
    if len(found) > 1 and combine(outcome for outcome, _ in found) != found[0][0]:
        return found[1]
    return found[0] if found else ("pass", "")


def _reason(part: Part) -> str:
    name = f"{part.name} ({part.assertion})" if part.assertion else part.name
    return f"{name}: {part.why}"


def _weigh(parts: Sequence[Part], threshold: float) -> tuple[Outcome, str]:
    """The first outcome that, with all better ones, makes up the threshold."""
    total = math.fsum(part.weight for part in parts)
    if not total:
        return "error", NOTHING_GRADES
    earned = 0.0
    for outcome in ("pass", "provisional", "review", "error"):
        these = [part for part in parts if (part.outcome or "error") == outcome and part.weight]
        earned += math.fsum(part.weight for part in these)
        if these and earned / total >= threshold - _ROUNDING:
            return outcome, "" if outcome == "pass" else _reason(these[0])
    lost = next(part for part in parts if part.outcome == "fail" and part.weight)
    return "fail", f"It scored {score(parts):.0%} and needs {threshold:.0%}. {_reason(lost)}"
