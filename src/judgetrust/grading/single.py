"""Grades results that are in no run, for plug-ins in other tools. Nothing is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from judgetrust.calibration.standing import Standing, standings
from judgetrust.grading.stack import Outcome, combine, settle
from judgetrust.judging.engine import ask, ask_async
from judgetrust.judging.judges import load_judge
from judgetrust.records.result import Result
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.verdict import Verdict
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class SettledVerdict:
    """One dimension, or one assertion."""

    verdict: Verdict
    outcome: Outcome
    reason: str

    def __str__(self) -> str:
        verdict = self.verdict
        name = (
            f"{verdict.dimension} ({verdict.assertion})" if verdict.assertion else verdict.dimension
        )
        said = verdict.error or verdict.explanation
        return f"{name}: {self.outcome}. {self.reason} {said}".rstrip()


@dataclass(frozen=True, kw_only=True)
class ResultGrade:
    outcome: Outcome
    dimensions: list[SettledVerdict]
    # Why there was no work to judge.
    error: str = ""


class ResultGrader:
    """Reads the judge and its standing once, so keep it for as many results as there are."""

    def __init__(
        self, store: Store, judge: str, *, dimensions: Iterable[str] | None = None
    ) -> None:
        self._store = store
        self._dimensions = None if dimensions is None else tuple(dimensions)
        self.judge = load_judge(store, judge)
        self.standings = standings(store, self.judge)

    def grade(self, result: Result, *, assertions: Sequence[str] = ()) -> ResultGrade:
        if result.error:
            return self._settle(result, [])
        asked = self._asked(assertions)
        verdicts = ask(self._store, self.judge, [result], dimensions=asked, assertions=assertions)
        return self._settle(result, verdicts)

    async def grade_async(self, result: Result, *, assertions: Sequence[str] = ()) -> ResultGrade:
        if result.error:
            return self._settle(result, [])
        verdicts = await ask_async(
            self._store,
            self.judge,
            [result],
            dimensions=self._asked(assertions),
            assertions=assertions,
        )
        return self._settle(result, verdicts)

    def _asked(self, assertions: Sequence[str]) -> Sequence[str] | None:
        """Assertions that were given are judged, whichever dimensions were chosen."""
        if self._dimensions is None or not assertions:
            return self._dimensions
        return list(dict.fromkeys([*self._dimensions, ASSERTIONS]))

    def _settle(self, result: Result, verdicts: Iterable[Verdict]) -> ResultGrade:
        found = []
        for verdict in verdicts:
            settled = settle(
                verdict.answer,
                self.standings.get(verdict.dimension, Standing()),
                passes_on=self.judge.questions[verdict.dimension].passes_on,
                task_key=result.task_key(),
            )
            found.append(
                SettledVerdict(verdict=verdict, outcome=settled.outcome, reason=settled.reason)
            )
        outcome = combine(each.outcome for each in found)
        return ResultGrade(outcome=outcome, dimensions=found, error=result.error)
