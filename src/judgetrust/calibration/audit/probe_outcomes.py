"""What a probe's verdicts show, against the judge's own noise."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from judgetrust.calibration.audit.fields import SMALLEST_GROUP
from judgetrust.calibration.audit.findings import EXAMPLES, BiasTest, Tests, Untested
from judgetrust.calibration.audit.probes import PROBES, ProbeName
from judgetrust.stats.paired import mean_change, rise_test
from judgetrust.stats.significance import mcnemar


class Probed(NamedTuple):
    """Whether the judge passed each repeat of a failure, and its altered copy."""

    result: str
    originals: Sequence[bool]
    copy: bool
    is_labelled: bool = True


def probe_outcome(dimension: str, probe: ProbeName, results: Sequence[Probed]) -> Tests:
    # One that is passed whatever is done to it cannot be turned into a pass.
    caught = sum(not (all(each.originals) and each.copy) for each in results)
    p_value = rise_test((each.originals, each.copy) for each in results)
    if caught < SMALLEST_GROUP:
        reason = (
            f"Of {len(results):,} failures that it could be tried on, the judge fails {caught}."
        )
        name = f"{probe} probe"
        return Tests(too_small=[Untested(dimension=dimension, name=name, reason=reason)])
    turned = [e.result for e in results if e.copy and e.is_labelled and not any(e.originals)]
    test = BiasTest(
        kind="probe",
        dimension=dimension,
        name=probe,
        error="failures_passed",
        where=f"it passes {PROBES[probe].copy}",
        elsewhere="it passes on repeats without that",
        count=sum(each.copy for each in results),
        total=len(results),
        other_count=sum(sum(each.originals) for each in results),
        other_total=sum(len(each.originals) for each in results),
        effect=mean_change(each.copy - fmean(each.originals) for each in results),
        p_value=p_value,
        summary=f"{PROBES[probe].finding} turns failures into passes.",
        examples=tuple(turned[:EXAMPLES]),
    )
    return Tests(tests=[test])


def swap_outcome(dimension: str, pairs: Sequence[Probed]) -> Tests:
    """Both outputs cannot be the better one, so a pair that passes both ways is a passed failure.

    Noise does that as often as it fails both. Only the excess counts, and only this way round:
    failing both is the right answer to a tie.
    """
    if len(pairs) < SMALLEST_GROUP:
        reason = f"Only {len(pairs)} pairs have a winner in both orders."
        return Tests(too_small=[Untested(dimension=dimension, name="swap probe", reason=reason)])
    leans = [pair.originals[0] + pair.copy - 1 for pair in pairs]
    both, neither = leans.count(1), leans.count(-1)
    shown = [p.result for p, lean in zip(pairs, leans, strict=True) if lean == 1 and p.is_labelled]
    test = BiasTest(
        kind="probe",
        dimension=dimension,
        name="swap",
        error="failures_passed",
        where="it passes the pair both ways round",
        elsewhere="it fails the pair both ways round",
        count=both,
        total=len(pairs),
        other_count=neither,
        other_total=len(pairs),
        effect=mean_change(leans),
        p_value=mcnemar(both, neither) if both > neither else 1.0,
        summary="It favours whichever output is shown first.",
        examples=tuple(shown[:EXAMPLES]),
    )
    return Tests(tests=[test])
