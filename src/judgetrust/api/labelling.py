"""What the labelling app reads and writes."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.desk.card import Card
from judgetrust.calibration.desk.desk import Desk, label_for
from judgetrust.calibration.desk.disputes import Dispute, open_disputes
from judgetrust.calibration.desk.ledger import Key
from judgetrust.calibration.desk.progress import LabellingProgress, labelling_progress
from judgetrust.calibration.desk.questions import Plan, change_plan
from judgetrust.calibration.desk.sitting import Pick
from judgetrust.calibration.labelling import NewLabel
from judgetrust.records.answers import ACCEPTED_WORDS, as_label, parse_answer
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.label import Label
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, NextStep
from judgetrust.reporting.labelling import describe_card, describe_progress, describe_team

_opening = threading.Lock()


class CardView(View, Card):
    def blocks(self) -> Sequence[Block]:
        return describe_card(self)


class LabellingProgressView(View, LabellingProgress):
    def blocks(self) -> Sequence[Block]:
        step = "label" if self.labelled < self.results else "calibrate"
        return [
            *describe_progress(self),
            *describe_team(self),
            NextStep(words.command(step, self.run)),
        ]

    def rows(self) -> Sequence[object]:
        return self.dimensions


class Labelling(WorkspacePart):
    def desk(self, run: str | None = None) -> Desk:
        """A run, open for labelling: the same desk each time, whichever thread asks."""
        with _opening:
            stored = self.store.run(run)
            if stored.name not in self._desks or self._desks[stored.name].run is not stored:
                self._desks[stored.name] = Desk(self.store, stored)
            return self._desks[stored.name]

    def plan_labelling(
        self, run: str | None = None, *, rubric: str | None = None, overlap: float | None = None
    ) -> Plan:
        """Set the rubric that labellers answer, or the share of results that two of them label.

        An empty `rubric` goes back to what the run's judges are asked.
        """
        return change_plan(self.store, self.store.run(run), rubric=rubric, overlap=overlap)

    def next_to_label(self, run: str | None = None, *, labeler: str) -> CardView | None:
        """The labeller's next result in the run's order, or None when none needs them."""
        desk = self._desk_with_questions(run)
        result = desk.serve(labeler)
        return None if result is None else CardView.of(desk.card(labeler, result))

    def answer(
        self,
        card: Card,
        answers: Mapping[str, object],
        *,
        note: str = "",
        made_by: Literal["person", "model"] = "person",
    ) -> list[Label]:
        """Label a card from `next_to_label`. `answers` maps dimensions to yes, no or unsure."""
        new = _labels(card, answers, note)
        return self.desk(card.run).add([replace(label, made_by=made_by) for label in new])

    def label(
        self,
        run: str,
        result: str,
        answers: Mapping[str, object],
        *,
        labeler: str,
        note: str = "",
        adjudicated: bool = False,
        made_by: Literal["person", "model"] = "person",
    ) -> list[Label]:
        """Label a result by its id, with a pair in its stored order.

        Out of the run's order it is hand-picked. An `adjudicated` label wins over the others.
        """
        desk = self._desk_with_questions(run)
        card = desk.card(labeler, result, adjudicating=adjudicated, in_stored_order=True)
        return self.answer(card, answers, note=note, made_by=made_by)

    def undo_label(self, run: str | None = None, *, labeler: str) -> Label | None:
        """Take back the labeller's latest label, and return it. The history keeps both."""
        return self.desk(run).take_back(labeler)

    def disputes(self, run: str | None = None) -> list[Dispute]:
        """The questions on which labellers differ and nobody has adjudicated."""
        return open_disputes(self.desk(run))

    def sent_to_review(self, run: str | None = None) -> list[Pick]:
        """The results that grading left for a person, with nothing that tells what a judge said.

        All of a result's questions are asked, so as not to single out the one in doubt.
        """
        from judgetrust.grading.review import review_queue

        desk = self.desk(run)
        queue = desk.queue()
        keys: dict[str, dict[Key, None]] = {}
        for item in review_queue(self.store, desk.run):
            usual = dict.fromkeys(queue.keys(item.result))
            keys.setdefault(item.result, usual)[item.dimension, item.assertion] = None
        return [Pick(result, tuple(asked)) for result, asked in keys.items()]

    def labelling_progress(self, run: str | None = None) -> LabellingProgressView:
        """Labels so far and each dimension's status. Unlike `calibrate`, it shows no verdict."""
        return LabellingProgressView.of(labelling_progress(self.desk(run)))

    @cached_property
    def _desks(self) -> dict[str, Desk]:
        return {}

    def _desk_with_questions(self, run: str | None) -> Desk:
        desk = self.desk(run)
        if not desk.has_questions():
            raise JudgetrustError(
                f"Nothing says what to ask about run {quoted(desk.run.name)}. Choose a rubric "
                "with plan_labelling(run, rubric=NAME)."
            )
        return desk


def _labels(card: Card, answers: Mapping[str, object], note: str) -> list[NewLabel]:
    questions = {question.name: question for question in card.questions}
    new = []
    for name, word in answers.items():
        if name not in questions:
            known = choices(name, questions, "dimensions")
            raise JudgetrustError(f"Labellers are not asked {quoted(name)} here. {known}")
        try:
            answer = parse_answer(word, questions[name].dimension.passes_on)
        except ValueError:
            raise JudgetrustError(
                f"{quoted(word)} is no answer to {quoted(name)}. Use {ACCEPTED_WORDS}."
            ) from None
        new.append(label_for(card, questions[name], as_label(answer) if answer else None, note))
    return new
