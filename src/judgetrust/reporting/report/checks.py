"""The sections on bias, drift, the rubric's history and grades, in those commands' own words."""

from collections.abc import Iterable, Sequence

from judgetrust.calibration.audit import Audit, audit_run
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.drift.history import drift_history
from judgetrust.calibration.revision.versions import version_history, versions_of
from judgetrust.calibration.revision.weak_spots import weak_spots
from judgetrust.judging.judges import Judge
from judgetrust.records.text import counted
from judgetrust.reporting import words
from judgetrust.reporting.audit import describe_audit
from judgetrust.reporting.blocks import Block, Heading, NextStep, Table, Text
from judgetrust.reporting.drift import describe_drift_history
from judgetrust.reporting.report.outline import Card, Part, Section
from judgetrust.reporting.revision import describe_versions, describe_weak_spots
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store
from judgetrust.storage.suites import read_plan

# An audit reads a judge's whole log, so the larger the run, the fewer judges are audited.
_MOST_AUDITED_RESULTS = 30_000
_MOST_AUDITS = 60
_MOST_IN_FULL = 3
_MOST_HISTORIES = 8


def audits_of(
    evidence: Evidence, run: StoredRun, judges: Sequence[Judge], chosen: int
) -> list[Audit]:
    """The first `chosen` judges are the recommended ones."""
    affordable = min(_MOST_AUDITS, _MOST_AUDITED_RESULTS // max(1, len(run.entries())))
    most = max(affordable, min(chosen, _MOST_IN_FULL))
    return [audit_run(evidence.store, run, judge, evidence=evidence) for judge in judges[:most]]


def bias(audits: Sequence[Audit], *, judges: int, chosen: int) -> Section:
    in_full = min(judges if judges <= 2 else chosen, _MOST_IN_FULL)
    parts = [part for audit in audits[:in_full] for part in _titled(describe_audit(audit))]
    if rows := [_in_brief(audit) for audit in audits[in_full:]]:
        caution = (
            "Each judge is tested by itself, so among many, one in twenty may show a false one."
        )
        parts += [Heading("The other judges"), Table(["Judge", "Findings", "The worst"], rows)]
        parts.append(Text(caution, "quiet"))
    if judges > in_full and audits:
        command = words.command("audit", audits[0].run, "--judge", "NAME")
        parts.append(Text(f"For any judge's audit in full, run: {command}", "quiet"))
    return Section("Bias", parts)


def _in_brief(audit: Audit) -> list[str | Text]:
    tests = len(audit.findings) + len(audit.clean)
    count = f"{len(audit.findings)} in {counted(tests, 'test')}" if tests else "not tested"
    return [audit.judge, count, audit.findings[0].summary if audit.findings else ""]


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


def rubric_history(evidence: Evidence, run: StoredRun, judges: Sequence[Judge]) -> Section:
    evidence.read_history()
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
