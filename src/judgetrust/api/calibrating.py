"""Workspace.calibrate."""

from collections.abc import Sequence

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.calibrate import RunCalibration, calibrate_run
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.judges_compared import describe_run_calibration


class RunCalibrationView(View, RunCalibration):
    def blocks(self, disagreements: int = 8) -> Sequence[Block]:
        return describe_run_calibration(self, disagreements=disagreements)

    def rows(self) -> Sequence[object]:
        return self.calibrations


class Calibrating(WorkspacePart):
    def calibrate(
        self, run: str | None = None, *, judge: str | None = None, progress: Progress = no_progress
    ) -> RunCalibrationView:
        """Compare judges with the labels, and write their trust records.

        By default: the newest labelled run, and every judge that has verdicts on it.
        """
        return RunCalibrationView.of(calibrate_run(self.store, run, judge, progress=progress))
