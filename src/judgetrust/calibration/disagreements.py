"""The results on which a judge and the labellers differ, with both sides' reasons."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from judgetrust.calibration.cells import LabelClass, VerdictClass
from judgetrust.calibration.comparison import Comparison
from judgetrust.calibration.labels import standing_labels
from judgetrust.judging.current import current_verdicts
from judgetrust.judging.judges import Judge
from judgetrust.records.answers import LabelAnswer, VerdictAnswer
from judgetrust.records.verdict import Verdict
from judgetrust.storage.runs import StoredRun

Kind = Literal["false_done", "missed_done", "unknown"]

# Worst first: a false done ships a bug, the others cost a retry or a look.
KINDS: tuple[Kind, ...] = ("false_done", "missed_done", "unknown")
_KIND_OF: dict[tuple[VerdictClass, LabelClass], Kind] = {
    ("pass", "fail"): "false_done",
    ("fail", "pass"): "missed_done",
    ("unknown", "pass"): "unknown",
    ("unknown", "fail"): "unknown",
}


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    kind: Kind
    result: str
    judge: str
    dimension: str
    assertion: str
    label: LabelAnswer
    verdict: VerdictAnswer | None
    explanation: str
    evidence: tuple[str, ...]
    # What the labellers wrote.
    notes: tuple[str, ...]
    in_sample: bool
    # What the labellers say now, where that changed after the verdict was shown.
    relabelled: LabelAnswer | None


def find_disagreements(
    run: StoredRun, judge: Judge, comparisons: Iterable[Comparison]
) -> list[Disagreement]:
    differing = [
        (comparison, row, rows is comparison.sample, _KIND_OF[row.verdict, row.label])
        for comparison in comparisons
        for rows in (comparison.sample, comparison.hand_picked)
        for row in rows
        if (row.verdict, row.label) in _KIND_OF
    ]
    if not differing:
        return []
    verdicts = current_verdicts(run, judge, Verdict, only={row.result for _, row, *_ in differing})
    found = []
    for comparison, row, in_sample, kind in differing:
        verdict, labels = verdicts[comparison.question.name][row.unit], comparison.labels
        label, latest = labels.blind[row.unit], labels.latest.get(row.unit)
        found.append(
            Disagreement(
                kind=kind,
                result=row.result,
                judge=judge.name,
                dimension=verdict.dimension,
                assertion=verdict.assertion,
                label=label,
                verdict=verdict.answer,
                explanation=verdict.explanation,
                evidence=verdict.evidence,
                notes=tuple(
                    each.note for each in standing_labels(labels.history[row.unit]) if each.note
                ),
                in_sample=in_sample,
                relabelled=None if latest == label else latest,
            )
        )
    return found


def worst_first(disagreements: Iterable[Disagreement]) -> list[Disagreement]:
    return sorted(
        disagreements, key=lambda d: (KINDS.index(d.kind), d.result, d.dimension, d.judge)
    )
