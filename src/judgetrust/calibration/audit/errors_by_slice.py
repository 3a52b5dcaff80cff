"""Does the judge err more in one slice than in the rest, given the label?

Failures are compared with failures and good work with good work, so long answers that really
are better show no bias.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from judgetrust.calibration.audit.fields import SMALLEST_GROUP, gives_away_the_verdict
from judgetrust.calibration.audit.findings import ALPHA, EXAMPLES, BiasTest, Error, Tests, Untested
from judgetrust.calibration.audit.slices import Slice, slices_of, usable_fields
from judgetrust.calibration.audit.traits import AGENT_FIELDS, Traits
from judgetrust.calibration.comparison import Row
from judgetrust.calibration.trust import first_of_each_task
from judgetrust.stats.significance import difference_of_proportions, fisher_exact

_ERRORS: dict[Error, tuple[str, str, str]] = {
    "failures_passed": ("fail", "failures", "It passes more failures"),
    "passes_failed": ("pass", "good results", "It fails more good work"),
}


def errors_by_slice(
    dimension: str,
    sample: Sequence[Row],
    traits: Mapping[str, Traits],
    *,
    judge_family: str | None = None,
    dimensions: Collection[str] = (),
) -> Tests:
    """`sample` must be labels that nobody picked, in an order that no verdict decided."""
    rows = [row for row in sample if row.is_compared]
    fields, reasons = usable_fields([traits[row.result] for row in rows], dimensions)
    for name in [name for name in fields if _mirrors_the_verdict(name, rows, traits)]:
        fields.remove(name)
        reasons[name] = "It follows the verdict almost exactly, as a copy of the outcome would."
    found = Tests(
        skipped=[Untested(dimension=dimension, name=n, reason=why) for n, why in reasons.items()]
    )
    for error, (label, noun, _) in _ERRORS.items():
        group = first_of_each_task([row for row in rows if row.label == label])
        for cut in slices_of([traits[row.result] for row in group], fields, judge_family):
            inside, outside = cut.members.count(True), cut.members.count(False)
            if min(inside, outside) >= SMALLEST_GROUP:
                found.tests.append(_test(dimension, error, cut, group))
                continue
            reason = f"Of the {noun}, {inside:,} where {cut.inside} and {outside:,} others."
            found.too_small.append(Untested(dimension=dimension, name=cut.name, reason=reason))
    return found


def without_echoes(findings: Sequence[BiasTest]) -> Iterator[BiasTest]:
    """When one value of a field is bad, "all but B" looks bad too. That is the same finding."""

    def is_rest(test: BiasTest) -> bool:
        return test.where.startswith(f"{test.name} is not ")

    named = {(test.dimension, test.name, test.error) for test in findings if not is_rest(test)}
    return (t for t in findings if not is_rest(t) or (t.dimension, t.name, t.error) not in named)


def _test(dimension: str, error: Error, cut: Slice, group: Sequence[Row]) -> BiasTest:
    wrong: dict[bool | None, list[str]] = {True: [], False: [], None: []}
    for row, member in zip(group, cut.members, strict=True):
        if (row.verdict == "pass") != (row.label == "pass"):
            wrong[member].append(row.result)
    sizes = Counter(cut.members)
    worse = len(wrong[True]) * sizes[False] >= len(wrong[False]) * sizes[True]
    k1, n1, k2, n2 = len(wrong[worse]), sizes[worse], len(wrong[not worse]), sizes[not worse]
    where, elsewhere = (cut.inside, cut.outside) if worse else (cut.outside, cut.inside)
    test = BiasTest(
        kind=cut.kind,
        dimension=dimension,
        name=cut.name,
        error=error,
        where=where,
        elsewhere=elsewhere,
        count=k1,
        total=n1,
        other_count=k2,
        other_total=n2,
        effect=difference_of_proportions(k1, n1, k2, n2),
        p_value=_fisher(k1, n1, k2, n2) if _could_show(k1 + k2, n1, n2) else None,
        summary=f"{_ERRORS[error][2]} when {where}.",
        examples=tuple(wrong[worse][:EXAMPLES]),
    )
    is_harsher_on_its_own = cut.kind == "self_preference" and worse != (error == "failures_passed")
    return replace(test, kind="agent") if is_harsher_on_its_own else test


def _fisher(k1: int, n1: int, k2: int, n2: int) -> float:
    return fisher_exact(k1, n1 - k1, k2, n2 - k2)


def _could_show(errors: int, n1: int, n2: int) -> bool:
    """Whether any spread of these errors would be a finding. The totals alone decide it."""
    extremes = (min(errors, n1), max(0, errors - n2))
    return any(_fisher(k1, n1, errors - k1, n2) <= ALPHA for k1 in extremes)


def _mirrors_the_verdict(name: str, rows: Sequence[Row], traits: Mapping[str, Traits]) -> bool:
    known = [
        (value, row.verdict == "pass")
        for row in rows
        if (value := traits[row.result].metadata.get(name)) is not None
    ]
    return name not in AGENT_FIELDS and gives_away_the_verdict(known)
