"""One result as one labeller is shown it, with the questions and their answers so far."""

from dataclasses import dataclass

from judgetrust.records.answers import LabelAnswer, opposite
from judgetrust.records.rendering import Field
from judgetrust.records.result import Result
from judgetrust.records.rubric import Dimension


@dataclass(frozen=True, kw_only=True)
class Asked:
    name: str
    dimension: Dimension
    assertion: str = ""
    # About the outputs in the order in which they are shown.
    answer: LabelAnswer | None = None
    note: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.assertion


@dataclass(frozen=True, kw_only=True)
class Card:
    run: str
    labeler: str
    # The id may name the agent or the outcome: it is not for the labeller's eyes.
    result: str
    result_hash: str
    # Its place in the run's order, from 1. None for a result that no judge decides.
    number: int | None
    # Only what a judge sees, and a pair in the order in which it is shown.
    shown: Result
    sees: tuple[Field, ...]
    # The outputs have traded names, so yes and no are turned on their way to and from the disk.
    swapped: bool
    # Output 2 is on the left, under its own name.
    mirrored: bool
    adjudicating: bool
    questions: tuple[Asked, ...]

    @property
    def is_answered(self) -> bool:
        return all(question.answer for question in self.questions)


def turned(answer: LabelAnswer | None, swapped: bool) -> LabelAnswer | None:
    """Between the stored order of a pair and the shown one, either way."""
    return opposite(answer) if swapped else answer
