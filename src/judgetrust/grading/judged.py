"""A judge's verdicts on a run, kept small: there may be half a million of them."""

from collections.abc import Mapping
from functools import cache

import msgspec

from judgetrust.calibration.labels import DimensionLabels, RunLabels, standing_labels
from judgetrust.calibration.standing import Standing, standings
from judgetrust.grading.code_verdicts import Explained
from judgetrust.grading.stack import Settled, settle
from judgetrust.judging.current import Unit, current_calls, unit_of
from judgetrust.judging.judges import Judge, question_for
from judgetrust.records.answers import LabelAnswer, VerdictAnswer, YesNo
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.text import one_line
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

_LONGEST_REASON = 300


class Said(msgspec.Struct, frozen=True, gc=False):
    answer: VerdictAnswer | None
    # Only for a fail or a judge error.
    reason: str = ""
    # Its order and repeat. The lowest is the verdict.
    place: tuple[str, int] = ("original", 0)


NOTHING_SAID = Said(None)


class JudgedDimension:
    """One dimension of one run: what the judge and the labellers said, and what that is worth."""

    def __init__(
        self,
        run: str,
        *,
        passes_on: YesNo = "yes",
        standing: Standing | None = None,
        labels: DimensionLabels | None = None,
    ) -> None:
        self.passes_on, self.standing = passes_on, standing or Standing()
        self.labels = labels or DimensionLabels()
        self.said: dict[Unit, Said] = {}
        self._run, self._passed = run, Said(passes_on)
        self._trusted_tasks = frozenset(self.standing.trust.tasks if self.standing.trust else ())
        self._settled = cache(self._settle)

    def add(self, unit: Unit, verdict: Explained) -> None:
        """As in `current_verdicts`, a later line for the same call replaces an earlier one."""
        place, held = verdict.place, self.said.get(unit)
        if held and held.place < place:
            return
        if verdict.answer == self.passes_on and place == self._passed.place:
            self.said[unit] = self._passed
        else:
            reason = (
                "" if verdict.answer == self.passes_on else verdict.error or verdict.explanation
            )
            self.said[unit] = Said(verdict.answer, one_line(reason, _LONGEST_REASON), place)

    def settle(self, unit: Unit, task_key: str) -> tuple[Settled, str]:
        """With the reason, in the words of whoever decided."""
        said = self.said.get(unit, NOTHING_SAID)
        task = task_key if task_key in self._trusted_tasks else None
        settled, reason = self._settled(said.answer, self.labels.latest.get(unit), task)
        if settled.ground == "label":
            # Never the judge's words: that would show how its verdict compares with the label.
            return settled, f"{reason} {self._note(unit)}".rstrip()
        if said.reason and settled.ground in ("judge", "no_verdict"):
            return settled, f"{reason} {said.reason}"
        return settled, reason

    def _settle(
        self, answer: VerdictAnswer | None, label: LabelAnswer | None, task_key: str | None
    ) -> tuple[Settled, str]:
        settled = settle(
            answer,
            self.standing,
            passes_on=self.passes_on,
            label=label,
            run=self._run,
            task_key=task_key,
        )
        return settled, settled.reason

    def _note(self, unit: Unit) -> str:
        answer, labels = self.labels.latest[unit], standing_labels(self.labels.history[unit])
        notes = (label.note for label in reversed(labels) if label.answer == answer and label.note)
        return one_line(next(notes, ""), _LONGEST_REASON)


def read_dimensions(
    store: Store, run: StoredRun, judge: Judge, labels: RunLabels
) -> dict[str, JudgedDimension]:
    """Those of the judge's rubric, or else those that were recorded on this run."""
    standing: Mapping[str, Standing] = standings(store, judge)

    @cache
    def dimension(name: str) -> JudgedDimension | None:
        question = question_for(store, judge, name)
        if question is None:
            return None
        return JudgedDimension(
            run.name,
            passes_on=question.passes_on,
            standing=standing.get(name),
            labels=labels.get(name),
        )

    found = {name: each for name in judge.questions if (each := dimension(name))}
    entries = run.entries()
    for verdict in current_calls(run, judge, Explained):
        if not verdict.partial and (own := dimension(verdict.dimension)):
            found[verdict.dimension] = own
            # The entry's id, so that five dimensions share one string.
            own.add(unit_of(entries[verdict.result].id, verdict.assertion), verdict)
    return found


def judged_dimensions(run: StoredRun | None, judge: Judge | None) -> list[str]:
    """What a judge decides on every result: its rubric, or what was recorded for this run."""
    if judge and run and not judge.questions:
        return list(dict.fromkeys(each.dimension for each in run.verdicts(judge.name, BareVerdict)))
    return [name for name in judge.questions if name != ASSERTIONS] if judge else []
