"""What a person must decide before a run's grade is final."""

from dataclasses import dataclass

from judgetrust.grading.grade import open_settler
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewItem:
    result: str
    dimension: str
    assertion: str
    # It gives the verdict away, so a label that follows it is not blind.
    reason: str


def review_queue(store: Store, run: StoredRun) -> list[ReviewItem]:
    """In the run's order. A trial that fails whatever the answer is left out."""
    settler = open_settler(store, run)
    return [
        ReviewItem(
            result=trial.result, dimension=part.name, assertion=part.assertion, reason=part.why
        )
        for trial in (settler.trials() if settler else ())
        if trial.outcome in ("review", "error")
        for part in trial.parts
        if part.outcome == "review"
    ]
