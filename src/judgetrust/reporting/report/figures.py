"""The sections that compare judges with the labels."""

from collections.abc import Iterator, Sequence
from functools import partial

from judgetrust.calibration.between_labellers import LabellerAgreement
from judgetrust.calibration.summary import Calibration
from judgetrust.records.errors import listed
from judgetrust.records.text import counted
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Bullets, Chart, Heading, Text
from judgetrust.reporting.calibration import leaning
from judgetrust.reporting.charts import confusion_chart, interval_chart, limits_chart
from judgetrust.reporting.judges_compared import cautions, describe_labellers, judges_table
from judgetrust.reporting.report.choice import Choice
from judgetrust.reporting.report.outline import Card, Gallery, Part, Section
from judgetrust.reporting.report.verdict import MOST_DIMENSIONS

_MOST_IN_ONE_CHART = 12
_MOST_JUDGES = 60
_MOST_MATRICES = 12


def error_rates(choices: Sequence[Choice]) -> Section:
    caption = (
        "The mark is the rate on the labels and the bar is its 95% range. Left of the dashed "
        "limit is good. Circle: trusted. Diamond: unproven. Square: rejected."
    )
    parts: list[Part] = []
    for heading, group in _groups(choices):
        parts += [*heading, Chart(partial(limits_chart, group), caption)]
    note = Text(
        "A bar can lie inside its limit while the limit is not yet shown: trust also allows for "
        "looking many times, and for picking the best of several judges.",
        "quiet",
    )
    return Section("Error rates", [*parts, note] if parts else [])


def confusion_matrices(choices: Sequence[Choice]) -> Section:
    measured = [each for choice in choices for each in choice.field if each.agreement]
    # Where there is no room for all: the chosen judges, then each dimension's next best.
    places = {
        id(each): (each is not choice.best, place)
        for choice in choices
        for place, each in enumerate(choice.field)
    }
    kept = {id(e) for e in sorted(measured, key=lambda e: places[id(e)])[:_MOST_MATRICES]}
    cards = [
        Card(
            _name(each, choices),
            [Chart(partial(confusion_chart, each), _matrix_caption(each))],
            words.STATUS_TONES[each.status],
        )
        for each in measured
        if id(each) in kept
    ]
    parts: list[Part] = [Gallery(cards)] if cards else []
    if len(measured) > len(cards):
        parts.append(Text(f"The best {len(cards)} of {len(measured):,} are drawn.", "quiet"))
    return Section("Confusion matrices", parts)


def asymmetry(choices: Sequence[Choice]) -> Section:
    caption = (
        "False done less missed done, as a share of all results: how far the judge's own pass "
        "rate is off. Near zero does not mean accurate, since the two kinds of error cancel."
    )
    parts: list[Part] = []
    for heading, group in _groups(choices):
        points = [
            f"{way.capitalize()}, with a pass rate that is too {level}: {listed(names, 8)}."
            for way, level in (("too lenient", "high"), ("too strict", "low"))
            if (names := [_name(e, choices) for e in group if leaning(e.leniency) == way])
        ]
        chart = Chart(partial(interval_chart, group, "leniency"), caption)
        parts += [*heading, Bullets(points or ["No judge is shown to lean either way."]), chart]
    return Section("Asymmetry", parts)


def judges_compared(choices: Sequence[Choice], labellers: Sequence[LabellerAgreement]) -> Section:
    parts: list[Part] = []
    for choice in choices[:MOST_DIMENSIONS]:
        field = choice.field[:_MOST_JUDGES]
        if len(field) > 1:
            labels = counted(max(each.labelled for each in field), "label")
            left = len(choice.field) - len(field)
            asides = [*cautions(field), *([f"And {left:,} more judges."] if left else [])]
            parts += [Heading(f"{choice.best.dimension}, on {labels}"), judges_table(field)]
            parts += [Text(aside, "quiet") for aside in asides]
    for agreement in labellers[:MOST_DIMENSIONS]:
        parts += describe_labellers(agreement)
    return Section("Judges compared", parts)


def _groups(choices: Sequence[Choice]) -> Iterator[tuple[list[Heading], list[Calibration]]]:
    """What goes in one chart: everything where that is little, or else a dimension at a time."""
    fields = [[each for each in choice.field if each.leniency] for choice in choices]
    fields = [field for field in fields if field]
    if sum(map(len, fields)) <= _MOST_IN_ONE_CHART and fields:
        yield [], [each for field in fields for each in field]
        return
    for field in fields[:MOST_DIMENSIONS]:
        yield [Heading(field[0].dimension)] if len(choices) > 1 else [], field[:_MOST_JUDGES]


def _name(calibration: Calibration, choices: Sequence[Choice]) -> str:
    return calibration.judge + (f" / {calibration.dimension}" if len(choices) > 1 else "")


def _matrix_caption(calibration: Calibration) -> str:
    return f"{calibration.status.capitalize()}; agreement {words.rate(calibration.agreement)}"
