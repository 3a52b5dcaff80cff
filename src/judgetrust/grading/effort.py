"""What the trials spent, how much harm the failed ones did, and how the agent met setbacks."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from judgetrust.grading import measures
from judgetrust.records.result import Result
from judgetrust.records.transcript import Message
from judgetrust.stats.estimate import Estimate, mean_estimate, proportion

_SPENDING = {
    "turns": measures.turns,
    "tool_calls": measures.tool_calls,
    "tokens": measures.tokens,
    "cost_usd": measures.cost,
    "seconds": measures.seconds,
    "first_token_seconds": measures.first_token_seconds,
}
# OpenAI's format has no flag for a failed call, so tools say it in words.
_SAYS_ERROR = re.compile(r"\s*(error:|traceback \(most recent call last\))", re.IGNORECASE)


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


class EffortMeter:
    """Takes results one at a time, and keeps only numbers."""

    def __init__(self) -> None:
        self._values: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._steps = self._failed_steps = self._never_recovered = 0

    def add(self, result: Result, *, failed: bool) -> None:
        for name, measure in _SPENDING.items():
            self._note(name, measure(result))
        if failed and (changed := measures.changed(result)):
            self._note("failed_files", len(changed.files))
            self._note("failed_lines", changed.lines)
        broken: dict[str, tuple[int, float | None]] = {}
        for step, (tool, reply) in enumerate(_steps(result)):
            self._steps += 1
            if reply.is_error or _SAYS_ERROR.match(reply.text):
                self._failed_steps += 1
                broken.setdefault(tool, (step, reply.time))
            elif tool in broken:
                since, then = broken.pop(tool)
                self._note("steps_to_recover", step - since)
                if then is not None and reply.time is not None:
                    self._note("seconds_to_recover", reply.time - then)
        self._never_recovered += len(broken)

    def effort(self) -> Effort:
        means = {name: _mean(mean_estimate(each), len(each)) for name, each in self._values.items()}
        if self._failed_steps and (share := proportion(self._failed_steps, self._steps)):
            between = Estimate(1 / share.value, 1 / share.high, 1 / share.low)
            means["steps_between_failures"] = _mean(between, self._failed_steps)
        return Effort(**means, never_recovered=self._never_recovered)

    def _note(self, name: str, value: float | None) -> None:
        if is_amount(value) and value is not None:
            self._values[name].append(value)


def is_amount(value: float | None) -> bool:
    """Imported files can hold anything, such as -1 for not known."""
    return value is not None and 0 <= value < 1e18


def _mean(estimate: Estimate | None, count: int) -> Mean | None:
    if estimate is None:
        return None
    return Mean(value=estimate.value, low=estimate.low, high=estimate.high, count=count)


def _steps(result: Result) -> Iterator[tuple[str, Message]]:
    """Each tool's reply, with the tool's name."""
    waiting: dict[str, list[str]] = {}
    for message in result.transcript:
        for call in message.tool_calls:
            waiting.setdefault(call.id, []).append(call.name)
        if message.role == "tool":
            names = waiting.get(message.tool_call_id)
            yield names.pop(0) if names else "", message
