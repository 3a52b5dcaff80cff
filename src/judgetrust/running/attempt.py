"""The agent's attempt at a task, as a result with its code graders' findings."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from judgetrust.grading import measures
from judgetrust.grading.checks import Check, run_checks
from judgetrust.grading.finding import Finding
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.result import Result, Usage
from judgetrust.records.suite import Task
from judgetrust.running.agent import Launcher
from judgetrust.running.handback import read_handback
from judgetrust.running.shell import KeeperGoneError, Shell
from judgetrust.running.trial import SetUpError, Stage, Trial, clean_trial

_KEPT_OF_A_FLOOD = 10_000


class Attempt(NamedTuple):
    result: Result
    findings: Sequence[Finding] = ()


def result_id(task: Task, number: int) -> str:
    return f"{task.id}-{number}"


def blank_result(task: Task, number: int) -> Result:
    reference = task.reference.output if task.reference else ""
    return Result(
        id=result_id(task, number),
        task=task.id,
        trial=number,
        input=task.prompt,
        reference=reference,
    )


def attempt(
    stage: Stage, shell: Shell, launcher: Launcher, checks: Sequence[Check], task: Task, number: int
) -> Attempt:
    blank = replace(blank_result(task, number), metadata={"agent": launcher.name})
    try:
        with clean_trial(stage, shell, task, number) as trial:
            result = with_changes(trial, _run_agent(stage, trial, launcher, blank))
            # Graded before secrets are hidden, or a grader could not catch an agent leaking one.
            findings = run_checks(checks, result, trial)
        reasons = [
            Finding(each.passed, stage.secrets.hide_in_reason(each.why)) for each in findings
        ]
        return Attempt(stage.secrets.hide_in_result(result), reasons)
    except SetUpError as error:
        return Attempt(replace(blank, error=f"Set-up failed: {error}"))
    except KeeperGoneError:
        return Attempt(replace(blank, error="The process that watched this trial was killed."))


def with_changes(trial: Trial, result: Result) -> Result:
    """The result with what we saw for ourselves, over anything that the agent reported."""
    try:
        changes = trial.changes()
    except OSError as error:
        stopped = f"The agent left files that cannot be read: {error.strerror}."
        seen = {measures.CHANGED_FILES: None, measures.AGENT_STOPPED: stopped}
        return replace(result, metadata=result.metadata | seen)
    found = {measures.CHANGED_FILES: changes.files, measures.CHANGED_LINES: changes.lines}
    if changes.links:
        found[measures.CHANGED_LINKS] = changes.links
    if changes.test_settings:
        found[measures.CHANGED_TEST_SETTINGS] = changes.test_settings
    return replace(result, diff=changes.diff, metadata=result.metadata | found)


def _run_agent(stage: Stage, trial: Trial, launcher: Launcher, blank: Result) -> Result:
    done = trial.run(
        launcher.command(trial.folder),
        timeout=trial.task.limits.agent_seconds,
        variables={"JUDGETRUST_RESULT": str(trial.result_file), **launcher.variables},
        stdin=trial.task.prompt,
    )
    stopped = trial.explain("The agent", done) if done.trouble() else ""
    printed = done.out.decode("utf-8", "replace")
    if done.stopped == "flood":
        start = stage.secrets.hide(printed[: 2 * _KEPT_OF_A_FLOOD])[:_KEPT_OF_A_FLOOD]
        handed = replace(blank, output=f"{start}\n[Cut here.]")
    else:
        try:
            handed = read_handback(printed, trial.result_file, launcher.output)
        except JudgetrustError as error:
            handed = replace(blank, output=printed.strip())
            stopped = stopped or str(error)
    ours = (measures.AGENT_STOPPED, measures.CHANGED_LINKS, measures.CHANGED_TEST_SETTINGS)
    metadata = {key: value for key, value in handed.metadata.items() if key not in ours}
    return replace(
        blank,
        output=handed.output,
        transcript=handed.transcript,
        claimed_done=handed.claimed_done,
        usage=replace(handed.usage or Usage(), seconds=round(done.seconds, 3)),
        metadata=metadata | blank.metadata | ({measures.AGENT_STOPPED: stopped} if stopped else {}),
    )
