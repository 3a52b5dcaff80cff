"""Workspace.report."""

from collections.abc import Sequence
from pathlib import Path

from judgetrust.api.base import AnyPath, WorkspacePart
from judgetrust.api.view import View
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.report.report import Report, describe_report


class ReportView(View, Report):
    def blocks(self) -> Sequence[Block]:
        return describe_report(self)

    def rows(self) -> Sequence[object]:
        return self.recommendations


class Publishing(WorkspacePart):
    def report(
        self,
        run: str | None = None,
        *,
        judge: str | None = None,
        out: AnyPath | None = None,
        progress: Progress = no_progress,
    ) -> ReportView:
        """Write a run's report as HTML and as Markdown. Calls no judge.

        By default: the newest labelled run and every judge, into `reports/`. `out` is a folder,
        or one of the two files; the other is written beside it.
        """
        from judgetrust.reporting.report.publish import publish_report

        path = None if out is None else Path(out)
        return ReportView.of(publish_report(self.store, run, judge, out=path, progress=progress))
