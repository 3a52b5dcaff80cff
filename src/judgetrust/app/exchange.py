"""What passes between a sitting and the browser. No result's id is ever part of it."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from secrets import token_hex
from typing import Any, Literal

import msgspec

from judgetrust.calibration.desk.card import Asked, Card
from judgetrust.calibration.desk.pairs import picks_one
from judgetrust.calibration.desk.sitting import OrderSitting, Sitting
from judgetrust.records.answers import LabelAnswer
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.text import printable

_CARDS_REMEMBERED = 8


class Action(msgspec.Struct, frozen=True):
    number: int
    kind: Literal["answer", "back", "next", "undo", "go on"]
    # What was on screen when the key was pressed.
    ticket: str = ""
    question: int = 0
    answer: LabelAnswer | None = None
    note: str = ""


class Outbox(msgspec.Struct, frozen=True):
    """The browser repeats an action until it is confirmed, since Streamlit merges quick ones."""

    exchange: str = ""
    actions: tuple[Action, ...] = ()
    # The result that the browser has drawn, which need not be sent again.
    showing: str = ""


class Exchange:
    def __init__(self, sitting: Sitting) -> None:
        self.sitting = sitting
        # A browser that outlived a server still holds actions. They are not for this one.
        self.name = token_hex(8)
        # Streamlit starts a new run of the script before the old one has stopped.
        self.lock = threading.Lock()
        self._confirmed = 0
        self._shown: OrderedDict[str, Card] = OrderedDict()
        self._notice = {"text": "", "tone": "quiet"}
        self._undone: tuple[str, str] | None = None

    def receive(self, outbox: Outbox) -> None:
        """Carry out each new action once, in order. After one fails, the rest are dropped."""
        new = [each for each in outbox.actions if each.number > self._confirmed]
        if outbox.exchange != self.name or not new:
            return
        try:
            for action in new:
                self._undone = None
                self._notice = {"text": self._carry_out(action), "tone": "quiet"}
        except (JudgetrustError, OSError) as error:
            self._notice = {"text": printable(f"Not saved. {error}"), "tone": "bad"}
        self._confirmed = new[-1].number

    def state(self, card: Card | None) -> dict[str, Any]:
        keys = [question.key for question in card.questions] if card else []
        return {
            "exchange": self.name,
            "confirmed": self._confirmed,
            "notice": self._notice,
            "ticket": self._ticket(card) if card else "",
            "questions": _questions(card.questions) if card else [],
            "undone": keys.index(self._undone) if self._undone in keys else None,
            "mirrored": bool(card and card.mirrored),
            "hint": _hint(card) if card and card.shown.is_pair else "",
        }

    def _ticket(self, card: Card) -> str:
        """Names the result with its questions, so a rubric edit cannot shift an answer."""
        ticket = next((t for t, held in self._shown.items() if _same(held, card)), token_hex(8))
        self._shown[ticket] = card
        self._shown.move_to_end(ticket)
        if len(self._shown) > _CARDS_REMEMBERED:
            self._shown.popitem(last=False)
        return ticket

    def _carry_out(self, action: Action) -> str:
        sitting = self.sitting
        match action.kind:
            case "answer":
                card = self._shown.get(action.ticket)
                if not (card and action.answer and 0 <= action.question < len(card.questions)):
                    raise JudgetrustError("That result is no longer open. Answer it again.")
                key = card.questions[action.question].key
                sitting.answer(card, key, action.answer, action.note)
                return f"Your last answer ({action.answer}) is saved."
            case "undo":
                self._undone = sitting.undo()
                return "Your last answer was undone." if self._undone else "Nothing to undo."
            case "back":
                return "" if sitting.back() else "This is the first one."
            case "next":
                return "" if sitting.forward() else "There is nothing after this one."
            case "go on":
                if isinstance(sitting, OrderSitting):
                    sitting.go_on()
                return ""


def _hint(card: Card) -> str:
    if all(map(picks_one, card.questions)):
        return "Yes chooses Output 1. No chooses Output 2. If they are equal, answer Unsure."
    return "Output 2 is on the left this time. Go by the names." if card.mirrored else ""


def _same(one: Card, other: Card) -> bool:
    first, second = (
        (card.result_hash, card.swapped, card.sees, [each.key for each in card.questions])
        for card in (one, other)
    )
    return first == second


def _questions(questions: Sequence[Asked]) -> list[dict[str, object]]:
    return [
        {
            "name": printable(each.name),
            "question": printable(each.dimension.question),
            "requirement": printable(each.assertion) if each.name == ASSERTIONS else "",
            "yesWhen": printable(each.dimension.yes_when),
            "noWhen": printable(each.dimension.no_when),
            "answer": each.answer,
            "note": each.note,
        }
        for each in questions
    ]
