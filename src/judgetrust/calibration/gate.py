"""The CI gate: is each judge trusted, at today's fingerprint, for what it is used on?"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from judgetrust.calibration.standing import Lapse, Standing, standings
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.errors import JudgetrustError, choices, listed, quoted
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.text import counted
from judgetrust.storage.store import Store

GateStatus = Literal["trusted", "unproven", "rejected", "stale", "drift", "probe", "recorded"]

_STALE: dict[Lapse, str] = {
    "changed": "The rubric or the judge has changed since it was calibrated.",
    "limits": "The trust limits have changed since it was calibrated.",
    "new_evidence": "The labels and verdicts no longer bear out the trust record.",
}


@dataclass(frozen=True, kw_only=True)
class JudgeUse:
    """A judge to check, and what a suite relies on it for."""

    judge: str
    tasks: Collection[str] = ()
    has_assertions: bool = False


@dataclass(frozen=True, kw_only=True)
class GateCheck:
    judge: str
    dimension: str
    status: GateStatus
    passed: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class GateOutcome:
    passed: bool
    checks: list[GateCheck]


def run_gate(
    store: Store, uses: Iterable[JudgeUse], *, dimension: str | None, allow_unproven: bool
) -> GateOutcome:
    checks = []
    offered: list[str] = []
    for use in uses:
        judge = load_judge(store, use.judge)
        found = standings(store, judge) or {dimension or "all": Standing()}
        offered += found
        for name, standing in found.items():
            unused = name == ASSERTIONS and not use.has_assertions and standing == Standing()
            if name != dimension and (dimension or unused):
                continue
            status, reason = _verdict(judge, standing, use.tasks)
            passed = status == "trusted" or (status == "unproven" and allow_unproven)
            checks.append(
                GateCheck(
                    judge=judge.name, dimension=name, status=status, passed=passed, reason=reason
                )
            )
    if not checks:
        known = choices(dimension or "", dict.fromkeys(offered), "dimensions")
        raise JudgetrustError(f"No judge here has the dimension {quoted(dimension)}. {known}")
    return GateOutcome(passed=all(check.passed for check in checks), checks=checks)


def _verdict(judge: Judge, standing: Standing, tasks: Collection[str]) -> tuple[GateStatus, str]:
    trust = standing.trust
    if not judge.is_watched:
        return "recorded", (
            "Its verdicts were recorded elsewhere, so there is no fingerprint to show that "
            "today's judge is the one that was calibrated. Define it in judges/ to gate on it."
        )
    if standing.lapse == "drift":
        return "drift", "Drift was confirmed. It takes new verdicts on the labelled results."
    if trust and (broken := standing.broken()):
        where = "" if trust.broken else f" on its newest labelled run, {trust.runs[-1]}"
        return "rejected", f"It broke the limit on {listed(sorted(broken))}{where}."
    if standing.lapse:
        return "stale", _STALE[standing.lapse]
    if standing.failed_probes:
        return "probe", f"A probe turned failures into passes: {listed(standing.failed_probes)}."
    if trust is None or standing.status != trust.status:
        return "unproven", "It has not been calibrated."
    if standing.status == "unproven":
        if not trust.labels_needed:
            return "unproven", "Too many of its verdicts are errors or missing."
        return "unproven", f"About {counted(trust.labels_needed, 'more label')} could settle it."
    if trust.scope == "general":
        return "trusted", "The labels show all three limits."
    if beyond := sorted(set(tasks) - set(trust.tasks)):
        return (
            "unproven",
            f"Trusted on the labelled tasks only, which leave out {listed(beyond, 5)}.",
        )
    return "trusted", f"For the {counted(len(trust.tasks), 'labelled task')} only."
