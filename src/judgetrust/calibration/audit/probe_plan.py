"""Chooses the failures to probe, makes their copies, and says which still lack a verdict.

Probe verdicts are kept apart from the run's own, where no calibration reads them. Probes that
were cut short, or are run again, pay only for what is missing.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judgetrust.calibration.asking import Request
from judgetrust.calibration.audit.alterations import controls
from judgetrust.calibration.audit.fields import SMALLEST_GROUP
from judgetrust.calibration.audit.findings import Untested
from judgetrust.calibration.audit.probes import PROBES, ProbeName, altered, why_unfair
from judgetrust.calibration.cells import label_class, verdict_class
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.probe_record import waived_probes
from judgetrust.judging.current import Unit, current_verdicts
from judgetrust.judging.judges import Judge, Question
from judgetrust.judging.panels import everyone
from judgetrust.records.answers import LabelAnswer, VerdictAnswer
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.result import Result
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.names import file_stem
from judgetrust.storage.reading import read_log
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

FAILURES = 60

# By dimension and the hash of the copy.
Answers = Mapping[tuple[str, str], VerdictAnswer]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A result to probe on one dimension, and its copies."""

    original: Result
    copies: dict[ProbeName, Result]
    controls: list[Result]
    # Only such results are ever named, since naming one gives its verdict away.
    is_labelled: bool

    def compared_with(self, probe: ProbeName) -> list[Result]:
        return [self.original] if probe == "swap" else self.controls

    def to_judge(self) -> list[Result]:
        needed = (r for p, copy in self.copies.items() for r in (*self.compared_with(p), copy))
        return list({result.id: result for result in needed}.values())


@dataclass(kw_only=True)
class ProbePlan:
    run: StoredRun
    judge: Judge
    # By dimension.
    probes: dict[str, list[ProbeName]] = field(default_factory=dict)
    subjects: dict[str, list[Subject]] = field(default_factory=dict)
    skipped: list[Untested] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.run.folder / "probes" / f"{file_stem(self.judge.name)}.jsonl"

    def answers(self) -> Answers:
        """The verdicts that are kept at today's fingerprint."""
        today = {name: question.version for name, question in self.judge.questions.items()}
        return {
            (verdict.dimension, verdict.result_hash): verdict.answer
            for verdict in read_log(self.path, BareVerdict)
            if verdict.answer and today.get(verdict.dimension) == verdict.fingerprint
        }

    def missing(self) -> list[Request]:
        kept = self.answers()
        return [
            Request([name], lacking)
            for name, subjects in self.subjects.items()
            if (lacking := _lacking(name, subjects, kept))
        ]


def _lacking(dimension: str, subjects: Sequence[Subject], kept: Answers) -> list[Result]:
    copies = (copy for subject in subjects for copy in subject.to_judge())
    return [copy for copy in copies if (dimension, copy.content_hash()) not in kept]


def plan_probes(
    store: Store,
    run: StoredRun,
    judge: Judge,
    *,
    only: Collection[str] = (),
    failures: int = FAILURES,
) -> ProbePlan:
    """`only` names some probes, and `failures` is the most to try on each dimension."""
    if not judge.is_watched:
        raise JudgetrustError(
            f"The verdicts of {quoted(judge.name)} were recorded elsewhere, so it cannot be asked "
            "about altered copies. Leave out --probe, or define the judge in judges/."
        )
    if failures < SMALLEST_GROUP:
        raise JudgetrustError(f"failures is {failures}. A probe needs {SMALLEST_GROUP} or more.")
    for unknown in sorted(set(only) - set(PROBES)):
        known = choices(unknown, PROBES, "probes")
        raise JudgetrustError(f"There is no probe {quoted(unknown)}. {known}")
    evidence, plan = Evidence(store), ProbePlan(run=run, judge=judge)
    order, verdicts = evidence.population(run).order, current_verdicts(run, judge, BareVerdict)
    wanted = _that_apply(plan, [probe for probe in PROBES if probe in only or not only], order)
    for name, question in judge.questions.items():
        if name == ASSERTIONS:
            continue
        waived = waived_probes(evidence.history, question)
        reasons = {probe: why_unfair(probe, question) for probe in wanted if probe not in waived}
        plan.probes[name] = [probe for probe, why in reasons.items() if not why]
        plan.skipped += [
            Untested(dimension=name, name=f"{probe} probe on {name}", reason=why)
            for probe, why in reasons.items()
            if why
        ]
        labels = found.latest if (found := evidence.labels(run).get(name)) else {}
        chosen = _failures(run, order, question, labels, verdicts.get(name, {}))[:failures]
        plan.subjects[name] = list(_subjects(plan, question, order, chosen, labels, failures))
    if not any(plan.subjects.values()) and any(plan.probes.values()) and not verdicts:
        raise JudgetrustError(
            f"Run {quoted(run.name)} has no known failure to probe. Label some results, or run "
            "`judgetrust judge` first, so that the judge's own fails can stand in."
        )
    return plan


def _that_apply(plan: ProbePlan, probes: list[ProbeName], order: Sequence[str]) -> list[ProbeName]:
    """Those that suit this run and judge. The plan is told what is left out, and why."""
    if plan.run.checks().assertions:
        reason = "Each is a question of its own, so no alteration is known to be fair."
        plan.skipped.append(Untested(dimension=ASSERTIONS, name="assertions", reason=reason))
    if "swap" not in probes:
        return probes
    if not any(result.is_pair for result in plan.run.results(order[:FAILURES])):
        reason = "The results are not pairs." if probes == ["swap"] else ""
    elif all(each.settings.both_orders for each in everyone(plan.judge) if not each.members):
        reason = "The judge asks in both orders already, so its stored verdicts show position."
    else:
        return probes
    plan.skipped += [Untested(dimension="", name="swap probe", reason=reason)] if reason else []
    return [probe for probe in probes if probe != "swap"]


def _failures(
    run: StoredRun,
    order: Sequence[str],
    question: Question,
    labels: Mapping[Unit, LabelAnswer],
    verdicts: Mapping[Unit, BareVerdict],
) -> list[str]:
    """Those that labellers failed, then unlabelled ones that the judge failed."""
    good = question.passes_on
    labelled = [id_ for id_ in order if id_ in labels and label_class(labels[id_], good) == "fail"]
    judged = [
        id_
        for id_ in order
        if id_ not in labels and id_ in verdicts
        if verdict_class(verdicts[id_].answer, good) == "fail"
    ]
    return _across_tasks(run, labelled) + _across_tasks(run, judged)


def _across_tasks(run: StoredRun, ids: Sequence[str]) -> list[str]:
    """One trial of each task before a second of any."""
    entries = run.entries()
    seen: Counter[str] = Counter()
    turns = {}
    for id_ in ids:
        turns[id_] = seen[entries[id_].task_key]
        seen[entries[id_].task_key] += 1
    return sorted(ids, key=turns.__getitem__)


def _subjects(
    plan: ProbePlan,
    question: Question,
    order: Sequence[str],
    failures: Sequence[str],
    labels: Mapping[Unit, LabelAnswer],
    most: int,
) -> Iterator[Subject]:
    """Pairs to swap are the start of the order: failures alone would all lean one way."""
    probes = plan.probes[question.name]
    to_swap = order[:most] if "swap" in probes else []
    for result in plan.run.results(dict.fromkeys([*failures, *to_swap])):
        suited = [p for p in probes if result.id in (to_swap if p == "swap" else failures)]
        copies = {p: copy for p in suited if (copy := altered(p, result, plan.judge, question))}
        if copies:
            yield Subject(
                original=result,
                copies=copies,
                controls=controls(result, plan.judge.sees),
                is_labelled=labels.get(result.id) in ("yes", "no"),
            )
