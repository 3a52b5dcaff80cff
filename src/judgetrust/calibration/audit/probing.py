"""Runs the probes that were planned, and has the audit decide them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judgetrust.calibration.asking import Asker
from judgetrust.calibration.audit.findings import Tests
from judgetrust.calibration.audit.probe_outcomes import Probed, probe_outcome, swap_outcome
from judgetrust.calibration.audit.probe_plan import Answers, ProbePlan, Subject
from judgetrust.calibration.audit.probes import ProbeName
from judgetrust.calibration.audit.stored import Audit, audit_run
from judgetrust.calibration.exposure import record_shown
from judgetrust.judging.judges import Question


def audit_with_probes(plan: ProbePlan, asker: Asker) -> Audit:
    """The probes and the stored slices are decided together, and the probes' outcomes recorded."""
    store, requests = asker.store, plan.missing()
    asker.check_budget(asker.quote(requests))
    for verdicts in asker.ask(requests):
        store.disk.append(plan.path, verdicts, sync=False)
    answers = plan.answers()
    found = Tests(skipped=list(plan.skipped))
    for name, subjects in plan.subjects.items():
        question = plan.judge.questions[name]
        labelled = {each.original.id for each in subjects if each.is_labelled}
        record_shown(store, plan.run.name, plan.judge, [(question, labelled)])
        for probe in plan.probes[name]:
            probed = list(_probed(question, probe, subjects, answers))
            found.add(
                swap_outcome(name, probed)
                if probe == "swap"
                else probe_outcome(name, probe, probed)
            )
    return replace(
        audit_run(store, plan.run, plan.judge, probes=found),
        missing=sum(request.verdicts for request in plan.missing()),
        errors=list(asker.errors),
        spent=asker.spent,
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
            yield Probed(
                subject.original.id, passes, copy == question.passes_on, subject.is_labelled
            )
