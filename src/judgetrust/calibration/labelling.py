"""Stores new labels, each bound to its result and marked blind or not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from judgetrust.calibration.exposure import Exposure
from judgetrust.records.answers import LabelAnswer
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.label import Label
from judgetrust.records.stored import now
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True, slots=True)
class NewLabel:
    result: str
    dimension: str
    labeler: str
    # None takes the labeller's earlier answer back.
    answer: LabelAnswer | None
    assertion: str = ""
    note: str = ""
    random: bool = False
    adjudicated: bool = False
    made_by: Literal["person", "model"] = "person"
    # The hash of the result that the labeller looked at, where that is known.
    result_hash: str = ""


def bind_labels(store: Store, run: StoredRun, new: Iterable[NewLabel]) -> dict[str, list[Label]]:
    """The records to append, by labeller. Hold the workspace's lock until they are written."""
    entries, at = run.entries(), now()
    shown = cache(Exposure(store.history()).shown)
    bound: dict[str, list[Label]] = {}
    for label in new:
        entry = entries.get(label.result)
        if entry is None:
            raise JudgetrustError(f"Run {quoted(run.name)} has no result {quoted(label.result)}.")
        if label.result_hash not in ("", entry.hash):
            raise JudgetrustError(
                f"The result {quoted(label.result)} has changed since it was shown. Label it again."
            )
        if not label.labeler.strip():
            raise JudgetrustError("A label needs the labeller's name.")
        bound.setdefault(label.labeler, []).append(
            Label(
                run=run.name,
                result=label.result,
                result_hash=entry.hash,
                dimension=label.dimension,
                labeler=label.labeler,
                answer=label.answer,
                at=at,
                assertion=label.assertion,
                note=label.note,
                blind=label.result not in shown(run.name, label.dimension),
                random=label.random,
                adjudicated=label.adjudicated,
                made_by=label.made_by,
            )
        )
    return bound


def add_labels(store: Store, run: StoredRun, new: Iterable[NewLabel]) -> list[Label]:
    """The labels are on the disk when this returns."""
    with store.disk.locked():
        bound = bind_labels(store, run, new)
        for labeler, labels in bound.items():
            store.disk.append(store.labels_path(labeler), labels)
    return [label for labels in bound.values() for label in labels]
