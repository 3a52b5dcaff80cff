"""Why the chosen judge, and not those that a reader would pick from a league table."""

from collections.abc import Iterator, Sequence

from judgetrust.calibration.summary import Calibration
from judgetrust.records.errors import listed
from judgetrust.records.text import counted
from judgetrust.reporting import words
from judgetrust.reporting.calibration import is_unlikely, reason, tallies
from judgetrust.reporting.report.choice import Choice
from judgetrust.stats.limits import LimitName


def against_the_field(choice: Choice) -> Iterator[str]:
    best = choice.best
    field = [each for each in choice.field if each.agreement and each.failures_passed]
    others = [each for each in field if each is not best]
    if not others or others == field:
        return
    if choice.status == "unproven":
        points = [] if is_unlikely(best) else ["Its errors so far are inside all three limits."]
        if best is field[0] and others[0].status == "unproven":
            points.append(f"Of {len(field)} judges, it needs the fewest labels to be trusted.")
        yield from [" ".join(points)] if points else []
    named = [*_most_agreeing(best, field), *_strictest(best, field)]
    yield from (sentence for _, sentence in named)
    close = [each for each in others if each.status == "unproven" and _overlaps(each, best)]
    if close and choice.status == "unproven":
        yield (
            f"It is a bet, not a clear win: on all three error rates, its ranges overlap those of "
            f"{counted(len(close), 'other judge')}. The next best is {close[0].judge}."
        )
    if trusted := [each.judge for each in others if each.status == "trusted"]:
        yield f"The labels also show the limits for {listed(trusted, 4)}."
    rejected = [each for each in others if each.status == "rejected"]
    if len(rejected) > 1:
        yield f"The labels reject {len(rejected):,} of the other judges."
    elif rejected and all(judge is not rejected[0] for judge, _ in named):
        yield f"The judge {rejected[0].judge} is rejected. {reason(rejected[0])}"


def _most_agreeing(
    best: Calibration, field: Sequence[Calibration]
) -> list[tuple[Calibration, str]]:
    most = max(field, key=lambda each: each.agreement.value if each.agreement else 0)
    if _rate(most, "failures_passed") <= _rate(best, "failures_passed"):
        return []
    passed, failures = tallies(most)["failures_passed"]
    sentence = (
        f"{most.judge} agrees with the labels most often ({words.rate(most.agreement)}), but that "
        f"hides false done: it passes {passed:,} of {counted(failures, 'failure')}, where "
        f"{best.judge} passes {best.counts.false_done:,}."
    )
    return [(most, sentence)]


def _strictest(best: Calibration, field: Sequence[Calibration]) -> list[tuple[Calibration, str]]:
    safest = min(field, key=lambda e: (_rate(e, "failures_passed"), _rate(e, "passes_failed")))
    is_safer = _rate(safest, "failures_passed") < _rate(best, "failures_passed")
    if not is_safer or _rate(safest, "passes_failed") <= _rate(best, "passes_failed"):
        return []
    passed, failures = tallies(safest)["failures_passed"]
    withheld, good = tallies(safest)["passes_failed"]
    sentence = (
        f"{safest.judge} passes the fewest failures ({passed:,} of {failures:,}), but it does not "
        f"pass {withheld:,} of {counted(good, 'good result')}"
    )
    return [(safest, sentence + (", and is rejected." if safest.status == "rejected" else "."))]


def _rate(calibration: Calibration, name: LimitName) -> float:
    errors, total = tallies(calibration)[name]
    return errors / total if total else 0.0


def _overlaps(first: Calibration, second: Calibration) -> bool:
    pairs = [(getattr(first, name), getattr(second, name)) for name in words.LIMIT_NAMES]
    return all(a and b and a.low <= b.high and b.low <= a.high for a, b in pairs)
