"""The blind labelling sheet: a row for each result, with a cell for each answer."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

from judgetrust.formats.grids import Row
from judgetrust.records.answers import LabelAnswer
from judgetrust.records.rendering import Field, section_text, sections
from judgetrust.records.result import Result
from judgetrust.records.rubric import ASSERTIONS, Dimension

ANSWERS: tuple[str, ...] = get_args(LabelAnswer)
QUESTIONS = "questions"
NOTE = "note"

_TEXTS = ("input", "output", "output_1", "output_2", "reference", "diff", "transcript")
_TEXT_COLUMN = re.compile(rf"({'|'.join((*_TEXTS, QUESTIONS))})( \(\d+\))?")
# The mark keeps a spreadsheet from reading a hash such as 12e34 as a number.
_ITEM = re.compile(r"#([0-9a-f]{16})")


def sheet_rows(
    results: Sequence[Result],
    dimensions: Mapping[str, Dimension],
    sees: Sequence[Field],
    assertions: Mapping[str, str | None],
) -> tuple[list[str], list[Row]]:
    """The columns and the rows. A row names its result by hash: an id can give the outcome away."""
    asked = "\n\n".join(_question(name, dimension) for name, dimension in dimensions.items())
    rows = [
        {"item": f"#{result.content_hash()}", QUESTIONS: asked}
        | {section.key: section_text(section) for section in sections(result, sees)}
        | ({"assertion": assertions.get(result.id)} if ASSERTIONS in dimensions else {})
        for result in results
    ]
    shown = [name for name in (*_TEXTS, "assertion") if any(name in row for row in rows)]
    return ["item", *shown, QUESTIONS, *dimensions, NOTE], rows


def hash_in(item: str) -> str | None:
    """The result's hash, if this is a sheet's name for a result."""
    found = _ITEM.fullmatch(item)
    return found[1] if found else None


def is_sheet_column(column: str) -> bool:
    """Whether it is one that the labeller only reads."""
    return _TEXT_COLUMN.fullmatch(column) is not None


def _question(name: str, dimension: Dimension) -> str:
    guidance = {"Yes": dimension.yes_when, "No": dimension.no_when}
    hints = (f"{answer}: {when}" for answer, when in guidance.items() if when)
    return "\n".join([f"{name}: {dimension.question}", *hints])
