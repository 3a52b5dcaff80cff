"""The bookkeeping for one piece of content: which calls it lacks, and the lines they make."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import asdict, replace

from judgetrust.judging.calls import Call, Reading, Showing, calls_for
from judgetrust.judging.cost import guess_tokens
from judgetrust.judging.judges import Judge
from judgetrust.judging.votes import combine
from judgetrust.records.stored import now
from judgetrust.records.verdict import Verdict

_NO_REFERENCE = Reading(answer="unknown", explanation="There is no reference to compare with.")


class Target(NamedTuple):
    """A result, and the verdicts that it lacks."""

    id: str
    hash: str
    wanted: tuple[Call, ...]


@dataclass(kw_only=True, slots=True)
class Sheet:
    """Results that look the same to the judge share one sheet, and so one set of calls."""

    judge: Judge
    seen: str
    is_pair: bool
    # A guess at the content's size in tokens.
    size: int
    lacks_reference: bool
    targets: list[Target] = field(default_factory=list)
    # What is known already, from this run or another. It is let go once its lines are made.
    held: dict[Call, Reading] = field(default_factory=dict)
    # The lines that the run has, by result id, with their error if they are one.
    stored: dict[tuple[str, Call], str] = field(default_factory=dict)

    @classmethod
    def of(cls, judge: Judge, showing: Showing) -> "Sheet":
        return cls(
            judge=judge,
            seen=showing.seen,
            is_pair=showing.result.is_pair,
            size=guess_tokens(showing.parts) if judge.kind == "model" else 0,
            lacks_reference=judge.settings.needs_reference and not showing.result.reference.strip(),
        )

    def missing(self) -> list[Call]:
        """The calls to make, with those that show the same order side by side."""
        wanted = dict.fromkeys(verdict for target in self.targets for verdict in target.wanted)
        calls = (call for verdict in wanted for call in self.calls(verdict))
        lacking = [] if self.lacks_reference else [call for call in calls if call not in self.held]
        return sorted(lacking, key=lambda call: call.order)

    def free_lines(self) -> list[Verdict]:
        """The lines that take no call."""
        if self.lacks_reference:
            self.held = {call: _NO_REFERENCE for target in self.targets for call in target.wanted}
        return [line for call in self.held for line in self._lines(call, self.held[call])]

    def record(self, call: Call, reading: Reading) -> list[Verdict]:
        """The lines that follow from a call. Only the first carries what it cost."""
        self.held[call] = replace(reading, tokens=None)
        return list(self._lines(call, reading))

    def close(self) -> None:
        self.held, self.stored, self.targets = {}, {}, []

    def calls(self, verdict: Call) -> list[Call]:
        if self.lacks_reference:
            return [verdict]
        return calls_for(verdict, self.judge, is_pair=self.is_pair)

    def _lines(self, call: Call, reading: Reading) -> Iterator[Verdict]:
        repeat = call.repeat // self.judge.settings.self_consistency
        verdict = Call(call.dimension, call.assertion, repeat) if call.partial else call
        parts = self.calls(verdict)
        whole = None
        if call.partial and all(part in self.held for part in parts):
            whole = combine({part: self.held[part] for part in parts}, self.judge.settings.rule)
        for target in self.targets:
            if verdict in target.wanted:
                yield from self._line(target, call, reading)
                reading = self.held[call]
                if whole:
                    yield from self._line(target, verdict, whole)

    def _line(self, target: Target, call: Call, reading: Reading) -> Iterator[Verdict]:
        # The same failure again, at no cost, is nothing new.
        if self.stored.get((target.id, call)) == reading.error and not reading.tokens:
            return
        self.stored[target.id, call] = reading.error
        yield Verdict(
            judge=self.judge.name,
            result=target.id,
            result_hash=target.hash,
            fingerprint=self.judge.questions[call.dimension].version,
            seen=self.seen,
            at=now(),
            **call._asdict(),
            **asdict(reading),
        )
