"""The three limits that a judge must be shown to keep, from the raw counts of a random sample."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from judgetrust.stats.binomial import log_ratios
from judgetrust.stats.counts import Counts
from judgetrust.stats.ladder import labels_to_show

__all__ = [
    "LimitName",
    "evidence_against",
    "is_broken",
    "is_shown",
    "labels_needed",
    "labels_to_show",
    "tally",
]

LimitName = Literal["false_done", "failures_passed", "passes_failed"]

# A judge that keeps a limit reaches this much evidence against it, ever, 1 time in 20 at most.
_BROKEN_AT = 20
_LARGEST_LOG = 700  # exp() overflows a little above this


def tally(counts: Counts) -> dict[LimitName, tuple[int, int]]:
    """For each limit, the judge's errors and the number of labels that they are out of."""
    let_through = counts.false_done
    held_back = counts.missed_done + counts.unknown_pass
    return {
        "false_done": (let_through, let_through + counts.true_pass),
        "failures_passed": (let_through, let_through + counts.true_fail + counts.unknown_fail),
        "passes_failed": (held_back, held_back + counts.true_pass),
    }


def is_shown(errors: int, n: int, limit: float, alpha: float) -> bool:
    """Whether so few errors in n labels show that the true rate is under the limit."""
    return bool(n >= labels_to_show(errors, limit, alpha))


def evidence_against(errors: int, n: int, limit: float) -> float:
    """How many times better the rates above the limit explain the errors than the limit does.

    The likelihood ratio, averaged evenly over those rates. It is 1 with no labels, and is capped
    near 1e304.
    """
    if not 0 <= errors <= n or not 0 < limit <= 1:
        raise ValueError(f"cannot weigh {errors} errors in {n} labels against a limit of {limit}")
    if limit == 1:
        return 0.0
    # The average equals P(X <= errors) / P(X = errors) / (n + 1 - errors), X ~ Bin(n + 1, limit).
    logs = log_ratios(n + 1, limit, errors)
    peak = logs.max()
    log_sum = peak - logs[-1] + math.log(np.exp(logs - peak).sum())
    return math.exp(min(log_sum - math.log(n + 1 - errors), _LARGEST_LOG))


def is_broken(errors: int, n: int, limit: float) -> bool:
    """Whether so many errors in n labels show that the true rate is over the limit."""
    return evidence_against(errors, n, limit) >= _BROKEN_AT


def labels_needed(counts: Counts, limits: Mapping[LimitName, float], alpha: float) -> int:
    """About how many more labels would show every limit, if the judge made no further error.

    Only some labels count towards a limit (real failures, say), and they are taken to keep coming
    at their share of the sample so far. Where none has come yet, the share is 1 / (labels + 2),
    by the rule of succession: a half for an empty sample, and less with each label that is not one.
    """
    tallies = tally(counts)
    needed = 0
    for name, limit in limits.items():
        errors, n = tallies[name]
        lacking = labels_to_show(errors, limit, alpha) - n
        useful, among = (n, counts.total) if n else (1, counts.total + 2)
        needed = max(needed, -(-lacking * among // useful))  # rounds up, in whole numbers
    return int(needed)
