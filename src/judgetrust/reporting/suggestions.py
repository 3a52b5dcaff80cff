"""Suggested wording in words: how it was tested, and why the other candidates lost."""

from judgetrust.calibration.revision.changes import Change
from judgetrust.calibration.revision.trials import (
    FEWEST_FAILURES,
    FEWEST_HELD_OUT,
    Candidate,
    Suggestion,
)
from judgetrust.records.text import counted, one_line
from judgetrust.reporting.blocks import Block, Bullets, Heading, Table, Text

_REFUSALS = {
    "false_done": "refused: adds false done",
    "no_verdict": "refused: verdicts are missing",
    "no_better": "refused: no better",
}


def describe_suggestion(suggestion: Suggestion) -> list[Block]:
    blocks: list[Block] = [Heading(suggestion.dimension), _outcome(suggestion)]
    rows: list[list[str | Text]] = [
        [
            one_line(each.idea, 140),
            *map(_tally, (each.on_cases, each.held_out)),
            _fate(each, suggestion),
        ]
        for each in suggestion.candidates
    ]
    if rows:
        columns = ["The model's idea", "On the cases it read", "On other labels", "Outcome"]
        blocks.append(Table(columns, rows))
    if suggestion.chosen:
        used = counted(suggestion.cases + suggestion.held_out, "label")
        note = f"The {used} used here are tuning labels for the new wording. Fresh ones certify it."
        blocks.append(Bullets([note]))
    return blocks


def _outcome(suggestion: Suggestion) -> Text:
    chosen = suggestion.chosen
    if chosen is None:
        why = "every candidate was refused" if suggestion.candidates else "nothing new was proposed"
        return Text(f"No suggestion: {why}.", "warn")
    if not suggestion.tested:
        return Text(
            f"This suggestion is untested. A test takes {FEWEST_HELD_OUT} labels that the model "
            f"did not read, {FEWEST_FAILURES} of them failures.",
            "warn",
        )
    change = chosen.held_out
    return Text(
        f"Tested on {counted(change.compared, 'label')} that the model did not read: "
        f"{_tally(change)}, and no new false done (McNemar's test, p = {change.p_value:.2g}).",
        "good" if change.gain > 0 else "warn",
    )


def _tally(change: Change) -> str:
    return f"{len(change.fixed):,} fixed, {len(change.broken):,} broken"


def _fate(candidate: Candidate, suggestion: Suggestion) -> Text:
    if candidate.refusal:
        return Text(_REFUSALS[candidate.refusal], "bad")
    return Text("suggested", "good") if candidate == suggestion.chosen else Text("second best")
