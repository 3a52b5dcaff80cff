"""Runs the probes: chooses failures, asks about their altered copies, and keeps the verdicts apart.

They are kept so that a probe that was cut short, or is run again, pays only for what is missing.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from judgetrust.calibration.asking import Asker, Request
from judgetrust.calibration.audit.alterations import controls
from judgetrust.calibration.audit.findings import Tests, Untested
from judgetrust.calibration.audit.probe_outcomes import Probed, probe_outcome, swap_outcome
from judgetrust.calibration.audit.probes import PROBES, ProbeName, altered, why_unfair
from judgetrust.calibration.audit.stored import Audit, audit_run
from judgetrust.calibration.cells import label_class, verdict_class
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.exposure import record_shown
from judgetrust.judging.current import Unit, current_verdicts
from judgetrust.judging.judges import Judge, Question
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
    label: LabelAnswer | None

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
    for unknown in sorted(set(only) - set(PROBES)):
        known = choices(unknown, PROBES, "probes")
        raise JudgetrustError(f"There is no probe {quoted(unknown)}. {known}")
    evidence, plan = Evidence(store), ProbePlan(run=run, judge=judge)
    order, verdicts = evidence.population(run).order, current_verdicts(run, judge, BareVerdict)
    for name, question in judge.questions.items():
        if name == ASSERTIONS:
            continue
        reasons = {p: why_unfair(p, question) for p in PROBES if p in only or not only}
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


def audit_with_probes(plan: ProbePlan, asker: Asker) -> Audit:
    """The probes and the stored slices are decided together, and the probes' outcomes recorded."""
    store, requests = asker.store, plan.missing()
    asker.check_budget(requests)
    for verdicts in asker.ask(requests):
        store.disk.append(plan.path, verdicts, sync=False)
    answers = plan.answers()
    found = Tests(skipped=list(plan.skipped))
    for name, subjects in plan.subjects.items():
        question = plan.judge.questions[name]
        labelled = {each.original.id for each in subjects if each.label}
        record_shown(store, plan.run.name, plan.judge, [(question, labelled)])
        for probe in plan.probes[name]:
            probed = list(_probed(question, probe, subjects, answers))
            if probe != "swap":
                found.add(probe_outcome(name, probe, probed))
            elif any(each.original.is_pair for each in subjects):
                found.add(swap_outcome(name, probed))
    return replace(
        audit_run(store, plan.run, plan.judge, probes=found),
        missing=sum(request.verdicts for request in plan.missing()),
        errors=list(asker.errors),
        spent=asker.spent,
    )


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
                label=labels.get(result.id),
            )


def _probed(
    question: Question,
    probe: ProbeName,
    subjects: Sequence[Subject],
    answers: Answers,
) -> Iterator[Probed]:
    for subject in subjects:
        if probe not in subject.copies:
            continue
        *given, copy = (
            answers.get((question.name, result.content_hash()))
            for result in (*subject.compared_with(probe), subject.copies[probe])
        )
        passes = [answer == question.passes_on for answer in given if answer]
        # A pair that has no winner in one order favours no position.
        if passes and copy and (probe != "swap" or "unknown" not in (*given, copy)):
            is_labelled = subject.label is not None
            yield Probed(subject.original.id, passes, copy == question.passes_on, is_labelled)
