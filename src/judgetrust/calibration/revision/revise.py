"""The loop: edit a dimension, judge its tuning labels again, see what that fixed and broke."""

from collections.abc import Mapping
from dataclasses import dataclass

from judgetrust.calibration.asking import Asker
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.disagreements import Disagreement, find_disagreements, worst_first
from judgetrust.calibration.on_a_run import MODEL_LABELLED
from judgetrust.calibration.revision.seen import (
    Seen,
    narrowed,
    record_seen,
    seen_labels,
    to_judge_again,
)
from judgetrust.calibration.revision.trials import Suggestion
from judgetrust.calibration.revision.versions import VersionHistory, version_history
from judgetrust.calibration.revision.weak_spots import WeakSpot, weak_spots
from judgetrust.judging.engine import Cost
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.rubric import Dimension
from judgetrust.storage.rubric_edits import reworded
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class DimensionRevision(VersionHistory):
    # Labels that were shown already, and how many of those came before this wording did.
    seen: int
    tuning: int
    # Labels whose verdicts stay hidden, so that they can still certify.
    fresh: int
    # Results of this run that could still be given a fresh label.
    unlabelled: int
    # Seen labels on which this version has no verdict: judge errors, or never asked.
    no_verdict: int
    disagreements: list[Disagreement]


@dataclass(frozen=True, kw_only=True)
class Revision:
    run: str
    judge: str
    # The file to edit, from the workspace's root. None for a recorded judge.
    rubric: str | None
    # A Python judge's own file, which is where its answers come from.
    source: str | None
    can_suggest: bool
    dimensions: list[DimensionRevision]
    weak_spots: list[WeakSpot]
    # Verdicts that were asked for just now and did not come.
    errors: int = 0
    causes: tuple[str, ...] = ()
    spent: Cost | None = None
    suggestions: tuple[Suggestion, ...] = ()
    # The edit that was tried, suggested or saved.
    diff: str = ""
    saved: bool = False
    notes: tuple[str, ...] = ()


def revise_run(
    asker: Asker,
    run: StoredRun,
    *,
    dimension: str | None = None,
    draft: Mapping[str, Dimension] | None = None,
    judge_again: bool = True,
) -> Revision:
    """`draft` is wording to try in place of the file's. The file is not changed."""
    store, saved = asker.store, asker.judge
    judge = with_wording(store, saved, draft) if draft else saved
    if draft:
        # The wording on file is what the draft is measured against.
        revise_run(asker, run, dimension=dimension)
    evidence = Evidence(store)
    seen = seen_labels(evidence, run, judge, dimension)
    asked = {
        each.name: to_judge_again(evidence, judge, each)
        for each in seen
        if judge_again and judge.is_watched
    }
    # One at a time: a label can be tuning on one dimension and fresh on another.
    for name in filter(asked.get, asked):
        asker.judge_run(run, judge, name, asked[name])
    if any(asked.values()):
        seen = seen_labels(evidence, run, judge, dimension)
    if not draft:
        record_seen(evidence, run, judge, seen)
    rubric = store.rubric_paths().get(judge.settings.rubric or "") if judge.is_watched else None
    return Revision(
        run=run.name,
        judge=judge.name,
        rubric=rubric.relative_to(store.root).as_posix() if rubric else None,
        source=judge.settings.python.rpartition(":")[0] if judge.settings.python else None,
        can_suggest=judge.kind == "model",
        dimensions=[_describe(evidence, judge, each, saved) for each in seen],
        weak_spots=weak_spots([each.comparison for each in seen]),
        errors=sum(
            row.verdict in ("error", "missing") and row.result in asked.get(each.name, ())
            for each in seen
            for row in each.rows
        ),
        notes=_notes(run, seen),
    )


def rubric_name(judge: Judge) -> str:
    """The rubric whose wording this judge is given."""
    if judge.kind in ("model", "python") and judge.settings.rubric:
        return judge.settings.rubric
    raise JudgetrustError(
        f"{judge.name} is a {judge.kind} judge, so its wording cannot be changed from here. "
        "Revise a judge that has `rubric:` and `model:` or `python:` in its file in judges/."
    )


def with_wording(store: Store, judge: Judge, dimensions: Mapping[str, Dimension]) -> Judge:
    rubric = reworded(store.rubric(rubric_name(judge)), dimensions)
    return load_judge(store, judge.name, rubric=rubric)


def _describe(evidence: Evidence, judge: Judge, seen: Seen, saved: Judge) -> DimensionRevision:
    comparison = seen.comparison
    on_file = saved.questions[seen.name].version if saved.is_watched else None
    history = version_history(evidence.history, judge, comparison, seen.results, against=on_file)
    visible = narrowed(comparison, seen.rows)
    return DimensionRevision(
        **vars(history),
        seen=len(seen.rows),
        tuning=sum(row.tuning for row in seen.rows),
        fresh=seen.fresh,
        unlabelled=comparison.verdicts.total() - len(comparison.rows),
        no_verdict=sum(row.verdict in ("error", "missing") for row in seen.rows),
        disagreements=worst_first(find_disagreements(comparison.run, judge, [visible])),
    )


def _notes(run: StoredRun, seen: list[Seen]) -> tuple[str, ...]:
    notes = [run.info.note] if run.info.note else []
    if any(each.comparison.labels.by_model for each in seen):
        notes.append(MODEL_LABELLED)
    return tuple(notes)
