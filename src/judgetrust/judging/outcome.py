"""Where a run stands with a judge, and what it took to get there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from judgetrust.judging.calls import Call, call_of
from judgetrust.judging.cost import Cost, cost_of
from judgetrust.judging.current import current_calls
from judgetrust.judging.judges import Judge, question_for
from judgetrust.judging.panels import everyone
from judgetrust.judging.planning import Scope
from judgetrust.records.verdict import Verdict
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

_CAUSES_LISTED = 5


@dataclass(frozen=True, kw_only=True)
class DimensionTally:
    dimension: str
    passed: int
    failed: int
    unknown: int
    # The unknowns that quote what is not in the result.
    misquoted: int
    errors: int
    missing: int


@dataclass(frozen=True, kw_only=True)
class ErrorCause:
    error: str
    count: int
    # The first result that met it.
    result: str


@dataclass(frozen=True, kw_only=True)
class Work:
    # The calls made now, and the verdicts that came without one.
    asked: int = 0
    reused: int = 0
    # A batch's answers to a fingerprint that has changed since. They are in `cost`.
    dropped: int = 0
    cost: Cost = field(default_factory=Cost)
    # Why it stopped early, if it did.
    stopped: str = ""


@dataclass(frozen=True, kw_only=True)
class Judged(Work):
    """Counts are of the verdicts that were wanted, whether they came now or earlier."""

    run: str
    judge: str
    # What was asked for. No chosen dimension means all of them.
    chosen: tuple[str, ...]
    repeats: int
    batch: bool
    max_cost: float | None
    results: int
    # Results that no judge decides: they failed a code check, or have no work to grade.
    skipped: int
    verdicts: int
    errors: int
    missing: int
    dimensions: list[DimensionTally]
    causes: list[ErrorCause]
    # All that this judge has cost on this run, at any fingerprint.
    run_cost: Cost
    # On a dry run, what the missing calls would cost.
    estimate: Cost | None

    @property
    def complete(self) -> bool:
        return not (self.errors or self.missing)


def tally(
    store: Store, run: StoredRun, judge: Judge, ids: Sequence[str], scope: Scope
) -> tuple[list[DimensionTally], list[ErrorCause]]:
    answers: dict[str, dict[Call, str | None]] = {}
    errors: dict[tuple[str, Call], str] = {}
    for line in current_calls(run, judge, Verdict, only=ids):
        if not line.partial:
            misquoted = line.answer == "unknown" and line.invented_quotes
            own = answers.setdefault(line.result, {})
            own[call_of(line)] = "misquoted" if misquoted else line.answer
            if line.answer is None:
                errors[line.result, call_of(line)] = line.error
    counts: dict[str, Counter[str | None]] = {name: Counter() for name in scope.dimensions}
    causes: dict[str, list[str]] = {}
    entries = run.entries()
    for id_ in ids:
        own = answers.get(id_, {})
        for call in scope.wanted(entries[id_].task):
            answer = own.get(call, "missing")
            counts[call.dimension][answer] += 1
            if answer is None:
                causes.setdefault(errors[id_, call], []).append(id_)
    commonest = sorted(causes.items(), key=lambda cause: -len(cause[1]))[:_CAUSES_LISTED]
    return (
        [_tally(store, judge, name, found) for name, found in counts.items() if found],
        [ErrorCause(error=error, count=len(on), result=on[0]) for error, on in commonest],
    )


def run_cost(run: StoredRun, judge: Judge) -> Cost:
    """What a judge, or a panel's members, have been paid on a run."""
    models = (each for each in everyone(judge) if each.kind == "model")
    return cost_of(line.tokens for each in models for line in run.verdicts(each.name, Verdict))


def _tally(store: Store, judge: Judge, name: str, counts: Counter[str | None]) -> DimensionTally:
    question = question_for(store, judge, name)
    passed = counts[question.passes_on if question else "yes"]
    return DimensionTally(
        dimension=name,
        passed=passed,
        failed=counts["yes"] + counts["no"] - passed,
        unknown=counts["unknown"] + counts["misquoted"],
        misquoted=counts["misquoted"],
        errors=counts[None],
        missing=counts["missing"],
    )
