"""Tries wording, the user's or a model's, and saves it only when told to."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from judgetrust.calibration.revision.pending import keep_suggestions, pending_suggestions
from judgetrust.calibration.revision.revise import Revision, revise_run, rubric_name
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.errors import JudgetrustError, choices, listed, quoted
from judgetrust.records.progress import Progress
from judgetrust.records.rubric import Dimension
from judgetrust.storage.rubric_edits import plan_edit, save_edit
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


def try_wording(
    store: Store,
    run: StoredRun,
    name: str,
    dimension: str | None,
    wording: Mapping[str, object],
    *,
    save: bool,
    progress: Progress,
) -> Revision:
    judge = load_judge(store, name)
    draft = _edited_dimension(store, judge, dimension, wording)
    # Before any call is paid for, so that a file which cannot be edited is refused at once.
    plan_edit(store, rubric_name(judge), draft)
    tried = revise_run(store, run, name, dimension=dimension, draft=draft, progress=progress)
    revision = _with_edit(store, judge, tried, draft, save=save)
    if revision.saved:
        # Puts on record that this version's verdicts were shown. It asks nothing.
        revise_run(store, run, name, dimension=dimension, judge_again=False)
    return revision


def try_suggestions(
    store: Store,
    run: StoredRun,
    name: str,
    dimension: str | None,
    *,
    ask: bool,
    save: bool,
    progress: Progress,
) -> Revision:
    from judgetrust.calibration.revision.suggest import suggest_wording

    judge = load_judge(store, name)
    if judge.kind != "model":
        raise JudgetrustError(
            f"Suggestions come from the judge's own model, and {name} is a {judge.kind} judge. "
            "Use a judge that has `model:` in its file, or edit the rubric by hand."
        )
    suggestions = pending_suggestions(store, judge, dimension) if save else []
    if not suggestions and not ask:
        raise JudgetrustError(
            f"There is no suggestion to apply for {name} as it is today. Ask for one with "
            "--suggest, read the diff, then use --apply."
        )
    revision = revise_run(
        store, run, name, dimension=dimension, judge_again=not suggestions, progress=progress
    )
    if not suggestions:
        suggestions = suggest_wording(store, revision, progress=progress)
        keep_suggestions(store, judge, suggestions)
    if not suggestions:
        note = "There is no disagreement to suggest wording from."
        return replace(revision, notes=(*revision.notes, note))
    chosen = {
        each.dimension: Dimension.model_validate(each.chosen.wording)
        for each in suggestions
        if each.chosen
    }
    suggested = replace(revision, suggestions=tuple(suggestions))
    return _with_edit(store, judge, suggested, chosen, save=save)


def _with_edit(
    store: Store, judge: Judge, revision: Revision, wording: Mapping[str, Dimension], *, save: bool
) -> Revision:
    rubric = rubric_name(judge)
    others = [
        name
        for name in store.judge_paths()
        if name != judge.name
        and (settings := store.judge_settings(name))
        and settings.rubric == rubric
    ]
    diff = (save_edit if save else plan_edit)(store, rubric, wording).diff
    notes = revision.notes
    if diff and others:
        notes += (f"The rubric is shared: saving makes a new version of {listed(others)} too.",)
    return replace(revision, diff=diff, saved=save and bool(diff), notes=notes)


def _edited_dimension(
    store: Store, judge: Judge, name: str | None, wording: Mapping[str, object]
) -> dict[str, Dimension]:
    dimensions = store.rubric(rubric_name(judge)).dimensions
    if name is None or name not in dimensions:
        known = choices(name or "", dimensions, "dimensions")
        raise JudgetrustError(f"Say which dimension the wording is for. {known}")
    try:
        return {name: Dimension.model_validate(dimensions[name].model_dump() | dict(wording))}
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise JudgetrustError(
            f"The wording of {quoted(name)} is not valid at `{place}`: {first['msg']}. "
            f"The keys are: {', '.join(Dimension.model_fields)}."
        ) from None
