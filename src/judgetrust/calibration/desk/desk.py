"""A run, open for labelling. One desk serves all of a process's labellers."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import replace

from judgetrust.calibration.desk.card import Asked, Card, turned
from judgetrust.calibration.desk.claims import Claims
from judgetrust.calibration.desk.ledger import Key, LedgerFiles
from judgetrust.calibration.desk.pairs import other_layout
from judgetrust.calibration.desk.questions import (
    Questionnaire,
    questionnaire_for,
    questions_stamp,
    read_plan,
    undescribed,
)
from judgetrust.calibration.desk.stamps import Kept
from judgetrust.calibration.labelling import NewLabel
from judgetrust.calibration.queue import Queue
from judgetrust.judging.judges import describe_dimension
from judgetrust.records import rendering
from judgetrust.records.answers import LabelAnswer
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.label import Label
from judgetrust.records.rubric import Dimension
from judgetrust.records.stored import digest
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


class Desk:
    def __init__(self, store: Store, run: StoredRun) -> None:
        self.store, self.run = store, run
        # Hold it while reading from `queue()`. It is always taken before the disk's lock.
        self.lock = threading.RLock()
        self.files = LedgerFiles(store, run)
        self._claims = Claims(store, run)
        self._questions: Kept[tuple[Questionnaire, float]] = Kept()
        self._queue: Kept[Queue] = Kept()

    def queue(self) -> Queue:
        """The labels, the questions and the order, as the files have them now."""
        store, run = self.store, self.run
        with self.lock:
            ledger = self.files.read()
            questions = self._questions.get(
                (questions_stamp(store, run), frozenset(ledger.dimensions)),
                lambda: (questionnaire_for(store, run, ledger.dimensions), read_plan(run).overlap),
            )
            return self._queue.get((ledger, questions), lambda: Queue(ledger, *questions))

    def has_questions(self) -> bool:
        return bool(self.queue().questionnaire.dimensions or self.run.checks().assertions)

    def serve(
        self, labeler: str, *, passing: Collection[str] = (), everything: bool = False
    ) -> str | None:
        """Claim the labeller's next result. Asked again, it gives the same one."""
        with self.lock, self.store.disk.locked():
            queue, claims = self.queue(), self.open_results()
            result = claims.get(labeler)
            if result is None or result not in queue.order.places or result in passing:
                result = queue.choose(labeler, claims, passing=passing, everything=everything)
            self._claims.take(labeler, result)
            return result

    def open_results(self) -> dict[str, str]:
        """The result that each labeller has been given and has not finished."""
        with self.lock:
            finished = self.queue().finished
            return {
                name: id_ for name, id_ in self._claims.held().items() if id_ not in finished[name]
            }

    def release(self, labeler: str) -> None:
        with self.lock, self.store.disk.locked():
            self._claims.take(labeler, None)

    def card(
        self,
        labeler: str,
        result: str,
        *,
        keys: Sequence[Key] = (),
        adjudicating: bool = False,
        in_stored_order: bool = False,
    ) -> Card:
        """`keys` names the questions, where they are not the run's usual ones."""
        whole = self.run.result(result)
        with self.lock:
            queue = self.queue()
            blank = [
                Asked(name=name, dimension=self._dimension(name), assertion=assertion)
                for name, assertion in keys or queue.keys(result)
            ]
            is_drawn = int(digest([self.run.name, result, labeler]), 16) % 2 == 1
            is_turned = whole.is_pair and is_drawn and not in_stored_order
            layout = other_layout(blank) if is_turned else "stored"
            swapped = layout == "renamed"
            questions = []
            for asked in blank:
                own = queue.ledger.label_by(labeler, result, asked.key, adjudicated=adjudicating)
                answer, note = (turned(own.answer, swapped), own.note) if own else (None, "")
                questions.append(replace(asked, answer=answer, note=note))
        place, sees = queue.order.places.get(result), queue.questionnaire.sees
        return Card(
            run=self.run.name,
            labeler=labeler,
            result=result,
            result_hash=whole.content_hash(),
            number=None if place is None else place + 1,
            shown=rendering.visible(rendering.swapped(whole) if swapped else whole, sees),
            sees=sees,
            swapped=swapped,
            mirrored=layout == "mirrored",
            adjudicating=adjudicating,
            questions=tuple(questions),
        )

    def answer(
        self, card: Card, question: Asked, answer: LabelAnswer | None, note: str = ""
    ) -> list[Label]:
        """Store an answer about the card as it was shown. None takes the earlier one back."""
        entry = self.run.entries().get(card.result)
        if entry is None or entry.hash != card.result_hash:
            # Said without the id, which a blind labeller may not see.
            raise JudgetrustError("The result has changed since it was shown. Label it again.")
        return self.add([label_for(card, question, answer, note)])

    def add(self, new: Sequence[NewLabel]) -> list[Label]:
        """The labels are on the disk when this returns."""
        with self.lock, self.store.disk.locked():
            queue = self.queue()
            labels = self.files.add(new)
            for result in {label.result for label in labels}:
                queue.update(result)
            return labels

    def take_back(self, labeler: str) -> Label | None:
        """Withdraw the labeller's latest label that still stands, and return it."""
        with self.lock:
            ledger = self.queue().ledger
            for label in reversed(ledger.given.get(labeler, ())):
                key = (label.dimension, label.assertion)
                if ledger.label_by(labeler, label.result, key) is label:
                    self.add([_withdrawal(label)])
                    self.release(labeler)
                    return label
            return None

    def _dimension(self, name: str) -> Dimension:
        known = self.queue().questionnaire.dimensions.get(name)
        return known or describe_dimension(self.store, name) or undescribed(name)


def label_for(card: Card, question: Asked, answer: LabelAnswer | None, note: str) -> NewLabel:
    return NewLabel(
        result=card.result,
        result_hash=card.result_hash,
        dimension=question.name,
        assertion=question.assertion,
        labeler=card.labeler,
        answer=turned(answer, card.swapped),
        note=note,
        adjudicated=card.adjudicating,
    )


def _withdrawal(label: Label) -> NewLabel:
    return NewLabel(
        result=label.result,
        result_hash=label.result_hash,
        dimension=label.dimension,
        assertion=label.assertion,
        labeler=label.labeler,
        answer=None,
        made_by=label.made_by,
    )
