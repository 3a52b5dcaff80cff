"""Checks that a judge's quotes are really in the result."""

import re
from functools import cached_property

_SAME_MARKS = str.maketrans(dict.fromkeys("\"'`‘’‚‛“”„‟«»‹›", "") | dict.fromkeys("‐‑–—−", "-"))
_ELLIPSIS = re.compile(r"\[?(?:\.{3}|…)\]?")
_DIFF_MARK = re.compile(r"^[+-]", re.MULTILINE)
# Shorter pieces around an ellipsis could be stitched into anything.
_SHORTEST_PIECE = 10


class Source:
    """The text that a judge was shown. White space, quote marks and capitals may differ."""

    def __init__(self, text: str) -> None:
        self._text = text

    def holds(self, quote: str) -> bool:
        if _end_of(quote, self._text) is not None:
            return True
        plain = _plain(quote)
        pieces = [piece.strip() for piece in _ELLIPSIS.split(plain) if piece.strip()]
        if not pieces or (len(pieces) > 1 and min(map(len, pieces)) < _SHORTEST_PIECE):
            pieces = [plain]
        return any(_in_order(pieces, text) for text in self._plain_texts)

    @cached_property
    def _plain_texts(self) -> tuple[str, ...]:
        # Lines of a diff are often quoted without their signs, and JSON without its escapes.
        unescaped = self._text.replace("\\n", "\n").replace('\\"', '"')
        texts = dict.fromkeys((self._text, _DIFF_MARK.sub("", self._text), unescaped))
        return tuple(map(_plain, texts))


def _plain(text: str) -> str:
    return " ".join(text.translate(_SAME_MARKS).casefold().split())


def _in_order(pieces: list[str], text: str) -> bool:
    start: int | None = 0
    for piece in pieces:
        start = None if start is None else _end_of(piece, text, start)
    return start is not None


def _end_of(piece: str, text: str, start: int = 0) -> int | None:
    """Where the piece first ends. Part of a number is no match: "0 failed" in "10 failed"."""
    while (start := text.find(piece, start)) >= 0:
        end = start + len(piece)
        splits_first = piece[:1].isdigit() and text[start - 1 : start].isdigit()
        splits_last = piece[-1:].isdigit() and text[end : end + 1].isdigit()
        if not (splits_first or splits_last):
            return end
        start += 1
    return None
