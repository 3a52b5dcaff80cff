"""Workspace.gate."""

from collections.abc import Sequence

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.gate import GateOutcome, run_gate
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
        """Check that a judge, or each one that a suite names, is trusted today. Writes nothing.

        Where no suite names one, the only live judge that was calibrated is checked.
        """
        from judgetrust.grading.uses import judge_uses

        uses = judge_uses(self.store, judge)
        return GateView.of(
            run_gate(self.store, uses, dimension=dimension, allow_unproven=allow_unproven)
        )
