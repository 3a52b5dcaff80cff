"""Settles every trial of a run from its stored verdicts and labels. Calls and writes nothing."""

from collections.abc import Iterator

import msgspec

from judgetrust.calibration.labels import DimensionLabels, labels_of
from judgetrust.calibration.standing import Standing, standings
from judgetrust.grading import scoring
from judgetrust.grading.code_verdicts import CANNOT_RERUN, CodeVerdicts
from judgetrust.grading.finding import Finding
from judgetrust.grading.judged import JudgedDimension, judged_dimensions, read_dimensions
from judgetrust.grading.scoring import Part
from judgetrust.grading.stack import Outcome, settle
from judgetrust.judging.current import unit_of
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.errors import quoted
from judgetrust.records.judge import CODE_JUDGE
from judgetrust.records.plan import Plan, PlannedCheck, TaskPlan
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.storage.index import Entry
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

NOT_ASKED = "A required check failed, so the judge was not asked."
_NO_JUDGE = "Assertions need a judge. Name one in the suite, or with --judge."
_NEVER_CALIBRATED = Standing()
_NO_LABELS = DimensionLabels()


class TrialGrade(msgspec.Struct, frozen=True, kw_only=True, gc=False):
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
        self.store, self.run, self.plan, self.judge = store, run, plan, judge
        self.labels = labels_of(run, store.labels())
        self.dimensions = read_dimensions(store, run, judge, self.labels) if judge else {}
        self._on_every_task = judged_dimensions(None, judge) or list(self.dimensions)
        self.dimensions.setdefault(
            ASSERTIONS, JudgedDimension(run.name, labels=self.labels.get(ASSERTIONS))
        )
        self._code = CodeVerdicts(run)
        is_calibrated = store.trust(CODE_JUDGE) and CODE_JUDGE in run.judges()
        self._code_standings = (
            standings(store, load_judge(store, CODE_JUDGE)) if is_calibrated else {}
        )
        # Most parts of a large run are alike, so they share one object.
        self._parts: dict[Part, Part] = {}

    def trials(self) -> list[TrialGrade]:
        """In the run's fixed random order."""
        return [self._trial(entry) for entry in self.run.entries().values()]

    def units(self, plan: TaskPlan) -> Iterator[tuple[str, str]]:
        """The dimension and assertion of each thing that is judged on a task."""
        # Imported verdicts may name a dimension `assertions` and no assertion.
        yield from (
            (name, "") for name in self._on_every_task if name != ASSERTIONS or not plan.assertions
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
            parts += [
                self._judged(entry, plan, name, text, failed) for name, text in self.units(plan)
            ]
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
                label=self.labels.get(check.name, _NO_LABELS).latest.get(entry.id),
                run=self.run.name,
            )
            if settled.outcome in ("fail", "review"):
                outcome, why = settled.outcome, settled.reason
        part = Part(
            name=check.name, outcome=outcome, why=why, required=check.required, weight=check.weight
        )
        return self._parts.setdefault(part, part)

    def _judged(self, entry: Entry, plan: TaskPlan, name: str, text: str, skip: bool) -> Part:
        dimension, unit = self.dimensions[name], unit_of(entry.id, text)
        outcome, why = None, NOT_ASKED
        if not skip:
            (outcome, ground), why = dimension.settle(unit, entry.task_key)
            if self.judge is None and ground == "no_verdict":
                why = _NO_JUDGE
        part = Part(
            name=name,
            outcome=outcome,
            why=why,
            judged=True,
            labelled=unit in dimension.labels.latest,
            assertion=text,
            required=plan.threshold is None or name in plan.required,
            weight=plan.weights.get(name, 1),
        )
        return part if outcome == "fail" else self._parts.setdefault(part, part)
