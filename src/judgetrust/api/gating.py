"""Workspace.gate."""

from collections.abc import Sequence

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.gate import GateOutcome, JudgeUse, run_gate
from judgetrust.judging.judges import judge_names
from judgetrust.records.errors import JudgetrustError, choices
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.gate import describe_gate


class GateView(View, GateOutcome):
    def blocks(self) -> Sequence[Block]:
        return describe_gate(self)

    def rows(self) -> Sequence[object]:
        return self.checks


class Gating(WorkspacePart):
    def gate(
        self,
        judge: str | None = None,
        *,
        dimension: str | None = None,
        allow_unproven: bool = False,
    ) -> GateView:
        """Check that a judge, or each one that a suite names, is trusted today. Writes nothing."""
        if judge is None:
            known = choices("", judge_names(self.store), "judges")
            raise JudgetrustError(f"No suite names a judge. Say which with --judge. {known}")
        uses = [JudgeUse(judge=judge)]
        return GateView.of(
            run_gate(self.store, uses, dimension=dimension, allow_unproven=allow_unproven)
        )
