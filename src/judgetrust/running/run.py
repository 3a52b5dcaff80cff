"""Runs a suite's trials into a run, or the rest of a run that was stopped, and grades it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from judgetrust.grading.checks import SuiteChecks
from judgetrust.grading.code_verdicts import as_verdict
from judgetrust.grading.grade import Grade
from judgetrust.grading.judged import judged_dimensions
from judgetrust.grading.regrade import grade_with, judge_for_suite
from judgetrust.records.errors import JudgetrustError, listed, quoted
from judgetrust.records.judge import CODE_JUDGE
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.run import RunInfo
from judgetrust.records.stored import digest, now
from judgetrust.records.suite import MOST_TRIALS, Task
from judgetrust.records.text import counted
from judgetrust.running.agent import Launcher, as_agent
from judgetrust.running.attempt import Attempt, attempt, result_id
from judgetrust.running.environment import is_secret, named
from judgetrust.running.function import CALLER, PackedFunction
from judgetrust.running.pool import choose_tasks, staged, work_through
from judgetrust.running.trial import Stage
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store
from judgetrust.storage.suites import SuiteFile

_MOST_IN_A_RUN = 1_000_000
_WHAT_DIFFERS = {"agent": "agent", "tasks": "tasks", "graders": "graders", "trials": "--trials"}


def run_suite(
    store: Store,
    suite: SuiteFile,
    *,
    name: str | None = None,
    trials: int | None = None,
    agent: str | Callable[..., object] | None = None,
    judge: str | None = None,
    tasks: Sequence[str] = (),
    tags: Sequence[str] = (),
    concurrency: int | None = None,
    progress: Progress = no_progress,
) -> Grade:
    chosen = choose_tasks(suite, tasks, tags)
    settings = suite.settings.agent if agent is None else as_agent(agent, suite.settings.agent)
    _check_runnable(suite, chosen, trials)
    if settings is None:
        raise JudgetrustError(
            f"{suite.path}: no `agent`. Add `agent: {{command: python agent.py}}`."
        )
    judged_by = judge_for_suite(store, suite, judge)
    checks = SuiteChecks(store, suite, judged_dimensions(None, judged_by))
    with staged(store, suite, chosen, settings, judged_by) as stage:
        function = PackedFunction(agent, stage.scratch) if callable(agent) else None
        launcher = Launcher(suite, settings, stage.secrets, function)
        if function:
            variables = stage.basics | named(chosen[0].env, suite.path) | launcher.variables
            function.check_it_loads(variables, stage.secrets)
        details = {
            "agent": launcher.facts(),
            "tasks": {task.id: _task_version(stage, task) for task in chosen},
            "graders": digest([checks.plan.tasks[task.id].checks for task in chosen]),
            "trials": trials,
        }
        run = _open_run(store, suite, name, details)
        with _alone(store, run):
            stored = run.entries()
            todo = [
                (task, number)
                for task in chosen
                for number in range(run.info.details["trials"])
                if result_id(task, number) not in stored
            ]
            for task, _ in todo:
                stage.starts.expect(task)
            work_through(
                todo,
                lambda shell, job: attempt(stage, shell, launcher, checks.of(job[0].id), *job),
                lambda done: _keep(run, checks, done),
                concurrency=concurrency,
                progress=progress,
            )
            grade = grade_with(store, run, suite, judged_by, checks=checks, progress=progress)
    resumed = f"This went on from a stopped run, which had {counted(len(stored), 'trial')}."
    return replace(grade, notes=[resumed, *grade.notes]) if stored else grade


def _check_runnable(suite: SuiteFile, tasks: Sequence[Task], trials: int | None) -> None:
    if Path(sys.argv[0]).name == CALLER.name:
        raise JudgetrustError(
            "The agent's file starts a run when it is imported. Put that call under "
            '`if __name__ == "__main__":`.'
        )
    if trials is not None and not 1 <= trials <= MOST_TRIALS:
        raise JudgetrustError(f"--trials must be from 1 to {MOST_TRIALS:,}.")
    if len(tasks) * (trials or suite.settings.trials) > _MOST_IN_A_RUN:
        raise JudgetrustError(f"A run holds {_MOST_IN_A_RUN:,} trials at most. Ask for fewer.")
    for task in tasks:
        if not task.prompt.strip():
            raise suite.fault(task, "it has no `prompt`. Add what the agent is to be asked.")


def _task_version(stage: Stage, task: Task) -> str:
    """A hash of all that the agent is given."""
    variables = {name: value for name, value in task.env.items() if not is_secret(name)}
    return digest([task.prompt, stage.starts.version(task), task.setup, variables])


def _open_run(
    store: Store, suite: SuiteFile, name: str | None, details: dict[str, Any]
) -> StoredRun:
    """The stopped run of just this suite and agent, or else a new one."""
    if name is not None and (run := store.find_run(name)):
        if run.info.finished:
            raise JudgetrustError(
                f"There is a finished run {quoted(name)} already. Choose another --name, or grade "
                "it again with `judgetrust grade`."
            )
        if changed := _differences(run, suite, details):
            raise JudgetrustError(
                f"Run {quoted(name)} cannot go on, since it was started with other settings: "
                f"{listed(changed)}. Put them back, or choose another --name."
            )
        return run
    for run in reversed(store.runs() if name is None else []):
        if not run.info.finished and not _differences(run, suite, details):
            return run
    if name is None:
        stem = suite.folder.name if suite.path.stem == "suite" else suite.path.stem
        name = next(f"{stem}-{n}" for n in count(1) if not store.find_run(f"{stem}-{n}"))
    details = details | {"trials": details["trials"] or suite.settings.trials}
    info = RunInfo(name=name, created=now(), suite=suite.name, details=details, finished=False)
    return store.new_run(info)


def _differences(run: StoredRun, suite: SuiteFile, details: dict[str, Any]) -> list[str]:
    earlier = run.info.details
    if run.info.suite != suite.name:
        return ["suite"]
    changed = (key for key, value in details.items() if value not in (None, earlier.get(key)))
    return [_WHAT_DIFFERS[key] for key in changed]


@contextmanager
def _alone(store: Store, run: StoredRun) -> Iterator[None]:
    """Two commands on one run would each do its missing trials."""
    lock = FileLock(store.disk.cache_folder("running") / f"{run.folder.name}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise JudgetrustError(
            f"Another command is running {quoted(run.name)}. Wait for it, or choose another --name."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _keep(run: StoredRun, checks: SuiteChecks, done: Attempt) -> None:
    result, result_hash = done.result, done.result.content_hash()
    # A run is on the disk from its first trial on, so a refused command leaves nothing.
    run.save_info(run.info)
    # Verdicts first: a result without them could not be checked again.
    pairs = zip(checks.of(result.task), done.findings, strict=False)
    run.add_verdicts(
        CODE_JUDGE,
        [as_verdict(check.planned, found, result.id, result_hash) for check, found in pairs],
    )
    run.add_result(result)
