"""One call to a judge: what it is about, what the judge is shown, and what came back."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from judgetrust.judging.judges import Judge
from judgetrust.judging.prompt import Part, fenced
from judgetrust.judging.quotes import Source
from judgetrust.records.answers import VerdictAnswer, opposite
from judgetrust.records.rendering import as_text, sections, swapped, visible
from judgetrust.records.result import Result
from judgetrust.records.stored import digest
from judgetrust.records.text import one_line
from judgetrust.records.verdict import BareVerdict, Order, Tokens, Verdict


class Call(NamedTuple):
    """Which line of a result's verdicts this is."""

    dimension: str
    assertion: str = ""
    repeat: int = 0
    order: Order = "original"
    partial: bool = False


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """What came of a call: a verdict without its address. No answer is a judge error."""

    answer: VerdictAnswer | None = None
    explanation: str = ""
    evidence: tuple[str, ...] = ()
    invented_quotes: tuple[str, ...] = ()
    error: str = ""
    model: str = ""
    tokens: Tokens | None = None


# A large run has a million lines and a handful of distinct calls.
_shared_call = lru_cache(maxsize=4096)(Call)


def call_of(line: BareVerdict) -> Call:
    return _shared_call(line.dimension, line.assertion, line.repeat, line.order, line.partial)


def reading_of(verdict: Verdict) -> Reading:
    return Reading(**{name: getattr(verdict, name) for name in Reading.__struct_fields__})


def calls_for(verdict: Call, judge: Judge, *, is_pair: bool) -> list[Call]:
    """The calls that one verdict takes: itself, or several that are combined."""
    times = judge.settings.self_consistency
    both = is_pair and judge.settings.both_orders and not verdict.assertion
    if times == 1 and not both:
        return [verdict]
    orders: Sequence[Order] = ("original", "swapped") if both else ("original",)
    return [
        Call(verdict.dimension, verdict.assertion, verdict.repeat * times + time, order, True)
        for order in orders
        for time in range(times)
    ]


class Showing:
    """One result, in one order, as one judge sees it."""

    def __init__(self, judge: Judge, result: Result, order: Order = "original") -> None:
        self._judge = judge
        self._order = order
        self.result = visible(swapped(result) if order == "swapped" else result, judge.sees)

    @cached_property
    def parts(self) -> list[Part]:
        return fenced(sections(self.result, self._judge.sees), cut_to=self._judge.settings.cut_to)

    @cached_property
    def seen(self) -> str:
        # A model gets the rendering, which has no ids of tool calls. A function gets those too.
        return digest(self.parts if self._judge.kind == "model" else self.result)

    @cached_property
    def _source(self) -> Source:
        return Source(as_text(self.result, self._judge.sees))

    def checked(self, reading: Reading, call: Call) -> Reading:
        """The reading in terms of the original order, with its quotes looked up."""
        if self._order == "swapped":
            reading = replace(reading, answer=opposite(reading.answer))
        invented = tuple(quote for quote in reading.evidence if not self._source.holds(quote))
        if not invented:
            return reading
        real = tuple(quote for quote in reading.evidence if quote not in invented)
        reading = replace(reading, evidence=real, invented_quotes=invented)
        if reading.answer != self._judge.questions[call.dimension].passes_on:
            return reading
        why = (
            f'The judge passed this on a quote that is not in the result: "'
            f'{one_line(invented[0], 120)}". It said: {reading.explanation}'
        )
        return replace(reading, answer="unknown", explanation=why)
