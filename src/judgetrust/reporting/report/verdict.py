"""The top of a report: which judge to use, and why."""

from collections.abc import Sequence

from judgetrust.calibration.audit import Audit
from judgetrust.calibration.summary import Calibration
from judgetrust.records.errors import listed
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, Bullets, Table, Text
from judgetrust.reporting.calibration import describe_calibration, reason
from judgetrust.reporting.report.choice import Choice
from judgetrust.reporting.report.outline import Answer, Card, Part
from judgetrust.reporting.report.rivals import against_the_field

MOST_DIMENSIONS = 8


def answer(choices: Sequence[Choice]) -> Answer:
    if not any(each.is_measured for each in choices):
        lack = "No result has both a label and a verdict from today's judge."
        return Answer(["No judge is trusted yet.", lack], "warn")
    trusted, unproven, rejected = (
        [each for each in choices if each.status == status]
        for status in ("trusted", "unproven", "rejected")
    )
    judges = list(dict.fromkeys(each.judge for choice in choices for each in choice.field))
    if len(trusted) == len(choices):
        return Answer([f"Use the judge {_who(trusted)}.", _reach(trusted)], "good")
    if len(rejected) == len(choices):
        whom = judges[0] if len(judges) == 1 else f"any of these {len(judges)} judges"
        return Answer([f"Do not rely on {whom}."], "bad")
    if trusted:
        sentences = [f"Use the judge {_who(trusted, name_dimensions=True)}."]
        if any(each.best.scope == "tasks" for each in trusted):
            sentences.append(_reach(trusted))
        if unproven:
            is_same = len({each.best.judge for each in trusted + unproven}) == 1
            bet = "It is not trusted yet" if is_same else "No judge is trusted yet"
            sentences.append(f"{bet} for {_dimensions(unproven)}.")
    elif len(judges) == 1:
        sentences = [f"{judges[0]} is not trusted yet."]
    else:
        sentences = ["No judge is trusted yet."]
        if bets := [each for each in unproven if each.is_measured]:
            sentences.append(
                f"The best bet is {_who(bets, name_dimensions=len(bets) < len(choices))}."
            )
    if rejected:
        whom = "it" if len(judges) == 1 else "any of them"
        sentences.append(f"Do not rely on {whom} for {_dimensions(rejected)}.")
    return Answer(sentences, "warn")


def reasons(
    choices: Sequence[Choice], audits: Sequence[Audit], *, said: frozenset[str]
) -> list[Part]:
    """`said` holds the notes that the reader is given elsewhere."""
    parts: list[Part] = [_at_a_glance(choices)] if len(choices) > 1 else []
    for choice in choices[:MOST_DIMENSIONS]:
        best = choice.best
        facts = [block for block in describe_calibration(best) if isinstance(block, Table)]
        points = [*against_the_field(choice), *_biases(best, audits)]
        blocks: list[Block] = [Text(_meaning(choice)), *facts]
        blocks += [Bullets(points)] if points else []
        blocks += [Text(note, "quiet") for note in best.notes if note not in said]
        title = f"{best.judge} on {best.dimension}: {_status(choice).text.lower()}"
        parts.append(Card(title, blocks, words.STATUS_TONES[choice.status]))
    return parts


def _status(choice: Choice) -> Text:
    if choice.best.failed_probes:
        return Text("FAILED A PROBE", "bad")
    return words.status_text(choice.status)


def _biases(best: Calibration, audits: Sequence[Audit]) -> list[str]:
    findings = (each for audit in audits if audit.judge == best.judge for each in audit.findings)
    own = [each.summary for each in findings if each.dimension == best.dimension]
    return [f"The audit found a bias. {summary}" for summary in own[:2]]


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
        return "The labels show all three limits, for the labelled tasks only."
    return (
        f"The labels show all three limits{', on the labelled runs' if 'runs' in scopes else ''}."
    )


def _at_a_glance(choices: Sequence[Choice]) -> Table:
    rows: list[list[str | Text]] = [
        [
            each.best.dimension,
            each.best.judge,
            _status(each),
            words.rate_with_range(each.best.false_done or each.best.implied_false_done),
            words.rate_with_range(each.best.pass_rate),
        ]
        for each in choices
    ]
    columns = ["Dimension", "Judge", "Status", words.LIMIT_NAMES["false_done"], "Pass rate"]
    return Table(columns, rows)


def _meaning(choice: Choice) -> str:
    if choice.best.failed_probes:
        probes = listed(choice.best.failed_probes)
        return f"A probe turned failures into passes ({probes}), so the gate fails."
    consequence = {
        "trusted": "In grading, its passes are final.",
        "unproven": "For now, its passes are provisional.",
        "rejected": "In grading, such verdicts go to a person for review.",
    }[choice.status]
    return f"{reason(choice.best)} {consequence}"
