"""The sections on bias, drift, the rubric's history and grades, in those commands' own words."""

from collections.abc import Iterable, Sequence

from judgetrust.calibration.audit import audit_run
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.drift.history import drift_history
from judgetrust.calibration.revision.versions import version_history, versions_of
from judgetrust.calibration.revision.weak_spots import weak_spots
from judgetrust.judging.judges import Judge
from judgetrust.reporting import words
from judgetrust.reporting.audit import describe_audit
from judgetrust.reporting.blocks import Block, Heading, NextStep, Text
from judgetrust.reporting.drift import describe_drift_history
from judgetrust.reporting.report.outline import Card, Part, Section
from judgetrust.reporting.revision import describe_versions, describe_weak_spots
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store
from judgetrust.storage.suites import read_plan

# Each audit reads every labelled result.
MOST_AUDITS = 3
_MOST_HISTORIES = 8


def bias(store: Store, run: StoredRun, judges: Sequence[Judge]) -> Section:
    parts: list[Part] = []
    for judge in judges[:MOST_AUDITS]:
        parts += _titled(describe_audit(audit_run(store, run, judge)))
    if len(judges) > MOST_AUDITS:
        command = words.command("audit", run.name, "--judge", "NAME")
        parts.append(Text(f"For the other judges, run: {command}", "quiet"))
    return Section("Bias", parts)


def drift(store: Store, judges: Sequence[Judge]) -> Section:
    watched = [judge.name for judge in judges if judge.is_watched]
    histories = [checks for name in watched if (checks := drift_history(store, name))]
    parts: list[Part] = [
        block
        for checks in histories[:_MOST_HISTORIES]
        for block in _without_next_step(describe_drift_history(checks))
    ]
    if not parts and watched:
        command = words.command("drift", "--judge", watched[0])
        parts.append(Text(f"No drift check has been made. To start, run: {command}", "quiet"))
    elif not parts and judges:
        parts.append(
            Text("Recorded verdicts cannot be asked again, so drift is unchecked.", "quiet")
        )
    return Section("Drift", parts)


def rubric_history(store: Store, run: StoredRun, judges: Sequence[Judge]) -> Section:
    evidence = Evidence(store)
    edited = [
        (judge, name)
        for judge in judges
        for name, question in judge.questions.items()
        if any(
            v.fingerprint != question.version for v in versions_of(evidence.history, judge, name)
        )
    ]
    parts: list[Part] = []
    for judge, name in edited[:_MOST_HISTORIES]:
        comparison = evidence.compare(run, judge).get(name)
        if comparison and (shown := evidence.exposure.shown(run.name, name)):
            history = version_history(evidence.history, judge, comparison, shown)
            parts += [Heading(f"{judge.name} / {name}"), *describe_versions(history)]
    if parts:
        caution = "A version is flattered by the labels that were seen before it was written."
        parts.append(Text(caution, "quiet"))
    elif any(judge.is_watched for judge in judges):
        parts.append(Text("No judge has had another version on these labels.", "quiet"))
    if judges:
        parts += describe_weak_spots(weak_spots(list(evidence.compare(run, judges[0]).values())))
    return Section("Rubric history", parts)


def grading(store: Store, run: StoredRun) -> Section:
    if read_plan(run) is None:
        return Section("Grading", [])
    # The graders load only for a run that was graded.
    from judgetrust.grading.grade import stored_grade
    from judgetrust.reporting.grade import describe_grade

    grade = stored_grade(store, run)
    return Section("Grading", _without_next_step(describe_grade(grade)) if grade else [])


def _titled(blocks: Iterable[Block]) -> list[Part]:
    """A command's opening line becomes the title of a card."""
    lead, *rest = _without_next_step(blocks)
    return [Card(lead.text, rest, lead.tone)] if isinstance(lead, Text) else [lead, *rest]


def _without_next_step(blocks: Iterable[Block]) -> list[Block]:
    """The report has one next step, at its top."""
    return [block for block in blocks if not isinstance(block, NextStep)]
