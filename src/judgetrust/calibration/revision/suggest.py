"""Has the judge's model propose wording, and tries each candidate."""

from judgetrust.calibration.cells import verdict_class
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.revision.changes import Classes
from judgetrust.calibration.revision.proposals import propose
from judgetrust.calibration.revision.revise import Revision, with_wording
from judgetrust.calibration.revision.seen import Seen, seen_labels
from judgetrust.calibration.revision.trials import Suggestion, best_of, split_labels, weigh
from judgetrust.judging.judges import Judge, load_judge
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.storage.store import Store


def suggest_wording(
    store: Store, revision: Revision, *, progress: Progress = no_progress
) -> list[Suggestion]:
    """One for each dimension that has disagreements.

    Only the labels that `revision` has shown take part. So each is a tuning label for any wording
    that comes of this, and fresh labels stay fresh.
    """
    judge, run = load_judge(store, revision.judge), store.run(revision.run)
    evidence = Evidence(store)
    names = {each.dimension for each in revision.dimensions if each.disagreements} - {ASSERTIONS}
    return [
        _suggest(evidence, judge, seen, progress)
        for seen in seen_labels(evidence, run, judge)
        if seen.name in names
    ]


def _suggest(evidence: Evidence, judge: Judge, seen: Seen, progress: Progress) -> Suggestion:
    from judgetrust.judging.engine import ask

    store, run, question = evidence.store, seen.comparison.run, seen.comparison.question
    split = split_labels(seen.rows)
    used = [row.result for row in split.cases + split.held_out]
    candidates = []
    for wording, idea in propose(store, judge, seen.comparison, split.cases):
        reworded = with_wording(store, judge, {seen.name: wording})
        # Wording that was on file when these labels were shown would count them as fresh.
        if not evidence.exposure.tuning(run.name, reworded.questions[seen.name]).issuperset(used):
            continue
        verdicts = ask(
            store, reworded, list(run.results(used)), dimensions=[seen.name], progress=progress
        )
        classes: Classes = {v.result: verdict_class(v.answer, question.passes_on) for v in verdicts}
        candidates.append(weigh(wording, idea, split, classes))
    return Suggestion(
        dimension=seen.name,
        replaces=question.version,
        cases=len(split.cases),
        held_out=len(split.held_out),
        tested=split.is_a_test,
        candidates=candidates,
        chosen=best_of(candidates),
    )
