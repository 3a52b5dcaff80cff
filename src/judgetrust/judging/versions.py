"""The history's record of each fingerprint that a judge has had."""

from collections.abc import Iterable

from judgetrust.judging.judges import Judge, Question
from judgetrust.records.history import AnyEvent, Version
from judgetrust.storage.store import Store


def new_versions(
    judge: Judge, questions: Iterable[Question], history: Iterable[AnyEvent]
) -> list[Version]:
    """An event for each of these fingerprints that the judge's history does not have yet."""
    known = {(e.dimension, e.fingerprint) for e in history if isinstance(e, Version)}
    who = judge.settings.model_dump(include={"model", "python", "panel"}, exclude_defaults=True)
    return [
        Version(
            judge=judge.name,
            dimension=question.name,
            fingerprint=question.fingerprint,
            wording=question.wording,
            definition=question.dimension.model_dump(exclude_defaults=True) | who,
        )
        for question in questions
        if question.fingerprint
        and question.dimension
        and (question.name, question.fingerprint) not in known
    ]


def record_versions(store: Store, judge: Judge, dimensions: Iterable[str]) -> None:
    questions = [judge.questions[name] for name in dimensions if name in judge.questions]
    with store.disk.locked():
        store.add_history(judge.name, new_versions(judge, questions, store.history(judge.name)))
