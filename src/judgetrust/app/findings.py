"""What judges and other labellers said about a result, for someone who may see it."""

from collections.abc import Sequence

from judgetrust.app.bench import Finding
from judgetrust.app.visit import Visit
from judgetrust.calibration.desk.card import Card, turned
from judgetrust.calibration.desk.disputes import labels_to_show
from judgetrust.calibration.desk.pairs import picks_one
from judgetrust.records.verdict import Verdict
from judgetrust.reporting.blocks import Block, Text, Tone


def verdict_finding(verdict: Verdict, lead: str = "", tone: Tone = "strong") -> Finding:
    said = f"said {verdict.answer}" if verdict.answer else "gave no verdict"
    blocks: list[Block] = [Text(f"{lead}{verdict.judge} {said} on {verdict.dimension}.", tone)]
    blocks += [Text(t) for t in (verdict.assertion, verdict.explanation, verdict.error) if t]
    return Finding(blocks, list(dict.fromkeys(verdict.evidence + verdict.invented_quotes)))


def label_findings(visit: Visit, card: Card) -> Sequence[Finding]:
    """Everyone's labels on the questions that this labeller has answered."""
    blocks: list[Block] = []
    for question in card.questions:
        labels = labels_to_show(visit.desk, visit.labeler, card.result, question.key)
        if all(label.labeler == visit.labeler and not label.note for label in labels):
            continue
        blocks.append(Text(f"Labels on {question.name}", "strong"))
        for label in labels:
            role = " (adjudicator)" if label.adjudicated else ""
            role += " (a model)" if label.made_by == "model" else ""
            note = f". {label.note}" if label.note else ""
            if note and card.shown.is_pair and picks_one(question):
                note += " (They may have seen the outputs the other way round.)"
            blocks.append(
                Text(f"{label.labeler}{role}: {turned(label.answer, card.swapped)}{note}")
            )
    return [Finding(blocks)] if blocks else []
