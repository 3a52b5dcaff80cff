"""What a team still has to do blind, and what it did too late to count for trust."""

from judgetrust.calibration.desk.desk import Desk
from judgetrust.calibration.desk.disputes import open_disputes
from judgetrust.calibration.exposure import Exposure


def awaiting_others(desk: Desk, labeler: str = "") -> frozenset[str]:
    """Labelled results that still need a blind answer: an adjudicator's, or a second opinion.

    Someone who labels alone waits for nobody. `labeler` is a person whom the desk may not know yet.
    """
    with desk.lock:
        queue, claims = desk.queue(), desk.open_results()
        people = {
            name for name, given in queue.ledger.given.items() if given[-1].made_by != "model"
        }
        if len((people | claims.keys() | {labeler}) - {""}) < 2:
            return frozenset()
        waiting = queue.wanting_a_second | {each.result for each in open_disputes(desk)}
        waiting |= {id_ for name, id_ in claims.items() if name != labeler and id_ in queue.covered}
        exposure = Exposure(desk.store.history())
        shown = [exposure.shown(desk.run.name, name) for name in queue.ledger.dimensions]
    return frozenset(waiting.difference(*shown))


def was_shown(desk: Desk, result: str, dimension: str) -> bool:
    return result in Exposure(desk.store.history()).shown(desk.run.name, dimension)
