"""The disagreements, with the work and both sides' reasons."""

from collections import Counter
from collections.abc import Sequence

from judgetrust.calibration.disagreements import KINDS, Disagreement
from judgetrust.judging.judges import Judge
from judgetrust.records.errors import listed
from judgetrust.records.result import Result
from judgetrust.records.text import counted, one_line
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, Code, Heading, Table, Text
from judgetrust.reporting.judges_compared import disagreements_table, group_disagreements
from judgetrust.reporting.report.choice import Choice
from judgetrust.reporting.report.outline import Card, Part, Section
from judgetrust.storage.runs import StoredRun

_IN_FULL = {"false_done": 4, "missed_done": 2, "unknown": 1}
_MOST_IN_BRIEF = 12
_MOST_QUOTES = 3


def disagreements(
    run: StoredRun,
    found: Sequence[Disagreement],
    choices: Sequence[Choice],
    judges: Sequence[Judge],
) -> Section:
    groups = _worst_first(found, choices)
    if not groups:
        return Section("Disagreements", [])
    rivals = {each.best.dimension: len(each.field) for each in choices}
    questions = {
        (judge.name, name): asked.dimension.question
        for judge in judges
        for name, asked in judge.questions.items()
        if asked.dimension
    }
    room = dict(_IN_FULL)
    cards: dict[str, Part] = {}
    rest: list[list[Disagreement]] = []
    for group in groups:
        first = group[0]
        if not room[first.kind] or first.result in cards:
            rest.append(group)
            continue
        room[first.kind] -= 1
        question = questions.get((first.judge, first.dimension), "")
        result = run.result(first.result)
        cards[first.result] = _card(group, result, question, rivals[first.dimension])
    seen = Counter(group[0].kind for group in groups)
    tally = ", ".join(f"{n:,} {words.DISAGREEMENT_NAMES[kind]}" for kind, n in seen.items())
    lead = Text(
        f"Where at least one judge differs from the label: {tally}. False done comes first, since "
        "it ships a bug. If all judges differ, check the label too."
    )
    return Section("Disagreements", [lead, *cards.values(), *_in_brief(rest)])


def _worst_first(
    found: Sequence[Disagreement], choices: Sequence[Choice]
) -> list[list[Disagreement]]:
    """Within a kind, the errors of the judge that the reader is told to use come first.

    Dimensions take turns, so that the cases in full are not all of one sort.
    """
    chosen = {(each.best.judge, each.best.dimension) for each in choices}

    def is_anothers(each: Disagreement) -> bool:
        return (each.judge, each.dimension) not in chosen

    turns: Counter[tuple[int, bool, str]] = Counter()

    def place(group: Sequence[Disagreement]) -> tuple[int, bool, int]:
        tier = (KINDS.index(group[0].kind), is_anothers(group[0]))
        turns[*tier, group[0].dimension] += 1
        return *tier, turns[*tier, group[0].dimension]

    groups = (sorted(group, key=is_anothers) for group in group_disagreements(found))
    return sorted(groups, key=place)


def _card(group: Sequence[Disagreement], result: Result, question: str, judges: int) -> Card:
    first = group[0]
    outputs = {"Output 1": result.output_1, "Output 2": result.output_2}
    label = f"{first.label}{f' (later changed to {first.relabelled})' if first.relabelled else ''}"
    facts = {
        "Task": result.input,
        **(outputs if result.is_pair else {"Final answer": result.output}),
        "Question": first.assertion or question,
        "Label": ". ".join([label, *first.notes]),
        "Verdict": ". ".join(
            filter(None, [f"{first.verdict}, by {first.judge}", first.explanation])
        ),
        "Also": listed((each.judge for each in group[1:]), 4) if len(group) < judges else "",
    }
    rows: list[list[str | Text]] = [
        [Text(name, "quiet"), one_line(text, 330)] for name, text in facts.items() if text
    ]
    blocks: list[Block] = [Table((), rows)]
    if quotes := first.evidence[:_MOST_QUOTES]:
        blocks += [Text("The judge's evidence", "quiet")]
        blocks += [Code("\n".join(one_line(quote, 240) for quote in quotes))]
    kind = words.disagreement_text(first.kind)
    who = f", by {len(group)} of {counted(judges, 'judge')}" if judges > 1 else ""
    title = f"{one_line(first.result, 80)}: {kind.text} on {first.dimension}{who}"
    return Card(title, blocks, "bad" if first.kind == "false_done" else "warn")


def _in_brief(groups: Sequence[Sequence[Disagreement]]) -> list[Part]:
    if not groups:
        return []
    table = disagreements_table(groups[:_MOST_IN_BRIEF], room=110)
    parts: list[Part] = [Heading("More, in brief"), table]
    if left := len(groups) - len(table.rows):
        parts.append(
            Text(f"And {left:,} more. judgetrust calibrate --json lists them all.", "quiet")
        )
    return parts
