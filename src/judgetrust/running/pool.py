"""Works through trials side by side, and stops them all on Ctrl-C or an error."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

from judgetrust.judging.judges import Judge
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.progress import Progress
from judgetrust.records.suite import Agent, Task
from judgetrust.running import environment
from judgetrust.running.environment import Secrets
from judgetrust.running.shell import Shell
from judgetrust.running.starts import Starts
from judgetrust.running.trial import Stage, scratch_folder
from judgetrust.storage.store import Store
from judgetrust.storage.suites import SuiteFile

Job = TypeVar("Job")
Done = TypeVar("Done")

MOST_AT_ONCE = 256


def choose_tasks(suite: SuiteFile, ids: Sequence[str], tags: Sequence[str]) -> list[Task]:
    """Those with one of the ids or tags; with neither, all."""
    tasks = suite.tasks
    if not tasks:
        raise JudgetrustError(
            f"{suite.path}: there are no `tasks`. Add one, with an id and a prompt."
        )
    known_tags = dict.fromkeys(tag for task in tasks.values() for tag in task.tags)
    for kind, asked, known in (("task", ids, tasks), ("tag", tags, known_tags)):
        if wrong := next((name for name in asked if name not in known), None):
            hint = choices(wrong, known, f"{kind}s")
            raise JudgetrustError(f"{suite.path} has no {kind} {quoted(wrong)}. {hint}")
    chosen = (t for t in tasks.values() if t.id in ids or not set(tags).isdisjoint(t.tags))
    return list(chosen if ids or tags else tasks.values())


@contextmanager
def staged(
    store: Store,
    suite: SuiteFile,
    tasks: Sequence[Task],
    agent: Agent | None = None,
    judge: Judge | None = None,
) -> Iterator[Stage]:
    if sys.platform == "win32":
        raise JudgetrustError("Running a suite takes Linux or macOS. On Windows, use WSL.")
    variables = [*agent.env.items()] if agent else []
    commands = [agent.command or ""] if agent else []
    for task in tasks:
        variables += environment.named(task.env, suite.path).items()
        commands += [*task.setup, *task.check, *(each.command or "" for each in task.graders)]
    with scratch_folder() as scratch:
        yield Stage(
            suite=suite,
            starts=Starts(store.root, suite, tasks, scratch),
            secrets=Secrets(variables, commands, judge.settings.api_key_env if judge else None),
            scratch=scratch,
            basics=environment.basics(),
        )


def work_through(
    jobs: Sequence[Job],
    work: Callable[[Shell, Job], Done],
    keep: Callable[[Done], None],
    *,
    concurrency: int | None,
    progress: Progress,
) -> None:
    """`keep` is called for one job at a time, as soon as it is done."""
    if concurrency is not None and not 1 <= concurrency <= MOST_AT_ONCE:
        raise JudgetrustError(f"--concurrency must be from 1 to {MOST_AT_ONCE}.")
    shells = [Shell() for _ in range(concurrency or min(8, max(4, os.cpu_count() or 1)))]
    idle: SimpleQueue[Shell] = SimpleQueue()
    for shell in shells:
        idle.put(shell)
    stopping, keeping = threading.Event(), threading.Lock()

    def one(job: Job) -> None:
        shell = idle.get()
        try:
            done = work(shell, job)
            with keeping:
                # A trial that we cut short says nothing about the agent.
                if not stopping.is_set():
                    keep(done)
        finally:
            idle.put(shell)

    executor = ThreadPoolExecutor(len(shells))
    try:
        futures = [executor.submit(one, job) for job in jobs]
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(count, len(jobs))
    finally:
        stopping.set()
        executor.shutdown(wait=False, cancel_futures=True)
        for shell in shells:
            shell.close()
        executor.shutdown()
