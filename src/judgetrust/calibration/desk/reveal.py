"""Verdicts for a labeller's eyes: only on results that they have labelled, and on the record."""

from collections.abc import Collection
from dataclasses import dataclass

from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.desk.desk import Desk
from judgetrust.calibration.desk.team import awaiting_others
from judgetrust.calibration.disagreements import Disagreement, find_disagreements, worst_first
from judgetrust.calibration.exposure import record_shown
from judgetrust.judging.current import current_verdicts, result_of
from judgetrust.judging.judges import load_judge, question_for
from judgetrust.records.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Revealed:
    # Those on which the labeller has answered every question.
    results: frozenset[str]
    # By result.
    verdicts: dict[str, list[Verdict]]
    # False done first.
    disagreements: list[Disagreement]


def labelled_by(desk: Desk, labeler: str) -> frozenset[str]:
    """Every question must be answered, since the verdict on one hints at the others."""
    with desk.lock:
        return frozenset(desk.queue().finished[labeler])


def free_to_show(desk: Desk, labeler: str) -> frozenset[str]:
    """The labeller's results, less those on which a teammate's blind answer is still to come."""
    return labelled_by(desk, labeler) - awaiting_others(desk, labeler)


def reveal(desk: Desk, labeler: str, only: Collection[str] | None = None) -> Revealed:
    """From here on, a new label on one of these results is not blind.

    By default, those that are `free_to_show`. Never one that the labeller has not labelled.
    """
    store, run = desk.store, desk.run
    own = free_to_show(desk, labeler) if only is None else labelled_by(desk, labeler) & set(only)
    evidence = Evidence(store)
    verdicts: dict[str, list[Verdict]] = {}
    disagreements: list[Disagreement] = []
    for name in run.judges() if own else ():
        judge = load_judge(store, name)
        shown = []
        for dimension, units in current_verdicts(run, judge, Verdict, only=own).items():
            if question := question_for(store, judge, dimension):
                shown.append((question, {result_of(u) for u, v in units.items() if v.answer}))
                for verdict in units.values():
                    verdicts.setdefault(verdict.result, []).append(verdict)
        # Those that agree count too: a result's absence from the disagreements gives it away.
        record_shown(store, run.name, judge, shown)
        found = find_disagreements(run, judge, evidence.compare(run, judge).values())
        disagreements += [each for each in found if each.result in own]
    return Revealed(results=own, verdicts=verdicts, disagreements=worst_first(disagreements))
