"""How a pair is laid out for a labeller, so that neither side gains and no answer goes wrong."""

import re
from collections.abc import Sequence
from typing import Literal

from judgetrust.calibration.desk.card import Asked

# "renamed": the outputs trade names, as for a judge, and answers are turned back.
# "mirrored": they trade sides and keep their names, so answers stand as given.
Layout = Literal["stored", "renamed", "mirrored"]

# Turning an answer is right only if no means "the other one". Any other wording keeps the names.
_PICKS_ONE = re.compile(
    r"(is )?output 1 (the )?(better( one)?|(more \w+|\w+er) than output 2)\?", re.IGNORECASE
)
_ALLOWS_A_TIE = re.compile(r"\b(equal\w*|tie[ds]?|same|neither|both|as good|not|otherwise)\b", re.I)
_NAMES_A_PLACE = re.compile(r"\b(first|second|former|latter|left|right)\b", re.IGNORECASE)


def other_layout(questions: Sequence[Asked]) -> Layout:
    """What a pair looks like in the half of the cases that the draw turns round."""
    if all(map(picks_one, questions)):
        return "renamed"
    texts = (f"{q.dimension.question} {q.assertion} {_guidance(q)}" for q in questions)
    return "stored" if any(map(_NAMES_A_PLACE.search, texts)) else "mirrored"


def picks_one(asked: Asked) -> bool:
    is_choice = _PICKS_ONE.fullmatch(asked.dimension.question)
    return bool(is_choice) and not _ALLOWS_A_TIE.search(_guidance(asked))


def _guidance(asked: Asked) -> str:
    return f"{asked.dimension.yes_when} {asked.dimension.no_when}"
