"""The gate's outcome in words."""

from judgetrust.calibration.gate import GateCheck, GateOutcome
from judgetrust.reporting import words
from judgetrust.reporting.blocks import Block, NextStep, Table, Text, Tone


def describe_gate(outcome: GateOutcome) -> list[Block]:
    rows: list[list[str | Text]] = [
        [check.judge, check.dimension, Text(check.status.upper(), _tone(check)), check.reason]
        for check in outcome.checks
    ]
    failed = [check for check in outcome.checks if not check.passed]
    if failed:
        lead = Text(f"Gate FAILED on {len(failed)} of {len(rows)}.", "bad")
    elif any(check.status == "unproven" for check in outcome.checks):
        lead = Text("Gate passed, with unproven judges allowed.", "warn")
    else:
        lead = Text("Gate passed: trusted at today's fingerprint.", "good")
    step = (
        _remedy(failed[0]) if failed else words.command("grade", "--judge", outcome.checks[0].judge)
    )
    return [lead, Table(["Judge", "Dimension", "Status", "Why"], rows), NextStep(step)]


def _tone(check: GateCheck) -> Tone:
    return "good" if check.status == "trusted" else "warn" if check.passed else "bad"


def _remedy(check: GateCheck) -> str:
    calibrate = words.command("calibrate", "--judge", check.judge)
    if check.status in ("stale", "drift"):
        return f"{words.command('judge', 'RUN', '--judge', check.judge)}, then {calibrate}"
    if check.status in ("rejected", "probe"):
        return words.command("revise", "RUN", "--judge", check.judge)
    return calibrate
