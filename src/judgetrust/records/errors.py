"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class JudgetrustError(Exception):
    """Bad input or set-up. The message names the file, the place and the fix."""


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, and how many are left."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def choices(wrong: str, known: Iterable[str], kind: str) -> str:
    """The sentence that follows 'no such thing': a near match, or what there is."""
    names = list(known)
    if not names:
        return f"There are no {kind} yet."
    close = get_close_matches(wrong, names[:1000], n=1)
    guess = f"Did you mean {quoted(close[0])}? " if close else ""
    return f"{guess}The {kind} are: {listed(names)}."
