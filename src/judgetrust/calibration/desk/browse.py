"""Finds results in a run. What a blind labeller may not see, they may not filter on either."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from judgetrust.calibration.desk.desk import Desk
from judgetrust.calibration.desk.reveal import Revealed, labelled_by
from judgetrust.calibration.desk.stamps import Kept
from judgetrust.records.answers import VerdictAnswer
from judgetrust.records.rendering import as_text
from judgetrust.storage.index import Preview

Who = Literal["all", "mine", "not mine", "nobody"]


@dataclass(frozen=True, kw_only=True)
class Filters:
    # Looked for in all that the labeller would be shown.
    text: str = ""
    labelled: Who = "all"
    # These two match revealed results only. A verdict is a judge, a dimension and an answer.
    metadata: Mapping[str, str] = field(default_factory=dict)
    verdict: tuple[str, str, VerdictAnswer | None] | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Listed:
    result: str
    number: int | None
    task: str
    is_mine: bool
    # None until the result has been revealed.
    metadata: Mapping[str, str] | None


class Browser:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._previews: Kept[dict[str, Preview]] = Kept()
        self._matches: Kept[set[str]] = Kept()

    def find(self, labeler: str, filters: Filters, revealed: Revealed | None) -> list[Listed]:
        """In the run's order: the order of the file could tell agents apart."""
        desk = self._desk
        queue, own = desk.queue(), labelled_by(desk, labeler)
        places, previews = queue.order.places, self._read_previews()
        ids = [*places, *(id_ for id_ in desk.run.entries() if id_ not in places)]
        if filters.text.strip():
            ids = list(filter(self._containing(filters.text).__contains__, ids))
        if filters.labelled != "all":
            known = queue.covered | own if filters.labelled == "nobody" else own
            ids = [id_ for id_ in ids if (id_ in known) == (filters.labelled == "mine")]
        open_ = revealed.results if revealed else frozenset()
        found = [
            Listed(
                result=id_,
                number=places[id_] + 1 if id_ in places else None,
                task=previews[id_].input if "input" in queue.questionnaire.sees else "",
                is_mine=id_ in own,
                metadata=self.metadata(id_) if id_ in open_ else None,
            )
            for id_ in ids
        ]
        if filters.metadata or filters.verdict:
            return [each for each in found if revealed and _matches(each, filters, revealed)]
        return found

    def metadata(self, result: str) -> dict[str, str]:
        return {name: str(value) for name, value in self._read_previews()[result].facets.items()}

    def _read_previews(self) -> dict[str, Preview]:
        index = self._desk.run.index
        return self._previews.get(index.stamp(), lambda: {p.id: p for p in index.previews()})

    def _containing(self, text: str) -> set[str]:
        run, sees = self._desk.run, self._desk.queue().questionnaire.sees
        wanted = text.strip().casefold()
        return self._matches.get(
            (run.index.stamp(), sees, wanted),
            lambda: {each.id for each in run.results() if wanted in as_text(each, sees).casefold()},
        )


def _matches(listed: Listed, filters: Filters, revealed: Revealed) -> bool:
    if listed.metadata is None or not filters.metadata.items() <= listed.metadata.items():
        return False
    verdicts = revealed.verdicts.get(listed.result, ())
    return not filters.verdict or filters.verdict in {
        (each.judge, each.dimension, each.answer) for each in verdicts
    }
