"""Pairs that were judged in both orders: does the judge pick a position instead of an output?"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from judgetrust.calibration.audit.calls import Calls
from judgetrust.calibration.audit.fields import MOST_GROUPS
from judgetrust.calibration.audit.findings import EXAMPLES, BiasTest
from judgetrust.calibration.audit.traits import Value
from judgetrust.judging.current import Unit, result_of
from judgetrust.records.answers import LabelAnswer, VerdictAnswer
from judgetrust.stats.estimate import Estimate
from judgetrust.stats.labellers import pair_kappa
from judgetrust.stats.paired import mean_change
from judgetrust.stats.significance import sign_flip_test
from judgetrust.storage.runs import StoredRun


class Pair(NamedTuple):
    """Both answers say whether output 1 wins, wherever it was shown."""

    result: str
    task: str
    original: VerdictAnswer
    swapped: VerdictAnswer
    # None where the labellers are unsure too: showing that pair would spoil an adjudication.
    label: LabelAnswer | None

    @property
    def lean(self) -> int:
        """1 if it picked the first both times, -1 if the second, otherwise 0."""
        return {("yes", "no"): 1, ("no", "yes"): -1}.get((self.original, self.swapped), 0)


@dataclass(frozen=True, kw_only=True)
class PositionCounts:
    dimension: str
    # The metadata field and the value that these pairs share. Both are None for all pairs.
    field: str | None
    value: Value | None
    pairs: int
    first_both_times: int
    second_both_times: int
    same_in_both_orders: int
    # With unknown taken as no.
    kappa_between_orders: Estimate | None
    labelled: int
    correct_original: int
    correct_swapped: int
    correct_both: int


def pairs_in(run: StoredRun, calls: Calls, labels: Mapping[Unit, LabelAnswer]) -> list[Pair]:
    entries = run.entries()
    sure = {unit: label for unit, label in labels.items() if label != "unsure"}
    return [
        Pair(result_of(unit), entries[result_of(unit)].task_key, first, second, sure.get(unit))
        for unit, second in calls.orders.get("swapped", {}).items()
        if second and (first := calls.orders["original"].get(unit))
    ]


def position_counts(run: StoredRun, dimension: str, pairs: Sequence[Pair]) -> list[PositionCounts]:
    """For all pairs, then for each value of each field that has only a few."""
    facets = {preview.id: preview.facets for preview in run.index.previews()}
    groups: dict[str, dict[Value, list[Pair]]] = {}
    for pair in pairs:
        for name, value in facets[pair.result].items():
            groups.setdefault(name, {}).setdefault(value, []).append(pair)
    return [_counts(dimension, None, None, pairs)] + [
        _counts(dimension, name, value, members)
        for name, by_value in groups.items()
        if 1 < len(by_value) <= MOST_GROUPS
        for value, members in by_value.items()
    ]


def position_test(dimension: str, pairs: Sequence[Pair]) -> BiasTest:
    """Noise gives "first both times" as often as "second both times"; a bias does not.

    No label is needed. A task's pairs count as one, since they tend to lean together.
    """
    by_task: dict[str, list[int]] = {}
    for pair in pairs:
        by_task.setdefault(pair.task, []).append(pair.lean)
    leans = [round(fmean(each), 2) for each in by_task.values()]
    side = 1 if sum(leans) >= 0 else -1
    favoured, other = ("first", "second")[::side]
    picks = Counter(pair.lean for pair in pairs)
    shown = [pair.result for pair in pairs if pair.lean == side and pair.label]
    return BiasTest(
        kind="position",
        dimension=dimension,
        name="position",
        error="order",
        where=f"it picks the {favoured} in both orders",
        elsewhere=f"it picks the {other} in both orders",
        count=picks[side],
        total=len(pairs),
        other_count=picks[-side],
        other_total=len(pairs),
        effect=mean_change(side * lean for lean in leans),
        p_value=sign_flip_test(np.array(leans)),
        summary=f"It favours whichever output is shown {favoured}.",
        examples=tuple(shown[:EXAMPLES]),
    )


def _counts(
    dimension: str, field: str | None, value: Value | None, pairs: Iterable[Pair]
) -> PositionCounts:
    answers: Counter[tuple[bool, bool]] = Counter()
    correct: Counter[tuple[bool, bool]] = Counter()
    leans: Counter[int] = Counter()
    same = 0
    for pair in pairs:
        answers[pair.original == "yes", pair.swapped == "yes"] += 1
        leans[pair.lean] += 1
        same += pair.original == pair.swapped
        if pair.label:
            correct[pair.original == pair.label, pair.swapped == pair.label] += 1
    return PositionCounts(
        dimension=dimension,
        field=field,
        value=value,
        pairs=answers.total(),
        first_both_times=leans[1],
        second_both_times=leans[-1],
        same_in_both_orders=same,
        kappa_between_orders=pair_kappa(
            answers[True, True], answers[True, False], answers[False, True], answers[False, False]
        ),
        labelled=correct.total(),
        correct_original=correct[True, True] + correct[True, False],
        correct_swapped=correct[True, True] + correct[False, True],
        correct_both=correct[True, True],
    )
