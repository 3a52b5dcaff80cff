"""The last suggestion, kept so that the diff applied is the diff that was read."""

from collections.abc import Sequence
from pathlib import Path

from judgetrust.calibration.revision.trials import Suggestion
from judgetrust.judging.judges import Judge
from judgetrust.records.stored import Stored
from judgetrust.storage.names import file_stem
from judgetrust.storage.reading import read_record
from judgetrust.storage.store import Store


class _Pending(Stored, frozen=True, kw_only=True):
    suggestions: tuple[Suggestion, ...]


def keep_suggestions(store: Store, judge: Judge, suggestions: Sequence[Suggestion]) -> None:
    store.disk.replace_record(_path(store, judge), _Pending(suggestions=tuple(suggestions)))


def pending_suggestions(store: Store, judge: Judge, dimension: str | None) -> list[Suggestion]:
    """Those that chose a wording for a dimension which has not changed since."""
    kept = read_record(_path(store, judge), _Pending)
    today = {name: question.version for name, question in judge.questions.items()}
    return [
        each
        for each in (kept.suggestions if kept else ())
        if each.chosen and today.get(each.dimension) == each.replaces
        if dimension in (None, each.dimension)
    ]


def _path(store: Store, judge: Judge) -> Path:
    return store.disk.cache / "suggestions" / f"{file_stem(judge.name)}.json"
