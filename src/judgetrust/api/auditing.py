"""Workspace.audit and drift."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from judgetrust.api.base import WorkspacePart
from judgetrust.api.view import View
from judgetrust.calibration.asking import Asker, Quote
from judgetrust.calibration.audit import Audit, audit_run
from judgetrust.calibration.audit.probe_plan import FAILURES, plan_probes
from judgetrust.calibration.audit.probing import audit_with_probes
from judgetrust.calibration.audit.waiving import Waiver, waive_probe
from judgetrust.calibration.drift.against import Difference, compare_against
from judgetrust.calibration.drift.history import PastCheck, drift_history
from judgetrust.calibration.drift.plan import plan_drift
from judgetrust.calibration.drift.watch import Drift, watch
from judgetrust.judging.judges import load_judge
from judgetrust.records.progress import Progress, no_progress
from judgetrust.reporting.audit import describe_audit, describe_waiver
from judgetrust.reporting.blocks import Block, NextStep
from judgetrust.reporting.drift import describe_difference, describe_drift, describe_drift_history
from judgetrust.reporting.quote import describe_quote
from judgetrust.reporting.words import command


class AuditView(View, Audit):
    def blocks(self) -> Sequence[Block]:
        return describe_audit(self)

    def rows(self) -> Sequence[object]:
        return self.findings


class WaiverView(View, Waiver):
    def blocks(self) -> Sequence[Block]:
        return describe_waiver(self)


class QuoteView(View, Quote):
    def blocks(self) -> Sequence[Block]:
        return describe_quote(self)


class DriftView(View, Drift):
    def blocks(self) -> Sequence[Block]:
        return describe_drift(self)

    def rows(self) -> Sequence[object]:
        return self.dimensions


class DifferenceView(View, Difference):
    def blocks(self) -> Sequence[Block]:
        return describe_difference(self)

    def rows(self) -> Sequence[object]:
        return self.dimensions


@dataclass(frozen=True, kw_only=True)
class DriftHistoryView(View):
    judge: str
    history: list[PastCheck]

    def blocks(self) -> Sequence[Block]:
        step = NextStep(command("drift", "--judge", self.judge))
        return [*describe_drift_history(self.history), step]

    def rows(self) -> Sequence[object]:
        return self.history


class Auditing(WorkspacePart):
    def audit(
        self,
        run: str | None,
        judge: str,
        *,
        probe: bool = False,
        only: Collection[str] = (),
        failures: int = FAILURES,
        max_cost: float | None = None,
        progress: Progress = no_progress,
    ) -> AuditView:
        """Look for bias in a judge's stored verdicts on a run, or with None on the newest.

        `probe` also asks the judge about altered copies of up to `failures` failures on each
        dimension, and `only` names some of the probes. `estimate_probes` gives the cost.
        """
        stored, loaded = self.store.run(run), load_judge(self.store, judge)
        if not (probe or only):
            return AuditView.of(audit_run(self.store, stored, loaded))
        plan = plan_probes(self.store, stored, loaded, only=only, failures=failures)
        return AuditView.of(audit_with_probes(plan, Asker(self.store, loaded, max_cost, progress)))

    def estimate_probes(
        self, run: str | None, judge: str, *, only: Collection[str] = (), failures: int = FAILURES
    ) -> QuoteView:
        """What `audit(probe=True)` would cost. Needs no key, and writes nothing."""
        loaded = load_judge(self.store, judge)
        plan = plan_probes(self.store, self.store.run(run), loaded, only=only, failures=failures)
        return QuoteView.of(Asker(self.store, loaded).quote(plan.missing()))

    def waive_probe(
        self, judge: str, probe: str, *, reason: str, dimension: str | None = None
    ) -> WaiverView:
        """Let the gate pass over a failed probe that was unfair, until the judge changes."""
        loaded = load_judge(self.store, judge)
        found = waive_probe(self.store, loaded, probe, reason=reason, dimension=dimension)
        return WaiverView.of(found)

    def drift(
        self,
        judge: str,
        *,
        new_baseline: bool = False,
        run: str | None = None,
        anchors: int | None = None,
        max_cost: float | None = None,
        progress: Progress = no_progress,
    ) -> DriftView:
        """Has the judge changed? The first call freezes anchors and a baseline; later ones check.

        `run` and `anchors` say where new anchors come from, and how many.
        """
        loaded = load_judge(self.store, judge)
        plan = plan_drift(self.store, loaded, new_baseline=new_baseline, run=run, anchors=anchors)
        return DriftView.of(watch(plan, Asker(self.store, loaded, max_cost, progress)))

    def estimate_drift(
        self,
        judge: str,
        *,
        new_baseline: bool = False,
        run: str | None = None,
        anchors: int | None = None,
    ) -> QuoteView:
        """What `drift` would cost, short of a second check. Needs no key, and writes nothing."""
        loaded = load_judge(self.store, judge)
        plan = plan_drift(self.store, loaded, new_baseline=new_baseline, run=run, anchors=anchors)
        return QuoteView.of(Asker(self.store, loaded).quote(plan.expected_requests()))

    def drift_against(self, judge: str, other: str, *, run: str | None = None) -> DifferenceView:
        """Compare stored verdicts with another judge's, or with `previous` or a fingerprint's."""
        loaded = load_judge(self.store, judge)
        return DifferenceView.of(compare_against(self.store, loaded, other, run))

    def drift_history(self, judge: str) -> DriftHistoryView:
        """The judge's baselines and checks so far. Makes no calls."""
        name = load_judge(self.store, judge).name
        return DriftHistoryView(judge=name, history=drift_history(self.store, name))
