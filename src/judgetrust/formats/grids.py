"""Tables as people save them: delimited text and workbooks, with a header near the top."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice
from typing import Any

from judgetrust.formats.cells import is_empty, key_of, name_of, number_of
from judgetrust.formats.documents import Document, is_fence, not_utf8, plain
from judgetrust.records import limits
from judgetrust.records.errors import JudgetrustError, choices, listed, quoted
from judgetrust.records.text import counted

Row = dict[str, Any]
Cells = Sequence[Any]

_DELIMITERS = ",\t;|"
_ROWS_SEARCHED = 30
_LONGEST_NAME = 200
_TOTALS = {"Total", "TOTAL", "Totals", "Total:", "Grand Total", "Grand total", "Subtotal"}


@dataclass(frozen=True)
class _Header:
    number: int
    names: list[str]
    # How many of its names are known, then how many it has.
    fit: tuple[int, int]
    rows_above: int


class Grid:
    def __init__(self, source: str, cells: Callable[[], Iterable[Cells]], header: _Header) -> None:
        self.source, self._cells, self._header = source, cells, header
        self.columns = [name or unnamed(place) for place, name in enumerate(header.names)]
        seen: set[str] = set()
        for name in self.columns:
            if name.casefold() in seen:
                raise JudgetrustError(
                    f"{source}, row {header.number}: two columns are called {quoted(name)}. "
                    "Rename or delete one."
                )
            seen.add(name.casefold())
        above = header.rows_above
        self.notes = [f"Passed over {counted(above, 'row')} above the header."] if above else []

    def rows(self) -> Iterator[tuple[int, Row]]:
        columns, start, names = self.columns, self._header.number, self._header.names
        for number, cells in islice(enumerate(self._cells(), 1), start, None):
            first = _heading(cells[0]) if cells else ""
            if not first and all(map(is_empty, cells)):
                continue
            # The header comes again where files were joined.
            if first == names[0] and [name_of(cell) for cell in cells[1:]] == names[1:]:
                continue
            if len(cells) == 1 < len(columns) and is_fence(first):
                continue
            if len(cells) != len(columns) or first in _TOTALS:
                self._check_shape(number, cells, first)
            yield number, dict(zip(columns, cells, strict=False))

    def _check_shape(self, number: int, cells: Cells, first: str) -> None:
        place, width = f"{self.source}, row {number}", len(self.columns)
        if not all(map(is_empty, cells[width:])):
            raise JudgetrustError(
                f"{place}: {len(cells)} cells under a header of {width}. Put double quotes around "
                "any text that holds the separator."
            )
        is_total = first in _TOTALS and all(
            is_empty(cell) or number_of(cell) is not None for cell in cells[1:]
        )
        if is_total or len(cells) == 1:
            raise JudgetrustError(
                f"{place}: {quoted(first)} looks like a total or a remark, not a row of the table. "
                "Delete it, or fill in its other cells."
            )


def _heading(cell: Any) -> str:
    return name_of(cell).lstrip("\ufeff ")


def unnamed(place: int) -> str:
    """What pandas calls a column with no name, so that both are passed over alike."""
    return f"Unnamed: {place}"


def is_unnamed(column: str) -> bool:
    return column.startswith(("Unnamed: ", "__index_level_"))


def no_rows(source: str) -> JudgetrustError:
    return JudgetrustError(f"{source}: there are no rows in it. Check that it is the right file.")


def delimited(document: Document, known: frozenset[str]) -> Grid:
    source = str(document.path)
    csv.field_size_limit(limits.DOCUMENT_BYTES)
    start = list(islice(document.lines(), _ROWS_SEARCHED))
    # UTF-16 with no byte-order mark is valid UTF-8, with every other character null.
    if start and "\0" in start[0]:
        raise not_utf8(source)
    headers = {
        delimiter: header
        for delimiter in _DELIMITERS
        if (header := _find_header(csv.reader(start, delimiter=delimiter), known))
    }
    if not headers:
        raise no_rows(source)
    delimiter = max(headers, key=lambda each: headers[each].fit)
    names = next(
        islice(csv.reader(start, delimiter=delimiter), headers[delimiter].number - 1, None)
    )
    # Typed by hand, as `a, b, "c"`. Elsewhere a cell's first space is part of its text.
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    reader = partial(csv.reader, delimiter=delimiter, skipinitialspace=spaced)

    def cells() -> Iterator[Cells]:
        number = 0
        try:
            for number, row in enumerate(reader(document.lines(), strict=True), 1):  # noqa: B007
                yield row
        except csv.Error as error:
            raise JudgetrustError(
                f"{source}, row {number + 1}: a quoted cell does not end properly ({error}). "
                'Close the quote, and write a quote inside a cell twice ("").'
            ) from None

    return Grid(source, cells, _find_header(reader(start), known) or headers[delimiter])


def workbook(document: Document, known: frozenset[str], worksheet: str | None) -> Grid:
    from judgetrust.formats.workbooks import read_sheets

    path = document.path
    sheets = read_sheets(document, with_hidden=worksheet is not None)
    if worksheet is not None and worksheet not in sheets:
        raise JudgetrustError(
            f"{path}: there is no worksheet {quoted(worksheet)}. "
            + choices(worksheet, sheets, "worksheets")
        )
    headers = {
        name: header
        for name, rows in sheets.items()
        if worksheet in (None, name) and (header := _find_header(rows, known))
    }
    if not headers:
        raise no_rows(str(path))
    best = max(headers, key=lambda name: headers[name].fit)
    enough = min(max(headers[best].fit[0], 1), 2)
    rivals = [name for name, header in headers.items() if header.fit[0] >= enough]
    if len(rivals) > 1:
        raise JudgetrustError(
            f"{path}: several worksheets could be meant ({listed(rivals)}). Name one with "
            "--worksheet NAME."
        )
    source = f"{path}, worksheet {quoted(best)}" if len(sheets) > 1 else str(path)
    return Grid(source, lambda: sheets[best], headers[best])


def _find_header(rows: Iterable[Cells], known: frozenset[str]) -> _Header | None:
    """The first row with the most known names. With none, the first of several cells."""
    candidates: list[_Header] = []
    with suppress(csv.Error):
        numbered = dropwhile(lambda each: all(map(is_empty, each[1])), enumerate(rows, 1))
        for number, cells in islice(numbered, _ROWS_SEARCHED):
            names = [_heading(plain(cell)) for cell in cells]
            matches = known & {key_of(name) for name in names if len(name) < _LONGEST_NAME}
            if filled := sum(map(bool, names)):
                candidates.append(_Header(number, names, (len(matches), filled), len(candidates)))
    best = max(candidates, key=lambda each: (each.fit[0], each.fit[1] > 1), default=None)
    if best is None or best.fit[0] > 1:
        return best
    # One known word may be a value, under a header of names that we do not know.
    return next(each for each in candidates if each.fit[1] >= best.fit[1])
