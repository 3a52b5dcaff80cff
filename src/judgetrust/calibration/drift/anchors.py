"""Chooses the results that a judge is checked on from then on."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from judgetrust.calibration.drift.change import FEWEST_ANCHORS
from judgetrust.calibration.sample import Population
from judgetrust.judging.current import current_verdicts
from judgetrust.judging.judges import Judge
from judgetrust.records.anchors import Anchor
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.rendering import visible
from judgetrust.records.stored import digest
from judgetrust.records.text import counted
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun

ADVISED_ANCHORS = 100


def choose_anchors(runs: Sequence[StoredRun], judge: Judge, count: int) -> list[Anchor]:
    """From the newest run back, those that the judge has verdicts on first."""
    if count < FEWEST_ANCHORS:
        raise JudgetrustError(
            f"--anchors is {count}, but drift cannot be seen on fewer than {FEWEST_ANCHORS}. "
            f"{ADVISED_ANCHORS} is advised."
        )
    chosen: dict[str, Anchor] = {}
    for anchor in _suitable(runs, judge):
        chosen.setdefault(anchor.key, anchor)
        if len(chosen) == count:
            break
    if len(chosen) < FEWEST_ANCHORS:
        raise JudgetrustError(
            f"Drift needs {FEWEST_ANCHORS} different results as anchors, and {ADVISED_ANCHORS} are "
            f"advised. It has only {counted(len(chosen), 'result')} to choose from. Add more "
            "with `judgetrust import results`; they need no labels."
        )
    return list(chosen.values())


def _suitable(runs: Sequence[StoredRun], judge: Judge) -> Iterator[Anchor]:
    """Runs that it never judged give pairs only to a judge of pairs, and the reverse."""
    judged = [run for run in runs if run.verdicts_path(judge.name).exists()]
    kinds: set[bool] = set()
    for run in reversed(judged):
        for anchor in _candidates(run, judge):
            kinds.add(anchor.result.is_pair)
            yield anchor
    for run in reversed([run for run in runs if run not in judged]):
        yield from (a for a in _candidates(run, judge) if not kinds or a.result.is_pair in kinds)


def _candidates(run: StoredRun, judge: Judge) -> Iterator[Anchor]:
    """Each pattern of verdicts in turn: a judge that turns lenient shows it only on its fails."""
    population = Population(run, {})
    verdicts = current_verdicts(run, judge, BareVerdict).values()
    by_pattern: dict[tuple[str | None, ...], list[str]] = {}
    for id_ in population.order:
        pattern = tuple(each[id_].answer if id_ in each else None for each in verdicts)
        by_pattern.setdefault(pattern, []).append(id_)
    in_turn = (id_ for turn in zip_longest(*by_pattern.values()) for id_ in turn if id_ is not None)
    for result in run.results(in_turn):
        yield Anchor(
            key=digest(visible(result, judge.sees)),
            run=run.name,
            result=result,
            assertion=population.sampled_assertion(result.id) or "",
        )
