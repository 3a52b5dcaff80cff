"""Which judge to use on each dimension."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgetrust.calibration.summary import Calibration, rank
from judgetrust.records.trust import Status


@dataclass(frozen=True, kw_only=True)
class Choice:
    best: Calibration
    # Every judge of this dimension, the safest first.
    field: list[Calibration]

    @property
    def status(self) -> Status:
        """A judge that a probe fooled is of no use, whatever the labels say."""
        return "rejected" if self.best.failed_probes else self.best.status

    @property
    def is_measured(self) -> bool:
        """Whether any labels, this run's or another's, say something of the judge."""
        return self.status != "unproven" or _has_figures(self.best)


def _has_figures(calibration: Calibration) -> bool:
    return bool(calibration.agreement or calibration.implied_false_done)


def choose(calibrations: Sequence[Calibration]) -> list[Choice]:
    """One judge for everything, except on dimensions where another has a better status."""

    def standing(each: Calibration) -> int:
        if each.status == "rejected" or each.failed_probes:
            return 3
        # Few labels are needed by a judge that has none, which does not make it a good bet.
        return 0 if each.status == "trusted" else 1 if _has_figures(each) else 2

    by_dimension: dict[str, list[Calibration]] = {}
    by_judge: dict[str, list[Calibration]] = {}
    for each in calibrations:
        by_dimension.setdefault(each.dimension, []).append(each)
        by_judge.setdefault(each.judge, []).append(each)
    overall = {
        judge: (-len(own), sorted(map(standing, own))[::-1], max(c.labels_needed for c in own))
        for judge, own in by_judge.items()
    }
    choices = []
    for field in by_dimension.values():
        best = min(field, key=lambda each: (standing(each), overall[each.judge], rank(each)))
        choices.append(Choice(best=best, field=field))
    return choices
