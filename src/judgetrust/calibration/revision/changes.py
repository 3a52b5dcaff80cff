"""What one wording fixed and broke against another, on the same labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from judgetrust.calibration.cells import LabelClass, VerdictClass
from judgetrust.calibration.comparison import Row
from judgetrust.judging.current import Unit
from judgetrust.stats.significance import mcnemar

Classes = Mapping[Unit, VerdictClass]

_ANSWERED = ("pass", "fail", "unknown")


@dataclass(frozen=True, kw_only=True)
class Moved:
    """A labelled result whose verdict changed."""

    result: str
    label: LabelClass
    before: VerdictClass
    after: VerdictClass


@dataclass(frozen=True, kw_only=True)
class Change:
    # Labels on which both wordings gave a verdict. A judge error neither fixes nor breaks.
    compared: int
    fixed: list[Moved]
    broken: list[Moved]
    # Failures that only the new wording passes, whether they were caught before or unknown.
    new_false_done: list[Moved]
    # Exact McNemar, fixed against broken.
    p_value: float

    @property
    def gain(self) -> int:
        return len(self.fixed) - len(self.broken)


def change_between(rows: Iterable[Row], before: Classes, after: Classes) -> Change:
    pairs = [
        Moved(result=row.result, label=row.label, before=before[row.unit], after=after[row.unit])
        for row in rows
        if row.label != "unsure"
        and before.get(row.unit) in _ANSWERED
        and after.get(row.unit) in _ANSWERED
    ]
    moved = sorted((p for p in pairs if p.before != p.after), key=lambda pair: pair.result)
    fixed = [each for each in moved if each.after == each.label]
    broken = [each for each in moved if each.before == each.label]
    return Change(
        compared=len(pairs),
        fixed=fixed,
        broken=broken,
        new_false_done=[each for each in moved if (each.after, each.label) == ("pass", "fail")],
        p_value=mcnemar(len(fixed), len(broken)),
    )
