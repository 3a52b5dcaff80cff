"""The questions on which labellers differ, for an adjudicator to settle."""

from dataclasses import dataclass

from judgetrust.calibration.desk.desk import Desk
from judgetrust.calibration.desk.ledger import Key
from judgetrust.calibration.labels import settle
from judgetrust.records.label import Label


@dataclass(frozen=True, kw_only=True)
class Dispute:
    result: str
    dimension: str
    assertion: str
    # No majority: the label counts as unsure until it is adjudicated.
    is_tie: bool


def open_disputes(desk: Desk) -> list[Dispute]:
    """Ties first, then in the run's order. They say nothing of who answered what."""
    with desk.lock:
        ledger = desk.queue().ledger
        found = [
            Dispute(result=result, dimension=key[0], assertion=key[1], is_tie=settle(h) == "unsure")
            for result, questions in ledger.history.items()
            for key, h in questions.items()
            if len(h) > 1 and _is_disputed(ledger.standing(result, key))
        ]
    places = ledger.order.places
    return sorted(found, key=lambda each: (not each.is_tie, places.get(each.result, len(places))))


def labels_to_show(desk: Desk, labeler: str, result: str, key: Key) -> list[Label]:
    """Everyone's labels on a question, once this labeller has answered it. Until then, none."""
    with desk.lock:
        labels = desk.queue().ledger.standing(result, key)
    return labels if any(label.labeler == labeler for label in labels) else []


def _is_disputed(labels: list[Label]) -> bool:
    if any(label.adjudicated and label.answer != "unsure" for label in labels):
        return False
    return {"yes", "no"} <= {label.answer for label in labels}
