"""The layout of the blind labelling sheet."""

import re

_PART = re.compile(r"(input|output|output_[12]|reference|diff|transcript) \(\d+\)")


def is_sheet_column(column: str) -> bool:
    """Whether it holds the rest of a text that was too long for one cell."""
    return _PART.fullmatch(column) is not None
