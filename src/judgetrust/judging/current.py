"""Which of a judge's stored verdicts count today."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from judgetrust.judging.judges import Judge
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun

V = TypeVar("V", bound=BareVerdict)

# What one answer is about: a result's id, or its id and one of its assertions.
Unit = str | tuple[str, str]


def unit_of(result: str, assertion: str = "") -> Unit:
    return (result, assertion) if assertion else result


def result_of(unit: Unit) -> str:
    return unit if isinstance(unit, str) else unit[0]


def current_calls(
    run: StoredRun, judge: Judge, kind: type[V], *, only: Collection[str] | None = None
) -> Iterator[V]:
    """Every stored line, oldest first, that is about today's result at today's fingerprint.

    `only` narrows it to some results' ids.
    """
    entries = run.entries()
    if only is not None:
        entries = {id_: entries[id_] for id_ in only if id_ in entries}
    fingerprints = {name: question.fingerprint for name, question in judge.questions.items()}
    watched = judge.is_watched
    for verdict in run.verdicts(judge.name, kind):
        if watched and fingerprints.get(verdict.dimension) != verdict.fingerprint:
            continue
        entry = entries.get(verdict.result)
        if entry is not None and entry.hash == verdict.result_hash:
            yield verdict


def current_verdicts(
    run: StoredRun, judge: Judge, kind: type[V], *, only: Collection[str] | None = None
) -> dict[str, dict[Unit, V]]:
    """The verdict on each unit, by dimension: the first repeat, in the original order.

    A later line for the same call takes the place of an earlier one, such as a judge error.
    """
    found: dict[str, dict[Unit, V]] = {}
    for verdict in current_calls(run, judge, kind, only=only):
        if verdict.partial:
            continue
        units = found.get(verdict.dimension) or found.setdefault(verdict.dimension, {})
        unit = unit_of(verdict.result, verdict.assertion)
        held = units.get(unit)
        if held is None or (verdict.order, verdict.repeat) <= (held.order, held.repeat):
            units[unit] = verdict
    return found
