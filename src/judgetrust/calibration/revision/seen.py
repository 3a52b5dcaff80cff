"""The labels that revising may use: those whose verdicts have been shown already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgetrust.calibration.comparison import Comparison, Evidence, Row, compared_results
from judgetrust.calibration.exposure import record_shown
from judgetrust.calibration.revision.versions import classes_at, versions_of
from judgetrust.judging.current import result_of
from judgetrust.judging.judges import Judge
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun


@dataclass(frozen=True, kw_only=True)
class Seen:
    """One dimension's comparison, and the part of it that can be shown without spending a label."""

    comparison: Comparison
    rows: list[Row]

    @property
    def name(self) -> str:
        return self.comparison.question.name

    @property
    def results(self) -> set[str]:
        return {row.result for row in self.rows}

    @property
    def fresh(self) -> int:
        seen = self.results
        return sum(row.label != "unsure" and row.result not in seen for row in self.comparison.rows)


def seen_labels(
    evidence: Evidence, run: StoredRun, judge: Judge, dimension: str | None = None
) -> list[Seen]:
    comparisons = evidence.compare(run, judge)
    if dimension is not None and dimension not in comparisons:
        known = choices(dimension, comparisons, "dimensions")
        raise JudgetrustError(f"{judge.name} has no dimension {quoted(dimension)}. {known}")
    found = []
    for name in comparisons if dimension is None else [dimension]:
        comparison, shown = comparisons[name], evidence.exposure.shown(run.name, name)
        if not shown and not _was_edited(evidence, judge, comparison):
            # The first look: there is nothing else to learn from.
            shown = compared_results(comparison.rows)
        rows = [row for row in comparison.rows if row.result in shown]
        found.append(Seen(comparison=comparison, rows=rows))
    return found


def narrowed(comparison: Comparison, rows: Sequence[Row]) -> Comparison:
    in_sample = {row.unit for row in comparison.sample}
    return replace(
        comparison,
        sample=[row for row in rows if row.unit in in_sample],
        hand_picked=[row for row in rows if row.unit not in in_sample],
    )


def record_seen(evidence: Evidence, run: StoredRun, judge: Judge, seen: list[Seen]) -> None:
    shown = [
        (each.comparison.question, results)
        for each in seen
        if (results := compared_results(each.rows))
    ]
    record_shown(evidence.store, run.name, judge, shown)


def to_judge_again(evidence: Evidence, judge: Judge, seen: Seen) -> set[str]:
    """Those that lack today's verdict: tuning labels, and any that an earlier version answered."""
    lacking = [row for row in seen.rows if row.verdict in ("missing", "error")]
    wanted = {row.result for row in lacking if row.tuning}
    for version in versions_of(evidence.history, judge, seen.name):
        if others := {row.result for row in lacking} - wanted:
            answered = classes_at(version.fingerprint, judge, seen.comparison, others)
            wanted.update(map(result_of, answered))
    return wanted


def _was_edited(evidence: Evidence, judge: Judge, comparison: Comparison) -> bool:
    question = comparison.question
    if not judge.is_watched:
        return False
    verdicts = comparison.run.verdicts(judge.name, BareVerdict)
    used = {verdict.fingerprint for verdict in verdicts if verdict.dimension == question.name}
    used.update(each.fingerprint for each in versions_of(evidence.history, judge, question.name))
    return bool(used - {question.version})
