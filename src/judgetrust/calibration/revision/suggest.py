"""Has the judge's model propose wording, and tries each candidate."""

from itertools import chain

from judgetrust.calibration.asking import Asker, Request
from judgetrust.calibration.cells import verdict_class
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.revision.changes import Classes
from judgetrust.calibration.revision.proposals import propose
from judgetrust.calibration.revision.revise import Revision, with_wording
from judgetrust.calibration.revision.seen import Seen, seen_labels
from judgetrust.calibration.revision.trials import Suggestion, best_of, split_labels, weigh
from judgetrust.records.rubric import ASSERTIONS


def suggest_wording(asker: Asker, revision: Revision) -> list[Suggestion]:
    """One for each dimension that has disagreements.

    Only the labels that `revision` has shown take part. So each is a tuning label for any wording
    that comes of this, and fresh labels stay fresh.
    """
    run, evidence = asker.store.run(revision.run), Evidence(asker.store)
    names = {each.dimension for each in revision.dimensions if each.disagreements} - {ASSERTIONS}
    return [
        _suggest(asker, evidence, seen)
        for seen in seen_labels(evidence, run, asker.judge)
        if seen.name in names
    ]


def _suggest(asker: Asker, evidence: Evidence, seen: Seen) -> Suggestion:
    run, question = seen.comparison.run, seen.comparison.question
    split = split_labels(seen.rows)
    used = [row.result for row in split.cases + split.held_out]
    candidates = []
    for wording, idea in propose(asker, seen.comparison, split.cases):
        reworded = with_wording(asker.store, asker.judge, {seen.name: wording})
        # Wording that was on file when these labels were shown would count them as fresh.
        if not evidence.exposure.tuning(run.name, reworded.questions[seen.name]).issuperset(used):
            continue
        verdicts = chain(*asker.ask([Request([seen.name], list(run.results(used)))], reworded))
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
