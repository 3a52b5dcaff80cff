"""Pools the samples of all labelled runs into a judge's trust on each dimension."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

from judgetrust.calibration.cells import plain_counts
from judgetrust.calibration.comparison import Comparison, Evidence, Row, cells_of
from judgetrust.calibration.decision import Decision, broken_limits, decide
from judgetrust.judging.judges import Judge, Question
from judgetrust.records.history import FirstCalibrated
from judgetrust.records.trust import DimensionTrust, Scope
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun


@dataclass(frozen=True, kw_only=True)
class Assessment:
    question: Question
    # By run, oldest first: those judged at this fingerprint.
    comparisons: dict[str, Comparison]
    decision: Decision
    record: DimensionTrust


class Assessor:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._competitors: dict[str, set[str]] | None = None

    def assess(self, judge: Judge, also: StoredRun | None = None) -> dict[str, Assessment]:
        """Trust by dimension, from every labelled run. `also` is compared even if unlabelled."""
        runs = self.evidence.labelled_runs()
        if also and also.name not in {run.name for run in runs}:
            runs.append(also)
        by_dimension: dict[str, list[Comparison]] = {}
        for run in runs:
            for name, comparison in self.evidence.compare(run, judge).items():
                if comparison.is_judged or (also and run.name == also.name):
                    by_dimension.setdefault(name, []).append(comparison)
        return {
            name: _pool(judge, comparisons, self.rivals(judge.name, name))
            for name, comparisons in by_dimension.items()
        }

    def settled_rivals(self, judge: str, dimension: str) -> int | None:
        for event in self.evidence.history:
            if isinstance(event, FirstCalibrated) and (event.judge, event.dimension) == (
                judge,
                dimension,
            ):
                return event.rivals
        return None

    def rivals(self, judge: str, dimension: str) -> int:
        """How many judges competed on the labels when this one was first calibrated."""
        if settled := self.settled_rivals(judge, dimension):
            return settled
        if self._competitors is None:
            self._competitors = self._find_competitors()
        return len(self._competitors.get(dimension, set()) | {judge})

    def _find_competitors(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for run in self.evidence.labelled_runs():
            labelled = {
                name: {labels[0].result for labels in dimension.history.values()}
                for name, dimension in self.evidence.labels(run).items()
            }
            for judge in run.judges():
                unseen = dict(labelled)
                for verdict in run.verdicts(judge, BareVerdict):
                    if verdict.answer and verdict.result in unseen.get(verdict.dimension, ()):
                        found.setdefault(verdict.dimension, set()).add(judge)
                        del unseen[verdict.dimension]
                    if not unseen:
                        break
        return found


def _pool(judge: Judge, comparisons: Sequence[Comparison], rivals: int) -> Assessment:
    settings = judge.settings.trust
    sampled = [each for each in comparisons if each.sample and each.is_judged]
    rows = [row for each in sampled for row in each.sample]
    fresh = [row for row in rows if not row.tuning]
    tuned_tasks = {row.task for each in comparisons for row in each.rows if row.tuning}
    decision = decide(
        independent=cells_of(first_of_each_task(fresh, tuned_tasks)),
        fresh=cells_of(fresh),
        rejecting=cells_of(rows),
        error_share=_error_share(sampled, fresh),
        settings=settings,
        rivals=rivals,
    )
    scope: Scope = "tasks" if decision.needs_repeats else "general"
    broken = {each.run.name: broken_limits(cells_of(each.sample), settings) for each in sampled}
    question = comparisons[0].question
    return Assessment(
        question=question,
        comparisons={each.run.name: each for each in comparisons},
        decision=decision,
        record=DimensionTrust(
            status=decision.status,
            fingerprint=question.version,
            scope=scope if judge.is_watched else "runs",
            labels_needed=decision.labels_needed,
            limits=settings.model_dump(),
            rivals=rivals,
            broken=tuple(limit.name for limit in decision.limits if limit.state == "broken"),
            broken_in_runs={run: limits for run, limits in broken.items() if limits},
            counts=asdict(plain_counts(cells_of(fresh))),
            runs=tuple(each.run.name for each in sampled),
            tasks=tuple(sorted({row.task for row in fresh})) if decision.needs_repeats else (),
        ),
    )


def first_of_each_task(rows: Sequence[Row], leave_out: Collection[str] = ()) -> list[Row]:
    """A task that fools the judge does so in every trial, which is one piece of evidence."""
    first: dict[str, Row] = {}
    for row in rows:
        if row.task not in leave_out:
            first.setdefault(row.task, row)
    return list(first.values())


def _error_share(comparisons: Sequence[Comparison], fresh: Sequence[Row]) -> float:
    """A sampled result with no verdict counts too: else dropping the hard rows would certify."""
    absent = sum(row.verdict == "missing" for row in fresh)
    errors = sum(each.verdicts["error"] for each in comparisons) + absent
    calls = sum(each.verdicts.total() - each.verdicts["missing"] for each in comparisons) + absent
    return errors / calls if calls else 0.0
