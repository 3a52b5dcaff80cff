"""How far labellers agree with each other: the ceiling for any judge."""

from collections import Counter
from collections.abc import Iterable

from judgetrust.stats.counts import Counts, VerdictMix
from judgetrust.stats.estimate import Estimate
from judgetrust.stats.figures import estimate_figures


def pair_kappa(both_yes: int, only_first: int, only_second: int, both_no: int) -> Estimate | None:
    """Cohen's kappa of two labellers. None with no shared result, or one answer throughout."""
    # Sorted, so that the same draws are used whichever labeller is named first.
    fewer, more = sorted((only_first, only_second))
    counts = Counts(both_yes, fewer, more, both_no)
    return estimate_figures(counts, VerdictMix(both_yes + fewer, more + both_no)).kappa


def krippendorff_alpha(votes: Iterable[tuple[int, int]]) -> float | None:
    """Krippendorff's alpha, from the (yes, no) votes on each result.

    Results with fewer than two votes are left out. None when the rest hold only one answer.
    """
    all_yes = all_no = 0
    disagreement = 0.0
    for (yes, no), results in sorted(Counter(votes).items()):
        if yes + no >= 2:
            all_yes += results * yes
            all_no += results * no
            disagreement += results * yes * no / (yes + no - 1)
    if not (all_yes and all_no):
        return None
    return float(1 - disagreement * (all_yes + all_no - 1) / (all_yes * all_no))
