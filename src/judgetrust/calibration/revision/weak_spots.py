"""Dimensions worth rewording: labellers split on them, they overlap, or they draw unknowns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from judgetrust.calibration.between_labellers import own_answers
from judgetrust.calibration.cells import label_class
from judgetrust.calibration.comparison import Comparison
from judgetrust.stats.labellers import pair_kappa

# Two careful labellers differ on about one result in ten.
_MANY_SPLITS = 0.2
_MANY_UNKNOWNS = 0.1
_FEWEST = 3
# The low end of kappa's interval, so that two dimensions which seldom fail are not taken for one.
_OVERLAP = 0.6


@dataclass(frozen=True, kw_only=True)
class WeakSpot:
    """`count` of `total` results show it."""

    kind: Literal["split", "overlap", "unknowns"]
    dimensions: tuple[str, ...]
    count: int
    total: int


def weak_spots(comparisons: Sequence[Comparison]) -> list[WeakSpot]:
    """None of these compares a verdict with a label, so they spend no fresh label."""
    return [*_splits(comparisons), *_overlaps(comparisons), *_unknowns(comparisons)]


def _splits(comparisons: Sequence[Comparison]) -> Iterator[WeakSpot]:
    for each in comparisons:
        votes = (own_answers(labels) for labels in each.labels.history.values() if len(labels) > 1)
        shared = [set(answers.values()) for answers in votes if len(answers) > 1]
        split = sum(len(answers) > 1 for answers in shared)
        if split >= max(_FEWEST, _MANY_SPLITS * len(shared)):
            name = each.question.name
            yield WeakSpot(kind="split", dimensions=(name,), count=split, total=len(shared))


def _overlaps(comparisons: Sequence[Comparison]) -> Iterator[WeakSpot]:
    passed = {
        each.question.name: {
            unit: label_class(answer, each.question.passes_on) == "pass"
            for unit, answer in each.labels.blind.items()
            if answer != "unsure"
        }
        for each in comparisons
    }
    for names in combinations(passed, 2):
        first, second = (passed[name] for name in names)
        table = Counter((first[unit], second[unit]) for unit in first.keys() & second.keys())
        kappa = pair_kappa(*(table[a, b] for a in (True, False) for b in (True, False)))
        if kappa and kappa.low >= _OVERLAP:
            alike = table[True, True] + table[False, False]
            yield WeakSpot(kind="overlap", dimensions=names, count=alike, total=table.total())


def _unknowns(comparisons: Sequence[Comparison]) -> Iterator[WeakSpot]:
    for each in comparisons:
        unknown = each.verdicts["unknown"]
        answered = unknown + each.verdicts["pass"] + each.verdicts["fail"]
        if unknown >= max(_FEWEST, _MANY_UNKNOWNS * answered):
            name = each.question.name
            yield WeakSpot(kind="unknowns", dimensions=(name,), count=unknown, total=answered)
