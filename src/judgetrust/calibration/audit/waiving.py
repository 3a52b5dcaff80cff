"""Sets aside a failed probe that was not fair to a dimension, with the reason on record."""

from dataclasses import dataclass

from judgetrust.calibration.probe_record import WAIVED, failed_probes, waived_probes
from judgetrust.judging.judges import Judge
from judgetrust.records.errors import JudgetrustError, listed, quoted
from judgetrust.records.history import Probe
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class Waiver:
    judge: str
    dimension: str
    probe: str
    reason: str


def waive_probe(
    store: Store, judge: Judge, probe: str, *, reason: str, dimension: str | None = None
) -> Waiver:
    """It holds at today's fingerprint. `dimension` is needed where the probe failed on several."""
    if not reason.strip():
        raise JudgetrustError(
            "Say with --reason why the probe's copies deserve to pass. The gate shows the reason."
        )
    history = store.history()
    failed = [
        (each, name)
        for name, question in judge.questions.items()
        for each in (*failed_probes(history, question), *waived_probes(history, question))
    ]
    names = [name for each, name in failed if each == probe and dimension in (None, name)]
    if not names:
        where = f" on {quoted(dimension)}" if dimension else ""
        others = f" It failed: {listed(f'{p} on {name}' for p, name in failed)}." if failed else ""
        raise JudgetrustError(
            f"This version of {quoted(judge.name)} has failed no probe {quoted(probe)}{where}, "
            f"so there is nothing to waive.{others}"
        )
    if len(names) > 1:
        raise JudgetrustError(
            f"The {probe} probe failed on {listed(names)}. Say with --dimension which of them it "
            "is unfair to."
        )
    question = judge.questions[names[0]]
    if waived_probes(history, question).get(probe) != reason:
        event = Probe(
            judge=judge.name,
            dimension=question.name,
            fingerprint=question.version,
            probe=probe,
            failed=False,
            details={WAIVED: reason},
        )
        store.add_history(judge.name, [event])
    return Waiver(judge=judge.name, dimension=question.name, probe=probe, reason=reason)
