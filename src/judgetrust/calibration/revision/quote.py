"""What a revision would cost, worked out with no key and no call."""

from collections.abc import Mapping

from judgetrust.calibration.asking import Asker, Quote, Request
from judgetrust.calibration.comparison import Evidence
from judgetrust.calibration.revision.proposals import MOST_CANDIDATES, MOST_PROMPT_TOKENS
from judgetrust.calibration.revision.revise import with_wording
from judgetrust.calibration.revision.seen import Seen, seen_labels, to_judge_again
from judgetrust.calibration.revision.trials import MOST_CASES, MOST_HELD_OUT
from judgetrust.judging.engine import Cost, judge_run
from judgetrust.records.rubric import ASSERTIONS, Dimension
from judgetrust.storage.runs import StoredRun


def quote_revision(
    asker: Asker,
    run: StoredRun,
    dimension: str | None,
    *,
    draft: Mapping[str, Dimension] | None = None,
    suggest: bool = False,
) -> Quote:
    """Suggestions are priced at their most: the model decides how many there are to try."""
    store, saved = asker.store, asker.judge
    verdicts, cost = 0, Cost()
    if not saved.is_watched:
        return Quote(judge=saved.name, verdicts=verdicts, estimate=cost)
    evidence = Evidence(store)
    for seen in seen_labels(evidence, run, saved, dimension):
        asked = [(saved, lacking := to_judge_again(evidence, saved, seen))]
        if draft:
            asked.append((with_wording(store, saved, draft), seen.results))
        for judge, ids in filter(lambda pair: pair[1], asked):
            dry = judge_run(store, run, judge, only=ids, dimensions=[seen.name], dry_run=True)
            verdicts += dry.missing + dry.errors
            cost += dry.estimate or Cost()
        if suggest and seen.name != ASSERTIONS and (lacking or _has_disagreements(seen)):
            ids = {row.result for row in seen.rows[: MOST_CASES + MOST_HELD_OUT]}
            trial = Request([seen.name], list(run.results(ids)))
            trials = asker.quote([trial] * MOST_CANDIDATES)
            verdicts += trials.verdicts
            cost += trials.estimate + asker.most_to_complete(MOST_PROMPT_TOKENS)
    return Quote(judge=saved.name, verdicts=verdicts, estimate=cost)


def _has_disagreements(seen: Seen) -> bool:
    return any(row.is_compared and row.verdict != row.label for row in seen.rows)
