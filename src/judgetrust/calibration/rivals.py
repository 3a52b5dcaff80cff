"""How many judges competed on some labels. The best of many needs more proof than one alone."""

from collections.abc import Iterable
from functools import cache

from judgetrust.calibration.comparison import Evidence
from judgetrust.judging.current import unit_of
from judgetrust.records.history import FirstCalibrated
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun


class Rivals:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._judges_on = cache(self._find_judges_on)
        # By judge and dimension: the number when it was first calibrated, which then stays.
        self.settled: dict[tuple[str, str], int] = {}
        for event in evidence.history:
            if isinstance(event, FirstCalibrated):
                self.settled.setdefault((event.judge, event.dimension), event.rivals)

    def count(self, judge: str, dimension: str, runs: Iterable[StoredRun]) -> int:
        """With the judge itself. `runs` are those whose labels count for it."""
        if settled := self.settled.get((judge, dimension)):
            return settled
        return len({judge}.union(*(self._judges_on(run).get(dimension, ()) for run in runs)))

    def _find_judges_on(self, run: StoredRun) -> dict[str, set[str]]:
        """By dimension, those with a verdict on a labelled result."""
        found: dict[str, set[str]] = {}
        for judge in run.judges():
            unseen = {name: each.history for name, each in self._evidence.labels(run).items()}
            for verdict in run.verdicts(judge, BareVerdict):
                labelled = unseen.get(verdict.dimension, ())
                if verdict.answer and unit_of(verdict.result, verdict.assertion) in labelled:
                    found.setdefault(verdict.dimension, set()).add(judge)
                    del unseen[verdict.dimension]
                if not unseen:
                    break
        return found
