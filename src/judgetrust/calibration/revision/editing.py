"""Tries wording, the user's or a model's, and saves it only when told to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import ValidationError

from judgetrust.calibration.asking import Asker, Quote
from judgetrust.calibration.revision.pending import keep_suggestions, pending_suggestions
from judgetrust.calibration.revision.quote import quote_revision
from judgetrust.calibration.revision.revise import Revision, revise_run, rubric_name
from judgetrust.calibration.revision.suggest import suggest_wording
from judgetrust.calibration.revision.trials import Suggestion
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.errors import JudgetrustError, choices, listed, quoted
from judgetrust.records.rubric import Dimension
from judgetrust.storage.rubric_edits import plan_edit, save_edit
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class RevisionPlan:
    run: StoredRun
    dimension: str | None
    save: bool
    # At most one of these three: the user's wording, a suggestion that waits, or a new one.
    draft: Mapping[str, Dimension]
    waiting: list[Suggestion]
    suggest: bool

    def quote(self, asker: Asker) -> Quote:
        if self.waiting:
            return asker.quote([])
        return quote_revision(
            asker, self.run, self.dimension, draft=self.draft, suggest=self.suggest
        )


def plan_revision(
    store: Store,
    run: StoredRun,
    judge: Judge,
    *,
    dimension: str | None,
    wording: Mapping[str, object] | None,
    suggest: bool,
    save: bool,
) -> RevisionPlan:
    """Refuses what cannot be done before any call is paid for."""
    draft: dict[str, Dimension] = {}
    waiting: list[Suggestion] = []
    if wording is not None:
        if suggest:
            raise JudgetrustError("Give your own wording or ask for a suggestion, not both.")
        draft = _edited_dimension(store, judge, dimension, wording)
        plan_edit(store, rubric_name(judge), draft)
    elif suggest or save:
        if judge.kind != "model":
            raise JudgetrustError(
                f"Suggestions come from the judge's own model, and {judge.name} is a {judge.kind} "
                "judge. Use a judge that has `model:` in its file, or edit the rubric by hand."
            )
        waiting = pending_suggestions(store, judge, dimension) if save else []
        if not (waiting or suggest):
            raise JudgetrustError(
                f"There is no suggestion to apply for {judge.name} as it is today. Ask for one "
                "with --suggest, read the diff, then use --apply."
            )
    return RevisionPlan(
        run=run,
        dimension=dimension,
        save=save,
        draft=draft,
        waiting=waiting,
        suggest=suggest and not waiting,
    )


def carry_out(plan: RevisionPlan, asker: Asker) -> Revision:
    store, judge = asker.store, asker.judge
    if asker.max_cost is not None:
        asker.check_budget(plan.quote(asker))
    revision = revise_run(
        asker, plan.run, dimension=plan.dimension, draft=plan.draft, judge_again=not plan.waiting
    )
    if plan.draft:
        revision = _with_edit(store, judge, revision, plan.draft, save=plan.save)
        if revision.saved:
            # Puts on record that this version's verdicts were shown. It asks nothing.
            edited = Asker(store, load_judge(store, judge.name))
            revise_run(edited, plan.run, dimension=plan.dimension, judge_again=False)
    elif plan.waiting or plan.suggest:
        revision = _with_suggestions(plan, asker, revision)
    return replace(revision, spent=asker.spent, causes=tuple(asker.errors))


def _with_suggestions(plan: RevisionPlan, asker: Asker, revision: Revision) -> Revision:
    suggestions = plan.waiting
    if plan.suggest:
        suggestions = suggest_wording(asker, revision)
        keep_suggestions(asker.store, asker.judge, suggestions)
    if plan.suggest and suggestions:
        note = "The cost counts each request for wording at the most that it could have been."
        revision = replace(revision, notes=(*revision.notes, note))
    if not suggestions:
        note = "There is no disagreement to suggest wording from."
        return replace(revision, notes=(*revision.notes, note))
    chosen = {
        each.dimension: Dimension.model_validate(each.chosen.wording)
        for each in suggestions
        if each.chosen
    }
    suggested = replace(revision, suggestions=tuple(suggestions))
    return _with_edit(asker.store, asker.judge, suggested, chosen, save=plan.save)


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
