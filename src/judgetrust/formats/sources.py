"""Finds what reads each file or folder of results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from judgetrust.formats.columns import names_in, with_nested
from judgetrust.formats.ratings import Rating
from judgetrust.formats.results import RESULT_FIELDS, read_results, result_columns
from judgetrust.formats.tables import TableSource, open_table
from judgetrust.records.result import Result


@dataclass(frozen=True)
class Entry:
    place: str
    result: Result
    ratings: Sequence[Rating] = ()


@dataclass(frozen=True)
class Reading:
    source: str
    format: str
    entries: Iterator[Entry]
    columns: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    size: int = 0


def read_sources(
    sources: Sequence[TableSource], *, columns: Mapping[str, str], worksheet: str | None
) -> Iterator[Reading]:
    for source in sources:
        table = open_table(source, names_in(RESULT_FIELDS, columns), worksheet=worksheet)
        table = with_nested(table, list(columns.values()))
        found = result_columns(table, columns)
        several = len(sources) > 1 and isinstance(source, str | PathLike)
        rows = read_results(table, found, id_prefix=f"{Path(source).stem}-" if several else "")
        yield Reading(table.source, "table", (Entry(*row) for row in rows), found, table.notes)
