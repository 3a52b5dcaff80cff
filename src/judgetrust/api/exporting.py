"""Workspace.export, and a run's records as DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from judgetrust.api.base import AnyPath, WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.labels import labels_of
from judgetrust.formats.exported import Exported, FileFormat
from judgetrust.records.errors import JudgetrustError
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.exporting import describe_export

if TYPE_CHECKING:
    import pandas as pd


class ExportedView(View, Exported):
    def blocks(self) -> Sequence[Block]:
        return describe_export(self)


class Exporting(WorkspacePart):
    def export(
        self,
        run: str | None = None,
        *,
        out: AnyPath | None = None,
        format: FileFormat | None = None,
        sheet: int | None = None,
        rubric: str | None = None,
        labeler: str | None = None,
    ) -> ExportedView:
        """Write a run's results with their verdicts and labels: CSV and JSON Lines, in reports/.

        With `sheet`, write that many of the next results to label, blind, as xlsx or CSV.
        `out` is a folder, or a file whose suffix gives the format.
        """
        from judgetrust.api.exports.everything import export_run
        from judgetrust.api.exports.sheet import export_sheet

        stored, path = self.store.run(run), None if out is None else Path(out)
        if sheet is not None:
            return ExportedView.of(
                export_sheet(
                    self.store,
                    stored,
                    sheet,
                    out=path,
                    format=format,
                    rubric=rubric,
                    labeler=labeler,
                )
            )
        if rubric or labeler:
            raise JudgetrustError("--rubric and --labeler are for a blind sheet. Add --sheet N.")
        return ExportedView.of(export_run(self.store, stored, path, format))

    def results(self, run: str | None = None) -> "pd.DataFrame":
        """One row for each result, with its metadata as columns."""
        from judgetrust.api.exports.records import result_row

        return _frame(map(result_row, self.store.run(run).results()))

    def labels(self, run: str | None = None) -> "pd.DataFrame":
        """Each labeller's latest answers, in the columns that `import_labels` reads."""
        from judgetrust.api.exports.records import LABEL_COLUMNS, label_row, labels_today

        labels = labels_of(self.store.run(run), self.store.labels())
        return _frame(map(label_row, labels_today(labels)), LABEL_COLUMNS)

    def verdicts(self, run: str | None = None) -> "pd.DataFrame":
        """The verdicts at today's fingerprints, in the columns that `import_verdicts` reads."""
        from judgetrust.api.exports.records import VERDICT_COLUMNS, calls_today, latest, verdict_row

        calls = calls_today(self.store, self.store.run(run))
        return _frame(map(verdict_row, latest(calls)), VERDICT_COLUMNS)


def _frame(rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> "pd.DataFrame":
    # Not `frame_of`, which would rename a user's `order_value` and flatten their metadata.
    import pandas as pd

    if not columns:
        return pd.DataFrame(list(rows))
    # A column at a time: pandas takes several times the memory to convert a list of rows.
    cells: dict[str, list[object]] = {name: [] for name in columns}
    for row in rows:
        for name, column in cells.items():
            column.append(row[name])
    return pd.DataFrame({name: pd.Series(cells.pop(name)) for name in columns})
