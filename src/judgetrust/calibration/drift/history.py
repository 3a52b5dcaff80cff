"""The baselines and checks in a judge's history."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec

from judgetrust.calibration.drift.change import Change, Check, CheckStatus
from judgetrust.judging.judges import Judge
from judgetrust.records.history import DriftCheck
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class PastCheck:
    judge: str
    dimension: str
    fingerprint: str
    at: str
    status: CheckStatus | Literal["baseline"]
    # The model ids that the API answered with.
    models: tuple[str, ...] = ()
    anchors: int = 0
    first: Change | None = None
    second: Change | None = None


def drift_history(store: Store, judge: str | None = None) -> list[PastCheck]:
    """One judge's baselines and checks, or everyone's, oldest first."""
    return [
        msgspec.convert(
            {"status": "drift" if event.confirmed else "steady"}
            | event.details
            | msgspec.structs.asdict(event),
            PastCheck,
        )
        for event in store.history(judge)
        if isinstance(event, DriftCheck)
    ]


def drift_event(
    judge: Judge, dimension: str, *, anchors: int, models: Iterable[str], check: Check | None = None
) -> DriftCheck:
    """With no check, the event of taking a baseline."""
    outcome = msgspec.to_builtins(check) if check else {"status": "baseline"}
    return DriftCheck(
        judge=judge.name,
        dimension=dimension,
        fingerprint=judge.questions[dimension].version,
        confirmed=check is not None and check.status == "drift",
        details=outcome | {"anchors": anchors, "models": sorted(models)},
    )
