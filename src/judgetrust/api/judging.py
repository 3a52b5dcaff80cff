"""Workspace.judge."""

from collections.abc import Callable, Collection, Sequence

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.judging.engine import Judged, judge_run
from judgetrust.judging.judges import load_judge
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.judging import describe_judged


class JudgedView(View, Judged):
    def blocks(self) -> Sequence[Block]:
        return describe_judged(self)

    def rows(self) -> Sequence[object]:
        return self.dimensions


class Judging(WorkspacePart):
    def judge(
        self,
        run: str | None,
        judge: str,
        *,
        dimensions: Collection[str] | None = None,
        repeats: int = 1,
        concurrency: int | None = None,
        batch: bool = False,
        dry_run: bool = False,
        max_cost: float | None = None,
        progress: Progress = no_progress,
        notify: Callable[[str], None] = lambda message: None,
    ) -> JudgedView:
        """Ask a judge for the verdicts that a run, or with None the newest, still lacks.

        Each verdict is stored as it comes, so it is safe to interrupt and call again.
        """
        found = judge_run(
            self.store,
            self.store.run(run),
            load_judge(self.store, judge),
            dimensions=dimensions,
            repeats=repeats,
            concurrency=concurrency,
            batch=batch,
            dry_run=dry_run,
            max_cost=max_cost,
            progress=progress,
            notify=notify,
        )
        return JudgedView.of(found)
