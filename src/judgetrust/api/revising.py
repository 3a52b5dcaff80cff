"""Workspace.revise."""

from collections.abc import Mapping, Sequence

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.revision.revise import Revision, revise_run
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.revision import describe_revision


class RevisionView(View, Revision):
    def blocks(self, most: int = 8) -> Sequence[Block]:
        return describe_revision(self, most=most)

    def rows(self) -> Sequence[object]:
        return [
            {"dimension": each.dimension, **vars(version)}
            for each in self.dimensions
            for version in each.versions
        ]


class Revising(WorkspacePart):
    def revise(
        self,
        run: str | None = None,
        *,
        judge: str,
        dimension: str | None = None,
        wording: Mapping[str, object] | None = None,
        suggest: bool = False,
        apply: bool = False,
        progress: Progress = no_progress,
    ) -> RevisionView:
        """Judge the tuning labels again after an edit, and show what it fixed and broke.

        `wording` tries an edit of `dimension` that is not saved, such as
        `{"no_when": "A test still fails."}`; keys that are left out keep their text. `suggest`
        has the judge's model propose one. `apply` saves the wording or the last suggestion to the
        rubric's file, with its comments kept. The run is by default the newest labelled one.
        """
        from judgetrust.calibration.revision.editing import try_suggestions, try_wording

        store, found = self.store, Evidence(self.store).run_or_newest(run)
        if wording is not None and suggest:
            raise JudgetrustError("Give your own wording or ask for a suggestion, not both.")
        if wording is not None:
            revision = try_wording(
                store, found, judge, dimension, wording, save=apply, progress=progress
            )
        elif suggest or apply:
            revision = try_suggestions(
                store, found, judge, dimension, ask=suggest, save=apply, progress=progress
            )
        else:
            revision = revise_run(store, found, judge, dimension=dimension, progress=progress)
        return RevisionView.of(revision)
