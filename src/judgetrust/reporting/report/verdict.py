"""The top of a report: which judge to use, and why."""

from collections.abc import Iterator, Sequence

from judgetrust.calibration.summary import Calibration
from judgetrust.records.errors import listed
from judgetrust.records.text import counted
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, Bullets, Table, Text
from judgetrust.reporting.calibration import describe_calibration, is_unlikely, reason, tallies
from judgetrust.reporting.report.choice import Choice
from judgetrust.reporting.report.outline import Card, Part

MOST_DIMENSIONS = 8


def answer(choices: Sequence[Choice]) -> Text:
    if not choices:
        return Text("No judge has given verdicts on this run yet.", "warn")
    measured = [each for each in choices if each.is_measured]
    if not measured:
        return Text("No judge can be believed yet: there are no labels to check one on.", "warn")
    trusted, unproven, rejected = (
        [each for each in measured if each.status == status]
        for status in ("trusted", "unproven", "rejected")
    )
    judges = list(dict.fromkeys(each.judge for choice in choices for each in choice.field))
    if len(trusted) == len(choices):
        return Text(f"Use {_who(trusted)}. {_reach(trusted)}", "good")
    if len(rejected) == len(choices):
        whom = judges[0] if len(judges) == 1 else f"any of these {len(judges)} judges"
        return Text(f"Do not rely on {whom}.", "bad")
    if trusted:
        rest = [each for each in choices if each not in trusted]
        lead = f"Use {_who(trusted, name_dimensions=True)}."
        return Text(f"{lead} No judge is trusted on {_dimensions(rest)}.", "warn")
    if len(judges) == 1:
        lead = f"{judges[0]} is not trusted yet."
    else:
        bet = f" The best bet is {_who(unproven)}." if unproven else ""
        lead = f"No judge is trusted yet.{bet}"
    return Text(
        lead + (f" Do not rely on it for {_dimensions(rejected)}." if rejected else ""), "warn"
    )


def reasons(choices: Sequence[Choice], *, said: frozenset[str]) -> list[Part]:
    parts: list[Part] = [_at_a_glance(choices)] if len(choices) > 1 else []
    for choice in choices[:MOST_DIMENSIONS]:
        best = choice.best
        facts: list[Block] = [
            block for block in describe_calibration(best) if isinstance(block, Table)
        ]
        points = [*_why(choice), *(note for note in best.notes if note not in said)]
        title = f"{best.judge} on {best.dimension}: {best.status}"
        blocks = [Text(_meaning(choice)), *facts, *([Bullets(points)] if points else [])]
        parts.append(Card(title, blocks, words.STATUS_TONES[choice.status]))
    return parts


def _who(choices: Sequence[Choice], *, name_dimensions: bool = False) -> str:
    by_judge: dict[str, list[Choice]] = {}
    for each in choices:
        by_judge.setdefault(each.best.judge, []).append(each)
    if len(by_judge) == 1 and not name_dimensions:
        return choices[0].best.judge
    return listed((f"{judge} for {_dimensions(own)}" for judge, own in by_judge.items()), 4)


def _dimensions(choices: Sequence[Choice]) -> str:
    names = [each.best.dimension for each in choices]
    return " and ".join(names) if len(names) <= 2 else listed(names, 4)


def _reach(trusted: Sequence[Choice]) -> str:
    scopes = {each.best.scope for each in trusted}
    if "tasks" in scopes:
        return "It is trusted, for the labelled tasks only."
    return "It is trusted on the labelled runs." if "runs" in scopes else "It is trusted."


def _at_a_glance(choices: Sequence[Choice]) -> Table:
    rows: list[list[str | Text]] = [
        [
            each.best.dimension,
            each.best.judge,
            Text("FAILED A PROBE", "bad") if each.failed_probes else words.status_text(each.status),
            words.rate_with_range(each.best.false_done),
            words.rate_with_range(each.best.pass_rate),
        ]
        for each in choices
    ]
    columns = ["Dimension", "Judge", "Status", words.LIMIT_NAMES["false_done"], "Pass rate"]
    return Table(columns, rows)


def _meaning(choice: Choice) -> str:
    if choice.failed_probes:
        probes = listed(choice.failed_probes)
        return f"A probe turned failures into passes ({probes}), so the gate fails."
    consequence = {
        "trusted": "Its passes are final.",
        "unproven": "Until then, its passes are provisional.",
        "rejected": "Verdicts of that kind go to a person for review.",
    }[choice.status]
    return f"{reason(choice.best)} {consequence}"


def _why(choice: Choice) -> Iterator[str]:
    """Why not the judges that a reader would pick from a league table."""
    best = choice.best
    field = [each for each in choice.field if each.agreement and each.failures_passed]
    if len(field) < 2 or best not in field:
        return
    trusted = [each.judge for each in field if each.status == "trusted" and each is not best]
    if trusted:
        yield f"Also trusted: {listed(trusted, 5)}."
    elif choice.status == "unproven" and best is field[0]:
        within = "" if is_unlikely(best) else ", and its errors so far are inside each of them"
        yield f"Of {len(field)} judges, it is the nearest to showing all three limits{within}."
    yield from _most_agreeing(best, field)
    yield from _strictest(best, field)
    if rejected := [each.judge for each in field if each.status == "rejected" and each is not best]:
        yield f"Rejected by the labels: {listed(rejected, 4)}."
    close = [e for e in field if e is not best and e.status == best.status and _overlaps(e, best)]
    if close and choice.status == "unproven":
        yield (
            f"It is a bet, not a clear win: the ranges of {counted(len(close), 'other judge')} "
            "overlap its own on all three error rates."
        )


def _most_agreeing(best: Calibration, field: Sequence[Calibration]) -> Iterator[str]:
    most = max(field, key=lambda each: each.agreement.value if each.agreement else 0)
    if _rate(most, "failures_passed") > _rate(best, "failures_passed"):
        passed, failures = tallies(most)["failures_passed"]
        yield (
            f"{most.judge} agrees with the labels most often ({words.rate(most.agreement)}), but "
            f"that hides false done: it passes {passed:,} of {counted(failures, 'failure')}, where "
            f"{best.judge} passes {best.counts.false_done:,}."
        )


def _strictest(best: Calibration, field: Sequence[Calibration]) -> Iterator[str]:
    safest = min(field, key=lambda e: (_rate(e, "failures_passed"), _rate(e, "passes_failed")))
    is_safer = _rate(safest, "failures_passed") < _rate(best, "failures_passed")
    if is_safer and _rate(safest, "passes_failed") > _rate(best, "passes_failed"):
        counts = tallies(safest)
        yield (
            "{} passes the fewest failures ({:,} of {:,}), but at a price: it does not pass "
            "{:,} of {:,} good results."
        ).format(safest.judge, *counts["failures_passed"], *counts["passes_failed"])


def _rate(calibration: Calibration, name: str) -> float:
    errors, total = tallies(calibration)[name]
    return errors / total if total else 0.0


def _overlaps(first: Calibration, second: Calibration) -> bool:
    pairs = [(getattr(first, name), getattr(second, name)) for name in words.LIMIT_NAMES]
    return all(a and b and a.low <= b.high and b.low <= a.high for a, b in pairs)
