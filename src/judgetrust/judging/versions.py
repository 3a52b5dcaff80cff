"""The history's record of each fingerprint that a judge has had."""

from collections.abc import Iterable

from judgetrust.judging.judges import Judge, Question
from judgetrust.records.history import AnyEvent, Version
from judgetrust.storage.store import Store


def version_of(judge: Judge, question: Question) -> Version:
    """What a dimension asks today, and who answers."""
    dimension = question.dimension
    asked = dimension.model_dump(mode="json", exclude_defaults=True) if dimension else {}
    answerer = judge.settings.model_dump(
        mode="json", include={"model", "python", "panel"}, exclude_defaults=True
    )
    return Version(
        judge=judge.name,
        dimension=question.name,
        fingerprint=question.version,
        wording=question.wording,
        definition=asked | answerer,
    )


def new_versions(
    judge: Judge, questions: Iterable[Question], history: Iterable[AnyEvent]
) -> list[Version]:
    """An event for each of these fingerprints that the judge's history does not have yet."""
    known = {(e.dimension, e.fingerprint) for e in history if isinstance(e, Version)}
    return [
        version_of(judge, question)
        for question in questions
        if question.fingerprint and (question.name, question.fingerprint) not in known
    ]


def record_versions(store: Store, judge: Judge, dimensions: Iterable[str]) -> None:
    if questions := [judge.questions[name] for name in dimensions if name in judge.questions]:
        with store.disk.locked():
            history = store.history(judge.name)
            store.add_history(judge.name, new_versions(judge, questions, history))
