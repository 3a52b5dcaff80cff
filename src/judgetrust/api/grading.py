"""Workspace.run, grade, compare and the failure log.

Grading loads when it is first used, so that other commands start without it.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from judgetrust.api.base import AnyPath, WorkspacePart
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.text import OneOrMore, as_texts

if TYPE_CHECKING:
    from judgetrust.api.grade_views import (
        ComparisonView,
        FailureLogView,
        FailureView,
        GradeView,
        ProofView,
    )


class Grading(WorkspacePart):
    def run(
        self,
        suite: AnyPath,
        *,
        trials: int | None = None,
        name: str | None = None,
        agent: str | Callable[..., object] | None = None,
        judge: str | None = None,
        tasks: OneOrMore = (),
        tags: OneOrMore = (),
        concurrency: int | None = None,
        min_pass_rate: float | None = None,
        allow_provisional: bool = False,
        progress: Progress = no_progress,
    ) -> "GradeView":
        """Run a suite's agent on its tasks, then grade. A run that was stopped goes on.

        `agent` is a command, or a callable that takes the prompt, to use in place of the suite's.
        """
        from judgetrust.api.grade_views import GradeView
        from judgetrust.grading.ci import check_min_pass_rate
        from judgetrust.running.run import run_suite
        from judgetrust.storage.suites import load_suite

        check_min_pass_rate(min_pass_rate)
        grade = run_suite(
            self.store,
            load_suite(self.store, os.fspath(suite)),
            name=name,
            trials=trials,
            agent=agent,
            judge=judge,
            tasks=as_texts(tasks),
            tags=as_texts(tags),
            concurrency=concurrency,
            progress=progress,
        )
        return GradeView.against(grade, min_pass_rate, allow_provisional)

    def run_reference(
        self,
        suite: AnyPath,
        *,
        tasks: OneOrMore = (),
        tags: OneOrMore = (),
        concurrency: int | None = None,
        progress: Progress = no_progress,
    ) -> "ProofView":
        """Check that each reference solution passes and that doing nothing fails."""
        from judgetrust.api.grade_views import ProofView
        from judgetrust.running.reference import prove_suite
        from judgetrust.storage.suites import load_suite

        proof = prove_suite(
            self.store,
            load_suite(self.store, os.fspath(suite)),
            tasks=as_texts(tasks),
            tags=as_texts(tags),
            concurrency=concurrency,
            progress=progress,
        )
        return ProofView.of(proof)

    def grade(
        self,
        run: str | None = None,
        *,
        suite: AnyPath | None = None,
        judge: str | None = None,
        min_pass_rate: float | None = None,
        allow_provisional: bool = False,
        progress: Progress = no_progress,
    ) -> "GradeView":
        """Grade stored results, without the agent. The judge is asked only what is missing.

        By default: the newest run, with what it was last graded with, or its only judge.
        """
        from judgetrust.api.grade_views import GradeView
        from judgetrust.grading.ci import check_min_pass_rate
        from judgetrust.grading.regrade import grade_run

        check_min_pass_rate(min_pass_rate)
        named = None if suite is None else os.fspath(suite)
        grade = grade_run(
            self.store, self.store.run(run), suite=named, judge=judge, progress=progress
        )
        return GradeView.against(grade, min_pass_rate, allow_provisional)

    def compare(self, before: str, after: str, *, common: bool = False) -> "ComparisonView":
        """Compare two graded runs, task by task. `common` allows runs whose tests differ."""
        from judgetrust.api.grade_views import ComparisonView
        from judgetrust.grading.compare import compare_runs

        first, second = self.store.run(before), self.store.run(after)
        return ComparisonView.of(compare_runs(self.store, first, second, common=common))

    def failures(self) -> "FailureLogView":
        """The failure log, and its tally by layer."""
        from judgetrust.api.grade_views import FailureLogView
        from judgetrust.grading.failures import read_failures

        return FailureLogView.of(read_failures(self.store))

    def add_failure(
        self, what: str, *, layer: str, run: str | None = None, result: str | None = None
    ) -> "FailureView":
        """Log a failure under specification, context, environment, verification or state."""
        from judgetrust.api.grade_views import FailureView
        from judgetrust.grading.failures import log_failure

        return FailureView(log_failure(self.store, what, layer, run=run, result=result))

    def task_from_failure(
        self,
        failure: str,
        *,
        suite: str | None = None,
        id: str | None = None,
        prompt: str | None = None,
        check: OneOrMore = (),
    ) -> "FailureView":
        """Add a regression task to a suite, made from a logged failure."""
        from judgetrust.api.grade_views import FailureView
        from judgetrust.grading.failures import make_task

        return FailureView(
            make_task(
                self.store, failure, suite=suite, task=id, prompt=prompt, check=as_texts(check)
            )
        )
