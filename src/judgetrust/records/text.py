"""Small helpers for putting users' text and counts into sentences."""

import re
from collections.abc import Iterable

# One name, or several.
OneOrMore = str | Iterable[str]

# Escape codes, and the marks that reorder a line, could make a terminal or a page lie.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with control characters spelt out. Also valid in XML."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int) -> str:
    # Cut first: the text may be megabytes long.
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 3].rstrip() + "..."


def counted(count: int, noun: str, plural: str = "") -> str:
    """'1 label', '1,200 labels'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_texts(given: OneOrMore) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
