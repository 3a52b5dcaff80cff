"""The disagreements, with the work and both sides' reasons."""

from collections import Counter
from collections.abc import Collection, Sequence

from judgetrust.calibration.disagreements import Disagreement
from judgetrust.records.errors import listed
from judgetrust.records.result import Result
from judgetrust.records.text import counted, one_line
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, Code, Heading, Table, Text
from judgetrust.reporting.judges_compared import group_disagreements
from judgetrust.reporting.report.choice import Choice
from judgetrust.reporting.report.outline import Card, Part, Section
from judgetrust.storage.runs import StoredRun

_IN_FULL = {"false_done": 4, "missed_done": 2, "unknown": 1}
_MOST_IN_BRIEF = 12
_MOST_QUOTES = 3


def disagreements(
    run: StoredRun, found: Sequence[Disagreement], choices: Sequence[Choice]
) -> Section:
    chosen = {(each.best.judge, each.best.dimension) for each in choices}
    judges = {each.best.dimension: len(each.field) for each in choices}
    groups = [
        sorted(group, key=lambda each: (each.judge, each.dimension) not in chosen)
        for group in group_disagreements(found)
    ]
    if not groups:
        return Section("Disagreements", [])
    # Within a kind, the errors of the judge that the reader is told to use come first.
    kinds = list(_IN_FULL)
    groups.sort(key=lambda g: (kinds.index(g[0].kind), (g[0].judge, g[0].dimension) not in chosen))
    seen: Counter[str] = Counter()
    cards: list[Part] = []
    rest: list[list[Disagreement]] = []
    for group in groups:
        first = group[0]
        seen[first.kind] += 1
        if seen[first.kind] <= _IN_FULL[first.kind]:
            cards.append(_card(group, run.result(first.result), judges[first.dimension]))
        else:
            rest.append(group)
    tally = ", ".join(f"{n:,} {words.DISAGREEMENT_NAMES[kind]}" for kind, n in seen.items())
    lead = Text(
        f"Results on which a judge and the labels differ: {tally}. False done comes first, since "
        "it ships a bug. Where every judge differs from a label, check the label too."
    )
    return Section("Disagreements", [lead, *cards, *_in_brief(rest)])


def _card(group: Sequence[Disagreement], result: Result, judges: int) -> Card:
    first = group[0]
    outputs = {"Output 1": result.output_1, "Output 2": result.output_2}
    label = f"{first.label}{f' (later changed to {first.relabelled})' if first.relabelled else ''}"
    facts = {
        "Task": result.input,
        "Requirement": first.assertion,
        **(outputs if result.is_pair else {"Final answer": result.output}),
        "Label": ". ".join([label, *first.notes]),
        "Verdict": ". ".join(filter(None, [f"{first.verdict} ({first.judge})", first.explanation])),
        "Also": listed((each.judge for each in group[1:]), 4) if len(group) < judges else "",
    }
    rows = [[Text(name, "quiet"), one_line(text, 420)] for name, text in facts.items() if text]
    blocks: list[Block] = [Table((), rows)]
    if quotes := first.evidence[:_MOST_QUOTES]:
        blocks += [Text("The judge's evidence", "quiet")]
        blocks += [Code("\n".join(one_line(quote, 240) for quote in quotes))]
    kind = words.disagreement_text(first.kind)
    who = f", by {len(group)} of {counted(judges, 'judge')}" if judges > 1 else ""
    title = f"{one_line(first.result, 80)}: {kind.text} on {first.dimension}{who}"
    return Card(title, blocks, "bad" if first.kind == "false_done" else "warn")


def _in_brief(groups: Collection[Sequence[Disagreement]]) -> list[Part]:
    rows: list[list[str | Text]] = [
        [
            words.disagreement_text(first.kind),
            one_line(first.result, 60),
            first.dimension,
            counted(len(others) + 1, "judge") if others else first.judge,
            one_line(first.explanation, 110),
        ]
        for first, *others in list(groups)[:_MOST_IN_BRIEF]
    ]
    if not rows:
        return []
    columns = ["Kind", "Result", "Dimension", "Judge", "The judge's reason"]
    parts: list[Part] = [Heading("More, in brief"), Table(columns, rows)]
    if left := len(groups) - len(rows):
        parts.append(Text(f"And {left:,} more. The labelling app shows each in full.", "quiet"))
    return parts
