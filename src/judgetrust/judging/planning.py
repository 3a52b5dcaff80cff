"""Works out what a run lacks from a judge, and what of that was answered before."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from judgetrust.judging.calls import Call, Showing, call_of, reading_of
from judgetrust.judging.current import current_calls
from judgetrust.judging.judges import Judge
from judgetrust.judging.sheets import Sheet, Target
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.progress import Progress
from judgetrust.records.result import Result
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.verdict import BareVerdict, Verdict
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

# Told what a long wait is for.
Notify = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The verdicts that are wanted on each result."""

    dimensions: tuple[str, ...]
    repeats: int = 1
    # By task.
    assertions: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def wanted(self, task: str) -> tuple[Call, ...]:
        return _wanted(self.dimensions, tuple(self.assertions.get(task, ())), self.repeats)


@lru_cache(maxsize=1024)
def _wanted(
    dimensions: tuple[str, ...], assertions: tuple[str, ...], repeats: int
) -> tuple[Call, ...]:
    return tuple(
        Call(dimension, assertion, repeat)
        for dimension in dimensions
        for assertion in (dict.fromkeys(assertions) if dimension == ASSERTIONS else ("",))
        for repeat in range(repeats)
    )


def scope_of(
    judge: Judge,
    offered: Collection[str],
    dimensions: Iterable[str] | None,
    repeats: int,
    assertions: Mapping[str, Sequence[str]],
) -> Scope:
    chosen = tuple(dict.fromkeys(offered if dimensions is None else dimensions))
    for name in chosen:
        if name not in offered:
            known = choices(name, [each for each in offered if each != ASSERTIONS], "dimensions")
            raise JudgetrustError(f"{quoted(judge.name)} is not asked {quoted(name)}. {known}")
    if repeats < 1:
        raise JudgetrustError(f"repeats is {repeats}. Give 1 or more.")
    return Scope(dimensions=chosen, repeats=repeats, assertions=assertions)


def results_to_judge(run: StoredRun, only: Collection[str] | None) -> tuple[list[str], int]:
    """Their ids, in the run's random order, and how many are left out as having no judge."""
    entries, failed = run.entries(), set(run.checks().failed)
    chosen = entries.keys() if only is None else set(only)
    if strangers := chosen - entries.keys():
        raise JudgetrustError(f"Run {quoted(run.name)} has no result {quoted(min(strangers))}.")
    ids = [id_ for id_, e in entries.items() if id_ in chosen and not (e.errored or id_ in failed)]
    return ids, len(chosen) - len(ids)


@dataclass(frozen=True, kw_only=True)
class Job:
    """What is wanted of a run, and who is watching."""

    store: Store
    run: StoredRun
    ids: Sequence[str]
    scope: Scope
    progress: Progress
    notify: Notify

    def plan(self, judge: Judge) -> list[Sheet]:
        return plan_run(self.store, self.run, judge, self.ids, self.scope)

    def content(self, sheet: Sheet) -> Result:
        return self.run.result(sheet.targets[0].id)


def plan_run(
    store: Store, run: StoredRun, judge: Judge, ids: Sequence[str], scope: Scope
) -> list[Sheet]:
    """A sheet for each distinct content that lacks a verdict. Writes nothing."""
    answered: dict[str, set[Call]] = {}
    for line in current_calls(run, judge, BareVerdict):
        if line.answer and not line.partial:
            answered.setdefault(line.result, set()).add(call_of(line))
    entries = run.entries()
    targets = {}
    for id_ in ids:
        wanted = scope.wanted(entries[id_].task)
        if have := answered.get(id_):
            wanted = tuple(call for call in wanted if call not in have)
        if wanted:
            targets[id_] = Target(id_, entries[id_].hash, wanted)
    sheets: dict[str, Sheet] = {}
    for result in run.results(targets):
        showing = Showing(judge, result)
        if showing.seen not in sheets:
            sheets[showing.seen] = Sheet.of(judge, showing)
        sheets[showing.seen].targets.append(targets[result.id])
    if sheets:
        _recall(store, run, judge, sheets, targets)
    return list(sheets.values())


def _recall(
    store: Store,
    run: StoredRun,
    judge: Judge,
    sheets: Mapping[str, Sheet],
    targets: Mapping[str, Target],
) -> None:
    """Give each sheet the answers that any run holds for its content. This run's come first."""
    fingerprints = {name: question.fingerprint for name, question in judge.questions.items()}
    lacking = {
        seen: _dimensions_in(frozenset(target.wanted for target in sheet.targets))
        for seen, sheet in sheets.items()
    }
    for source in (run, *(other for other in store.runs() if other.name != run.name)):
        for line in source.verdicts(judge.name, Verdict):
            wanted = line.dimension in lacking.get(line.seen, ())
            if not wanted or fingerprints[line.dimension] != line.fingerprint:
                continue
            sheet, call = sheets[line.seen], call_of(line)
            target = targets.get(line.result) if source is run else None
            if target and target.hash == line.result_hash:
                sheet.stored[line.result, call] = line.error
            if line.answer and call not in sheet.held:
                sheet.held[call] = replace(reading_of(line), tokens=None)


@lru_cache(maxsize=1024)
def _dimensions_in(wanted: frozenset[tuple[Call, ...]]) -> frozenset[str]:
    return frozenset(call.dimension for calls in wanted for call in calls)
