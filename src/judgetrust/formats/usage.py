"""What an agent spent, as tables and logs give it."""

from collections.abc import Iterable, Mapping
from typing import Any

from judgetrust.formats.cells import BadValueError, count_of, is_empty, name_of, number_of
from judgetrust.formats.columns import Fields
from judgetrust.records.errors import quoted
from judgetrust.records.result import Usage

USAGE_FIELDS: Fields = {
    "input_tokens": ["prompt_tokens"],
    "output_tokens": ["completion_tokens"],
    "cost_usd": [],
    "seconds": [],
    "first_token_seconds": [],
    "turns": [],
}
_NOT_RECORDED = {"", "nan", "na", "n/a", "null", "none", "-", "-1", "-1.0"}
# Far past any real amount, and far from where a run's sums would overflow.
_MOST = 1e15


def usage_in(nested: Mapping[str, Any], columns: Mapping[str, Any]) -> Usage | None:
    """From a row's `usage` object and its own columns, which win. An odd value is refused."""
    given = {**nested, **{f: columns[f] for f in USAGE_FIELDS if not is_empty(columns.get(f))}}
    spent: dict[str, Any] = {}
    for field, others in USAGE_FIELDS.items() if given else ():
        value = next((given[name] for name in (field, *others) if name in given), None)
        if name_of(value).lower() in _NOT_RECORDED:
            continue
        value = value.strip().removeprefix("$") if isinstance(value, str) else value
        spent[field] = count_of(value, field) if _is_count(field) else number_of(value)
        if not _is_amount(spent[field]):
            raise BadValueError(
                f"{field} is {quoted(value)}. Write the amount as a plain number, 0 or more, or "
                "leave it empty."
            )
    return Usage(**spent) if spent else None


def usage_of(**spent: Any) -> Usage | None:
    """From a log, which nobody can correct: what cannot be an amount was not recorded."""
    known: dict[str, Any] = {
        field: round(value) if _is_count(field) else value
        for field, value in spent.items()
        if _is_amount(value)
    }
    return Usage(**known) if known else None


def total(amounts: Iterable[Any]) -> Any:
    """None where nothing was recorded, which is not zero."""
    known = list(filter(_is_amount, amounts))
    return sum(known) if known else None


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= _MOST


def _is_count(field: str) -> bool:
    return field.endswith(("tokens", "turns"))
