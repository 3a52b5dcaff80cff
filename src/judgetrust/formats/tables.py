"""The one table reader: CSV, TSV, Excel, JSON, JSON Lines, Parquet, and tables in memory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from judgetrust.formats import grids
from judgetrust.formats.cells import key_of
from judgetrust.formats.documents import Document, plain
from judgetrust.formats.grids import Row
from judgetrust.records.errors import JudgetrustError

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]"

IN_MEMORY = "The table"


@dataclass(frozen=True)
class Table:
    source: str
    columns: Sequence[str]
    # Starts again at each call. A row comes with its number, as the user's editor shows it.
    rows: Callable[[], Iterator[tuple[int, Row]]]
    unit: str = "row"
    # What was passed over, which the user should know.
    notes: Sequence[str] = ()
    # How many rows it has, where that is known before they are read.
    size: int = 0

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"


def open_table(
    source: "TableSource | Document",
    expected: Iterable[str],
    *,
    worksheet: str | None = None,
    enough: Collection[str] = (),
) -> Table:
    """`expected` holds column names that the caller knows, by which the header is found.

    JSON has no header, so all of it is read for its columns, or only until `enough` are found.
    """
    if isinstance(source, str | PathLike):
        source = Document(Path(source))
    if not isinstance(source, Document):
        return _in_memory(source)
    known = frozenset(map(key_of, expected))
    if source.kind == "json":
        return _json(source, known, enough)
    if source.kind == "parquet":
        return _parquet(source.path)
    if source.kind == "delimited":
        grid = grids.delimited(source, known)
    else:
        grid = grids.workbook(source, known, worksheet)
    return Table(grid.source, grid.columns, grid.rows, notes=grid.notes)


def table_of(
    source: str,
    unit: str,
    records: Callable[[], Iterable[tuple[int, Any]]],
    enough: Collection[str] = (),
) -> Table:
    def rows() -> Iterator[tuple[int, Row]]:
        for number, record in records():
            if not isinstance(record, dict):
                if not _is_conversation(record):
                    raise JudgetrustError(
                        f"{source}, {unit} {number}: expected named fields, such as "
                        '{"id": "a1", "output": "..."}.'
                    )
                yield number, {"messages": record}
            elif record:
                yield number, record

    # Every record is looked at, so that the order of the rows cannot change the reading.
    columns: dict[str, Any] = {}
    size = 0
    for _, row in rows():
        size += 1
        columns.update(row)
        if enough and all(name in columns for name in enough):
            return Table(source, list(columns), rows, unit)
    if not columns:
        raise grids.no_rows(source)
    return Table(source, list(columns), rows, unit, size=size)


def _in_memory(source: Any) -> Table:
    if hasattr(source, "to_dict") and hasattr(source, "columns"):
        has_ids = any(name is not None for name in source.index.names)
        source = (source.reset_index() if has_ids else source).to_dict("records")
    records = [plain(dict(each) if isinstance(each, Mapping) else each) for each in source]
    return table_of(IN_MEMORY, "row", lambda: enumerate(records, 1))


def _json(document: Document, known: frozenset[str], enough: Collection[str]) -> Table:
    source = str(document.path)
    if document.is_json_lines:
        return table_of(source, "line", document.values, enough)
    records = _records_in(document.first_value, known)
    return table_of(source, "record", lambda: enumerate(records, 1), enough)


def _is_conversation(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and "role" in first and "content" in first


def _records_in(value: Any, known: frozenset[str]) -> list[Any]:
    """The records of a JSON document: a list, one under a key, by id, by column, or one alone."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) and not _is_conversation(value) else [value]
    parts = list(value.values())
    lists = [
        part
        for part in parts
        if isinstance(part, list) and part and not _is_conversation(part)
        if all(isinstance(each, dict) for each in part)
    ]
    named = sum(key_of(name) in known for name in value)
    holding = [part for part in lists if sum(key_of(name) in known for name in part[0]) > named]
    if len(holding) == 1 or (len(lists) == 1 and not named):
        return (holding or lists)[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if not named:
            return [{"id": id_} | part for id_, part in value.items()]
        if all(key.isdigit() for key in parts[0]):
            return [{name: value[name].get(row) for name in value} for row in parts[0]]
    are_columns = len(parts) > 1 and all(isinstance(part, list) for part in parts)
    if are_columns and len({len(part) for part in parts}) == 1 and not _is_conversation(parts[0]):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _parquet(path: Path) -> Table:
    from judgetrust.formats import parquet

    return Table(
        str(path), parquet.check_columns(path), lambda: enumerate(parquet.read_rows(path), 1)
    )
