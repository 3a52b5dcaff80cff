"""What an export wrote."""

from dataclasses import dataclass, field
from typing import Literal

FileFormat = Literal["csv", "jsonl", "xlsx"]


@dataclass(frozen=True, kw_only=True)
class Exported:
    run: str
    paths: list[str]
    results: int
    # A blind sheet to fill in, as opposed to the run with its verdicts and labels.
    is_sheet: bool = False
    labeler: str | None = None
    judges: list[str] = field(default_factory=list)
    dimensions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
