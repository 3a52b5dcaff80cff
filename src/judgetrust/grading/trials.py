"""Settles every trial of a run from its stored verdicts and labels. Calls and writes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import msgspec

from judgetrust.calibration.labels import DimensionLabels, labels_of
from judgetrust.calibration.standing import Standing, standings
from judgetrust.grading import scoring
from judgetrust.grading.code_verdicts import CANNOT_RERUN, CodeVerdicts, Explained
from judgetrust.grading.finding import Finding
from judgetrust.grading.scoring import Part
from judgetrust.grading.stack import Outcome, settle
from judgetrust.judging.current import Unit, current_verdicts, unit_of
from judgetrust.judging.judges import Judge, load_judge, question_for
from judgetrust.records.answers import LabelAnswer, YesNo
from judgetrust.records.errors import quoted
from judgetrust.records.judge import CODE_JUDGE
from judgetrust.records.plan import Plan, PlannedCheck, TaskPlan
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.text import one_line
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.index import Entry
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

NOT_ASKED = "A required check failed, so the judge was not asked."
_NO_JUDGE = "Assertions need a judge. Name one in the suite, or with --judge."
_NEVER_CALIBRATED = Standing()
_NO_LABELS = DimensionLabels()


class TrialGrade(msgspec.Struct, frozen=True, kw_only=True):
    result: str
    task: str
    trial: int
    outcome: Outcome
    # Partial credit, from 0 to 1.
    score: float | None = None
    why: str = ""
    parts: tuple[Part, ...] = ()


class Settler:
    def __init__(self, store: Store, run: StoredRun, plan: Plan, judge: Judge | None) -> None:
        self.run, self.plan, self.judge = run, plan, judge
        self.labels = labels_of(run, store.labels())
        self.standings = standings(store, judge) if judge else {}
        self.verdicts = current_verdicts(run, judge, Explained) if judge else {}
        self.passes_on = _dimensions(store, judge, self.verdicts) if judge else {}
        self._code = CodeVerdicts(run)
        is_calibrated = store.trust(CODE_JUDGE) and CODE_JUDGE in run.judges()
        self._code_standings = (
            standings(store, load_judge(store, CODE_JUDGE)) if is_calibrated else {}
        )
        # Most parts of a large run are alike, so they share one object.
        self._part = lru_cache(maxsize=4096)(Part)

    def trials(self) -> list[TrialGrade]:
        """In the run's fixed random order."""
        return [self._trial(entry) for entry in self.run.entries().values()]

    def units(self, plan: TaskPlan) -> Iterator[tuple[str, str]]:
        """The dimension and assertion of each thing that is judged on a task."""
        # Imported verdicts may name a dimension `assertions` and no assertion.
        yield from (
            (name, "") for name in self.passes_on if name != ASSERTIONS or not plan.assertions
        )
        yield from ((ASSERTIONS, text) for text in plan.assertions)

    def _trial(self, entry: Entry) -> TrialGrade:
        plan = self.plan.of(entry.task)
        parts: list[Part] = []
        outcome: Outcome = "error"
        if entry.errored:
            why = self.run.result(entry.id).error
        elif plan is None:
            why = f"The suite has no task {quoted(entry.task)}."
        else:
            parts = [self._checked(entry, check) for check in plan.checks]
            failed = any(part.required and part.outcome == "fail" for part in parts)
            parts += (self._judged(entry, plan, *unit, skip=failed) for unit in self.units(plan))
            outcome, why = scoring.decide(parts, plan.threshold)
        return TrialGrade(
            result=entry.id,
            task=entry.task,
            trial=entry.trial,
            outcome=outcome,
            score=scoring.score(parts),
            why=why,
            parts=tuple(parts),
        )

    def _checked(self, entry: Entry, check: PlannedCheck) -> Part:
        found = self._code.current(entry.id, check) or self._code.earlier(entry.id, check)
        passed, why = found or Finding(None, CANNOT_RERUN)
        outcome: Outcome = "error" if passed is None else "pass" if passed else "fail"
        if passed:
            # Labels can take a check's pass away, as they can a judge's. Nothing lifts its fail.
            settled = settle(
                check.passes_on,
                self._code_standings.get(check.name, _NEVER_CALIBRATED),
                passes_on=check.passes_on,
                label=self._label(check.name, entry.id),
                run=self.run.name,
            )
            if settled.outcome in ("fail", "review"):
                outcome, why = settled.outcome, settled.reason
        return self._part(
            name=check.name, outcome=outcome, why=why, required=check.required, weight=check.weight
        )

    def _judged(self, entry: Entry, plan: TaskPlan, name: str, text: str, *, skip: bool) -> Part:
        outcome, why = (None, NOT_ASKED) if skip else self._settle(entry, name, text)
        return self._part(
            name=name,
            outcome=outcome,
            why=why,
            judged=True,
            assertion=text,
            required=plan.threshold is None or name in plan.required,
            weight=plan.weights.get(name, 1),
        )

    def _settle(self, entry: Entry, name: str, assertion: str) -> tuple[Outcome, str]:
        unit = unit_of(entry.id, assertion)
        verdict = self.verdicts[name].get(unit) if name in self.verdicts else None
        settled = settle(
            verdict.answer if verdict else None,
            self.standings.get(name, _NEVER_CALIBRATED),
            passes_on=self.passes_on.get(name, "yes"),
            label=self._label(name, unit),
            run=self.run.name,
            task_key=entry.task_key,
        )
        if settled.ground == "no_verdict" and self.judge is None:
            return "error", _NO_JUDGE
        if verdict and settled.ground in ("judge", "no_verdict"):
            said = one_line(verdict.error or verdict.explanation, 300)
            return settled.outcome, f"{settled.reason} {said}".rstrip()
        return settled.outcome, settled.reason

    def _label(self, dimension: str, unit: Unit) -> LabelAnswer | None:
        return self.labels.get(dimension, _NO_LABELS).latest.get(unit)


def judged_dimensions(run: StoredRun | None, judge: Judge | None) -> Sequence[str]:
    """What a judge decides on every result: its rubric, or what was recorded for this run."""
    if judge and run and not judge.questions:
        return list(dict.fromkeys(each.dimension for each in run.verdicts(judge.name, BareVerdict)))
    return [name for name in judge.questions if name != ASSERTIONS] if judge else []


def _dimensions(store: Store, judge: Judge, verdicts: Mapping[str, object]) -> dict[str, YesNo]:
    names = judged_dimensions(None, judge) or verdicts
    questions = (question_for(store, judge, name) for name in names)
    return {question.name: question.passes_on for question in questions if question}
