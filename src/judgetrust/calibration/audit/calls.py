"""All of a judge's calls on a run, repeats and both orders included, and its habits in them."""

from collections import Counter
from dataclasses import dataclass, field

from judgetrust.judging.current import Unit, current_calls, unit_of
from judgetrust.judging.judges import Judge
from judgetrust.records.answers import VerdictAnswer
from judgetrust.records.verdict import BareVerdict, Order
from judgetrust.stats.estimate import Estimate, proportion
from judgetrust.storage.runs import StoredRun

Answers = dict[Unit, VerdictAnswer | None]


class _Quoting(BareVerdict, frozen=True, kw_only=True, gc=False):
    evidence: tuple[str, ...] = ()
    invented_quotes: tuple[str, ...] = ()


@dataclass
class Calls:
    """One dimension's answers. A later line takes the place of an earlier one."""

    # The verdicts, by repeat.
    repeats: dict[int, Answers] = field(default_factory=dict)
    # The first repeat in each order, before the judge combined them.
    orders: dict[Order, Answers] = field(default_factory=dict)
    # For each verdict that quotes the result: whether a quote is not there.
    invents: dict[Unit, bool] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Share:
    count: int
    total: int
    rate: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Habits:
    dimension: str
    # Of the results that were judged more than once, those with one answer throughout.
    self_consistency: Share
    unknown: Share
    # Of the verdicts that quote the result.
    invented_quotes: Share
    errors: Share


def read_calls(run: StoredRun, judge: Judge) -> dict[str, Calls]:
    found: dict[str, Calls] = {}
    for call in current_calls(run, judge, _Quoting):
        calls = found.get(call.dimension) or found.setdefault(call.dimension, Calls())
        unit = unit_of(call.result, call.assertion)
        if call.order == "original" and not call.partial:
            calls.repeats.setdefault(call.repeat, {})[unit] = call.answer
        if call.repeat:
            continue
        if call.partial or call.order == "swapped":
            calls.orders.setdefault(call.order, {})[unit] = call.answer
        elif call.evidence or call.invented_quotes:
            calls.invents[unit] = bool(call.invented_quotes)
    for calls in found.values():
        if "swapped" in calls.orders:
            calls.orders["original"] = _first(calls) | calls.orders.get("original", {})
    return found


def habits_of(dimension: str, calls: Calls) -> Habits:
    answers = Counter(_first(calls).values())
    repeated = {unit for repeat in sorted(calls.repeats)[1:] for unit in calls.repeats[repeat]}
    series = ([a for each in calls.repeats.values() if (a := each.get(unit))] for unit in repeated)
    steady = [len(set(each)) == 1 for each in series if len(each) > 1]
    return Habits(
        dimension=dimension,
        self_consistency=_share(sum(steady), len(steady)),
        unknown=_share(answers["unknown"], answers.total() - answers[None]),
        invented_quotes=_share(sum(calls.invents.values()), len(calls.invents)),
        errors=_share(answers[None], answers.total()),
    )


def _first(calls: Calls) -> Answers:
    return calls.repeats[min(calls.repeats)] if calls.repeats else {}


def _share(count: int, total: int) -> Share:
    return Share(count=count, total=total, rate=proportion(count, total))
