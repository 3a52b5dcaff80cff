"""Workspace.import_results, import_labels, import_verdicts and import_rubric."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.formats.imported import Imported, StartedRubric
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.text import as_texts
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.importing import describe_import, describe_started_rubric

if TYPE_CHECKING:
    from judgetrust.formats.ratings import Threshold
    from judgetrust.formats.tables import TableSource


class ImportedView(View, Imported):
    def blocks(self) -> Sequence[Block]:
        return describe_import(self)


class StartedRubricView(View, StartedRubric):
    def blocks(self) -> Sequence[Block]:
        return describe_started_rubric(self)


class Importing(WorkspacePart):
    """An import is all or nothing, and the same import again changes no file.

    A source is a path, a DataFrame or a list of dicts. `columns` maps our names to the table's.
    A score at or above `threshold` is a yes; a mapping gives each dimension its own.
    `means` gives the answers that other words stand for: {"good": "pass", "bad": "fail"}.
    """

    def import_results(
        self,
        source: "TableSource | Sequence[str | PathLike[str]]",
        run: str,
        *,
        columns: Mapping[str, str] | None = None,
        note: str | None = None,
        threshold: "Threshold" = None,
        means: Mapping[str, str] | None = None,
        judge: str | None = None,
        random: bool = False,
        worksheet: str | None = None,
        progress: Progress = no_progress,
    ) -> ImportedView:
        """Make a run from tables, or from another tool's logs along with their scores."""
        from judgetrust.api.imports.whole import import_results
        from judgetrust.formats.sources import read_sources

        readings = read_sources(_each(source), columns=columns, worksheet=worksheet)
        return ImportedView.of(
            import_results(
                self.store,
                run,
                readings,
                note=note,
                threshold=threshold,
                means=means or {},
                judge=judge,
                random=random,
                progress=progress,
            )
        )

    def import_labels(
        self,
        source: "TableSource",
        run: str,
        *,
        labeler: str | None = None,
        random: bool = False,
        adjudicator: str | None = None,
        model_labelled: bool = False,
        overwrite: bool = False,
        dimension: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        threshold: "Threshold" = None,
        means: Mapping[str, str] | None = None,
        worksheet: str | None = None,
    ) -> ImportedView:
        """Add labels from a long or wide table, a filled-in sheet or a Label Studio export."""
        from judgetrust.api.imports.labels import LabelOptions
        from judgetrust.api.imports.whole import import_labels
        from judgetrust.formats.rating_tables import RatingOptions

        reading = RatingOptions(
            columns=columns or {},
            dimensions=as_texts(dimension),
            by=labeler,
            default_by=adjudicator,
            threshold=threshold,
            means=means or {},
            worksheet=worksheet,
        )
        options = LabelOptions(
            random=random,
            adjudicator=adjudicator,
            made_by="model" if model_labelled else "person",
            overwrite=overwrite,
        )
        return ImportedView.of(import_labels(self.store, run, source, reading, options))

    def import_verdicts(
        self,
        source: "TableSource",
        run: str,
        *,
        judge: str | None = None,
        dimension: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        threshold: "Threshold" = None,
        means: Mapping[str, str] | None = None,
        worksheet: str | None = None,
    ) -> ImportedView:
        """Add verdicts that were given elsewhere. Each judge becomes a recorded judge."""
        from judgetrust.api.imports.whole import import_verdicts
        from judgetrust.formats.rating_tables import RatingOptions

        reading = RatingOptions(
            columns=columns or {},
            dimensions=as_texts(dimension),
            by=judge,
            threshold=threshold,
            means=means or {},
            worksheet=worksheet,
        )
        return ImportedView.of(import_verdicts(self.store, run, source, reading))

    def import_rubric(
        self, source: "str | PathLike[str] | Sequence[str | PathLike[str]]", name: str
    ) -> StartedRubricView:
        """Start a rubric from the criteria in promptfoo's output or an Inspect log."""
        from judgetrust.api.imports.rubrics import start_rubric

        return StartedRubricView.of(start_rubric(self.store, name, _each(source)))


def _each(source: Any) -> list[Any]:
    """Several paths, or one source."""
    if isinstance(source, str | PathLike) or hasattr(source, "columns"):
        return [source]
    items = list(source)
    return items if items and all(isinstance(each, str | PathLike) for each in items) else [items]
