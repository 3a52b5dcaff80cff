"""Reads Excel and OpenDocument workbooks."""

import re
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from judgetrust.formats.archives import Archive, open_archive
from judgetrust.formats.documents import Document, plain
from judgetrust.records import limits
from judgetrust.records.errors import JudgetrustError

_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_CHUNK = 4 * limits.MEGABYTE


def read_sheets(document: Document, *, with_hidden: bool) -> dict[str, list[list[Any]]]:
    """Each worksheet's cells, from A1, so that row numbers are the ones that the user sees."""
    document.check_size()
    if document.kind == "zip":
        with open_archive(document.path) as archive:
            _check_area(document, archive)
    try:
        with document.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        return {
            sheet.name: [
                [cell if type(cell) is str else _value(cell) for cell in row]
                for row in _cells(book, sheet.name)
            ]
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (with_hidden or sheet.visible == SheetVisibleEnum.Visible)
        }
    except CalamineError as error:
        raise JudgetrustError(
            f"{document.path}: not a workbook that can be read ({error}). If it is a zip of "
            "files, unpack it; if it has a password, save it without one."
        ) from None


def _cells(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, preserve_errors=True)


def _value(cell: Any) -> Any:
    # As in a CSV file. An #N/A that read as empty would drop a label unseen.
    if isinstance(cell, CellError):
        return cell.value
    # A workbook has one kind of number: the 7 that was typed comes as 7.0.
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return int(cell) if is_whole else plain(cell)


def _check_area(document: Document, archive: Archive) -> None:
    """A sheet is loaded as one rectangle, so a stray cell far away would take all the memory."""
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        letters, rows, tail = {b"A"}, 1, b""
        with archive.open(name) as member:
            while chunk := member.read(_CHUNK):
                cells = _CELL.findall(tail + chunk)
                letters.update(column for column, _ in cells)
                rows = max([rows, *(int(row) for _, row in cells)])
                tail = chunk[-200:]
        last = max(letters, key=lambda each: (len(each), each))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        if width * rows > limits.SHEET_CELLS:
            raise JudgetrustError(
                f"{document.path}: a worksheet reaches column {last.decode()} and row {rows:,}, "
                f"past the limit of {limits.SHEET_CELLS:,} cells. Delete any stray cells, or save "
                "it as CSV."
            )
