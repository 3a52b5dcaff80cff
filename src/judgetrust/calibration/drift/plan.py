"""What `drift` has to do for each dimension, worked out before any call is made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from judgetrust.calibration.asking import Request
from judgetrust.calibration.drift.anchors import ADVISED_ANCHORS, choose_anchors
from judgetrust.calibration.drift.change import FEWEST_ANCHORS
from judgetrust.calibration.drift.history import drift_history
from judgetrust.calibration.standing import standings
from judgetrust.judging.judges import Judge
from judgetrust.records.anchors import Anchor, DimensionBaseline
from judgetrust.records.errors import JudgetrustError, listed, quoted
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.storage.anchors import StoredAnchors
from judgetrust.storage.store import Store

REPEATS = 3

# Why a dimension cannot be checked until someone acts.
Held = Literal["drift", "edited", "no_baseline"]


@dataclass(frozen=True, kw_only=True)
class DriftPlan:
    judge: Judge
    anchors: Sequence[Anchor]
    has_new_anchors: bool
    baseline: Mapping[str, DimensionBaseline]
    to_take: list[str]
    to_check: list[str]
    held: dict[str, Held]
    notes: list[str]

    def anchors_for(self, dimension: str) -> list[Anchor]:
        return [each for each in self.anchors if each.assertion or dimension != ASSERTIONS]

    def requests(self, dimensions: Collection[str], repeats: int) -> list[Request]:
        """Dimensions go together where they can, so that they share the prompt cache."""
        requests = []
        plain = [name for name in dimensions if name != ASSERTIONS]
        for names in filter(None, (plain, [name for name in dimensions if name == ASSERTIONS])):
            anchors = self.anchors_for(names[0])
            # Ids and tasks repeat between runs, and keys do not.
            results = [replace(each.result, id=each.key, task=each.key) for each in anchors]
            assertions = {each.key: [each.assertion] for each in anchors if each.assertion}
            requests.append(Request(names, results, repeats, assertions))
        return requests

    def expected_requests(self) -> list[Request]:
        """Without the second check that an alarm would bring."""
        return self.requests(self.to_take, REPEATS) + self.requests(self.to_check, 1)


def plan_drift(
    store: Store,
    judge: Judge,
    *,
    new_baseline: bool = False,
    run: str | None = None,
    anchors: int | None = None,
) -> DriftPlan:
    """`run` and `anchors` say where new anchors come from, and how many."""
    if not judge.is_watched:
        raise JudgetrustError(
            f"The verdicts of {quoted(judge.name)} were recorded elsewhere, so it cannot be asked "
            "again. Compare it with another recording by adding --against OTHER, or define it "
            "in judges/."
        )
    stored = StoredAnchors(store, judge.name)
    frozen, baseline = stored.anchors(), stored.baseline()
    last = {check.dimension: check.status for check in drift_history(store, judge.name)}
    may_freeze = new_baseline or not (baseline or last)
    if (run or anchors) and not may_freeze:
        raise JudgetrustError(
            f"The anchors of {quoted(judge.name)} are frozen. Leave out --run and --anchors to "
            "check them, or add --new-baseline to replace them."
        )
    freezes = may_freeze and bool(run or anchors or not frozen)
    if freezes:
        runs = [store.run(run)] if run or not store.runs() else store.runs()
        frozen = choose_anchors(runs, judge, anchors or ADVISED_ANCHORS)
    has_assertions = sum(bool(each.assertion) for each in frozen) >= FEWEST_ANCHORS
    names = [name for name in judge.questions if name != ASSERTIONS or has_assertions]
    held = {
        name: why
        for name in names
        if (why := _held(judge, name, baseline.get(name) if frozen else None, last.get(name)))
    }
    notes = _notes(frozen, has_assertions)
    if may_freeze:
        # An edit to one dimension must not wipe out what the others would show.
        to_take = names if freezes or not held else list(held)
    else:
        to_take = _trusted_again(store, judge, held) if frozen else []
        if to_take:
            notes.append(f"Trusted again since the drift, so due a baseline: {listed(to_take)}.")
    return DriftPlan(
        judge=judge,
        anchors=frozen,
        has_new_anchors=freezes,
        baseline=baseline,
        to_take=to_take,
        to_check=[name for name in names if name not in held and name not in to_take],
        held={name: why for name, why in held.items() if name not in to_take},
        notes=notes,
    )


def _held(
    judge: Judge, dimension: str, baseline: DimensionBaseline | None, last_status: str | None
) -> Held | None:
    if baseline and baseline.fingerprint == judge.questions[dimension].version:
        return None
    if last_status == "drift":
        return "drift"
    return "edited" if baseline else "no_baseline"


def _trusted_again(store: Store, judge: Judge, held: Mapping[str, Held]) -> list[str]:
    drifted = [name for name, why in held.items() if why == "drift"]
    today = standings(store, judge) if drifted else {}
    return [name for name in drifted if today[name].status == "trusted"]


def _notes(anchors: Sequence[Anchor], has_assertions: bool) -> list[str]:
    notes = []
    if 0 < len(anchors) < ADVISED_ANCHORS:
        notes.append(
            f"{len(anchors)} anchors can miss a small drift; {ADVISED_ANCHORS} are advised."
        )
    if not has_assertions and any(each.assertion for each in anchors):
        notes.append(f"Assertions are not checked: fewer than {FEWEST_ANCHORS} anchors have one.")
    return notes
