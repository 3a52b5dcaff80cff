"""The ways to cut labelled results in two. No cut looks at a verdict."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judgetrust.calibration.audit.fields import MOST_GROUPS, numbers_in, reason_to_skip
from judgetrust.calibration.audit.findings import Kind
from judgetrust.calibration.audit.traits import AGENT_FIELDS, Traits, Value
from judgetrust.records.text import counted


@dataclass(frozen=True, kw_only=True)
class Slice:
    kind: Kind
    name: str
    inside: str
    outside: str
    # For each result: in, out, or None where the cut does not apply to it.
    members: tuple[bool | None, ...]


def usable_fields(
    results: Sequence[Traits], dimensions: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """The metadata fields to slice by, and why each of the others is left out."""
    values: dict[str, Counter[Value]] = {}
    for result in results:
        for name, value in result.metadata.items():
            (values.get(name) or values.setdefault(name, Counter()))[value] += 1
    names = sorted(values, key=lambda name: (name not in AGENT_FIELDS, name))
    reasons = {name: reason_to_skip(name, values[name], dimensions) for name in names}
    return [n for n in names if not reasons[n]], {n: why for n, why in reasons.items() if why}


def slices_of(
    results: Sequence[Traits], fields: Sequence[str], judge_family: str | None
) -> Iterator[Slice]:
    """Fields that are copies of each other give one slice, under the first one's name."""
    seen: set[tuple[bool | None, ...]] = set()
    by_field = (each for name in fields for each in _by_field(name, results))
    for each in (*_by_trait(results, judge_family), *by_field):
        first = next((member for member in each.members if member is not None), None)
        partition = tuple(None if member is None else member == first for member in each.members)
        if first is not None and (partition not in seen or False not in partition):
            seen.add(partition)
            yield each


def _by_trait(results: Sequence[Traits], judge_family: str | None) -> Iterator[Slice]:
    if judge_family:
        yield Slice(
            kind="self_preference",
            name="own model family",
            inside=f"the agent is from its own model family, {judge_family}",
            outside="the agent is from another model family",
            members=tuple(
                r.family == judge_family if r.metadata.keys() & AGENT_FIELDS else None
                for r in results
            ),
        )
    yield Slice(
        kind="claim",
        name="claim of success",
        inside="the agent claims success",
        outside="the agent does not claim success",
        members=tuple(result.claims_success for result in results),
    )
    yield Slice(
        kind="length",
        name="longer output",
        inside="output 1 is the longer",
        outside="output 1 is not the longer",
        members=tuple(result.first_is_longer for result in results),
    )
    for part, unit, sizes in (
        ("answer", "character", [result.characters for result in results]),
        ("transcript", "message", [result.messages for result in results]),
    ):
        middle, members = _halves(sizes)
        yield Slice(
            kind="length",
            name=f"{part} length",
            inside=f"the {part} is long (over {counted(int(middle), unit)})",
            outside=f"the {part} is short (up to {counted(int(middle), unit)})",
            members=members,
        )


def _by_field(name: str, results: Sequence[Traits]) -> Iterator[Slice]:
    kind: Kind = "agent" if name in AGENT_FIELDS else "metadata"
    values = [result.metadata.get(name) for result in results]
    counts = Counter(value for value in values if value is not None)
    if len(counts) > 3 and (numbers := numbers_in(counts)):
        middle, members = _halves([None if value is None else numbers[value] for value in values])
        inside, outside = f"{name} is over {middle:g}", f"{name} is up to {middle:g}"
        yield Slice(kind=kind, name=name, inside=inside, outside=outside, members=members)
        return
    common = [value for value, _ in counts.most_common(MOST_GROUPS)]
    for value in common[:1] if len(common) == 2 else common:
        yield Slice(
            kind=kind,
            name=name,
            inside=f"{name} is {value}",
            outside=f"{name} is {common[1]}" if len(common) == 2 else f"{name} is not {value}",
            members=tuple(None if each is None else each == value for each in values),
        )


def _halves(numbers: Sequence[float | None]) -> tuple[float, tuple[bool | None, ...]]:
    """The value that cuts most evenly, ties or not, and which numbers are over it."""
    values, counts = np.unique([each for each in numbers if each is not None], return_counts=True)
    if not values.size:
        return 0, tuple(None for _ in numbers)
    middle = float(values[np.abs(counts.cumsum() - counts.sum() / 2).argmin()])
    return middle, tuple(None if each is None else each > middle for each in numbers)
