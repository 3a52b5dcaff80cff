"""Which metadata fields can show a bias. Ids cannot, and a copy of the outcome always seems to."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from judgetrust.calibration.audit.traits import Value

# Each side of a comparison needs this many results.
SMALLEST_GROUP = 5
MOST_GROUPS = 12
# A field that leaves less than this share of the rarer verdict unexplained is a copy of it.
_UNEXPLAINED = 0.05
_OUTCOME_VALUE = re.compile(
    r"yes|no|true|false|pass(ed)?|fail(ed|ure)?|success|ok|good|bad|unknown|(in)?correct"
    r"|(accept|reject|approv)(ed)?",
    re.IGNORECASE,
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORD = re.compile(
    r"u?u?id|idx|index|row|line|seed|hash|sha|key|url|path|timestamp|date|at|number|epoch"
)
_OUTCOME_WORD = re.compile(
    r"(score|verdict|label|reward|grade|rating|outcome|result|judge?ment)s?|judge|grader|gold|human"
    r"|truth|pass|passed|fail|failed|success|successful|succeeded|correct|resolved|solved"
)


def reason_to_skip(name: str, values: Counter[Value], dimensions: Collection[str]) -> str:
    """Why a field is not worth slicing by; empty if it is."""
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    if name in dimensions or any(map(_OUTCOME_WORD.fullmatch, words)):
        return "It records the outcome."
    if len(values) == 1:
        return "It has one value."
    if len(values) <= MOST_GROUPS:
        return ""
    if numbers_in(values):
        return "It looks like an id." if _ID_WORD.fullmatch(words[-1]) else ""
    grouped = sum(count for count in values.values() if count >= SMALLEST_GROUP)
    return "Its values hardly repeat." if grouped < values.total() / 2 else ""


def gives_away_the_verdict(results: Sequence[tuple[Value, bool]]) -> bool:
    """Whether a score or a yes/no field, beside each (value, passed), all but equals the verdict.

    A field with other values, such as a language, is never taken for a copy: if that decides
    the verdict, it is the worst of biases.
    """
    cells = Counter(results)
    values = {value for value, _ in cells}
    passes = sum(cells[value, True] for value in values)
    rarer = min(passes, len(results) - passes)
    if rarer < SMALLEST_GROUP:
        return False
    if numbers := numbers_in(values):
        # The errors of "passes when over this value", for each value in turn.
        wrong = unexplained = len(results) - passes
        for value in sorted(values, key=numbers.__getitem__):
            wrong += cells[value, True] - cells[value, False]
            unexplained = min(unexplained, wrong, len(results) - wrong)
    elif all(_OUTCOME_VALUE.fullmatch(str(value)) for value in values):
        unexplained = sum(min(cells[value, True], cells[value, False]) for value in values)
    else:
        return False
    return unexplained <= _UNEXPLAINED * rarer


def numbers_in(values: Iterable[Value]) -> dict[Value, float]:
    """Each value as a number, as a spreadsheet's text can be. Empty unless all of them are."""
    try:
        numbers = {value: float(value) for value in values}
    except (ValueError, OverflowError):
        return {}
    return numbers if all(map(math.isfinite, numbers.values())) else {}
