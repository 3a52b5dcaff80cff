"""Workspace.revise."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from judgetrust.api.auditing import QuoteView
from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.asking import Asker
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.revision.revise import Revision
from judgetrust.judging.judges import load_judge
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.revision import describe_revision

if TYPE_CHECKING:
    from judgetrust.calibration.revision.editing import RevisionPlan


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
        max_cost: float | None = None,
        progress: Progress = no_progress,
    ) -> RevisionView:
        """Judge the tuning labels again after an edit, and show what it fixed and broke.

        `wording` tries an edit of `dimension` that is not saved, such as
        `{"no_when": "A test still fails."}`; keys that are left out keep their text. `suggest`
        has the judge's model propose one. `apply` saves the wording or the last suggestion to the
        rubric's file, with its comments kept. The run is by default the newest labelled one.
        `estimate_revision` gives the cost.
        """
        from judgetrust.calibration.revision.editing import carry_out

        asker = Asker(self.store, load_judge(self.store, judge), max_cost, progress)
        plan = _plan(asker, run, dimension, wording, suggest, apply)
        return RevisionView.of(carry_out(plan, asker))

    def estimate_revision(
        self,
        run: str | None = None,
        *,
        judge: str,
        dimension: str | None = None,
        wording: Mapping[str, object] | None = None,
        suggest: bool = False,
        apply: bool = False,
    ) -> QuoteView:
        """What `revise` would cost; with `suggest`, at most. Needs no key, and writes nothing."""
        asker = Asker(self.store, load_judge(self.store, judge))
        return QuoteView.of(_plan(asker, run, dimension, wording, suggest, apply).quote(asker))


def _plan(
    asker: Asker,
    run: str | None,
    dimension: str | None,
    wording: Mapping[str, object] | None,
    suggest: bool,
    save: bool,
) -> "RevisionPlan":
    from judgetrust.calibration.revision.editing import plan_revision

    store = asker.store
    found = store.run(run) if run else Evidence(store).run_or_newest(None)
    return plan_revision(
        store, found, asker.judge, dimension=dimension, wording=wording, suggest=suggest, save=save
    )
