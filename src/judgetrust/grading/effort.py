"""What the trials spent, how much harm the failed ones did, and how the agent met setbacks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from judgetrust.grading.summaries import Summary
from judgetrust.stats.estimate import mean_estimate, proportion

_SPENDING = ("turns", "tool_calls", "tokens", "cost_usd", "seconds", "first_token_seconds")


@dataclass(frozen=True, kw_only=True)
class Mean:
    value: float
    low: float
    high: float
    # How many trials, or setbacks, it rests on.
    count: int


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Means. Each is None where no result records it."""

    turns: Mean | None = None
    tool_calls: Mean | None = None
    tokens: Mean | None = None
    cost_usd: Mean | None = None
    seconds: Mean | None = None
    first_token_seconds: Mean | None = None
    # Blast radius: what a failed trial changed.
    failed_files: Mean | None = None
    failed_lines: Mean | None = None
    # A step is a tool call. Recovery is the same tool's next call that works.
    steps_between_failures: Mean | None = None
    steps_to_recover: Mean | None = None
    seconds_to_recover: Mean | None = None
    never_recovered: int = 0


def effort_of(trials: Sequence[Summary], failed: Sequence[Summary]) -> Effort:
    """`failed` are those of the trials that failed."""
    return Effort(
        **{name: _mean(map(attrgetter(name), trials)) for name in _SPENDING},
        failed_files=_mean(each.changed_files for each in failed),
        failed_lines=_mean(each.changed_lines for each in failed),
        steps_between_failures=_steps_between_failures(trials),
        steps_to_recover=_mean(chain.from_iterable(each.steps_to_recover for each in trials)),
        seconds_to_recover=_mean(chain.from_iterable(each.seconds_to_recover for each in trials)),
        never_recovered=sum(each.never_recovered for each in trials),
    )


def _mean(values: Iterable[float | None]) -> Mean | None:
    known = [value for value in values if value is not None]
    mean = mean_estimate(known)
    return Mean(value=mean.value, low=mean.low, high=mean.high, count=len(known)) if mean else None


def _steps_between_failures(trials: Sequence[Summary]) -> Mean | None:
    failures = sum(each.failed_steps for each in trials)
    share = proportion(failures, sum(each.steps for each in trials))
    if not (failures and share):
        return None
    return Mean(value=1 / share.value, low=1 / share.high, high=1 / share.low, count=failures)
