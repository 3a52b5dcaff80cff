"""The same results judged twice: did a change to them move the verdicts?"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from judgetrust.stats.binomial import probabilities
from judgetrust.stats.estimate import DRAWS, Estimate, Floats, from_draws, generator


def rise_test(results: Iterable[tuple[Sequence[bool], bool]]) -> float:
    """Exact and one-sided: do altered copies pass more often than repeats of the originals do?

    Each result is (passes of the original, pass of the copy). If the alteration does nothing, any
    of those verdicts could have been the copy's. So a judge's noise is never taken for a bias.
    """
    observed = 0
    mixed: Counter[float] = Counter()
    for repeats, altered in results:
        share = (sum(repeats) + altered) / (len(repeats) + 1)
        if 0 < share < 1:
            mixed[share] += 1
            observed += altered
    chances: Floats = np.ones(1)
    for share, count in sorted(mixed.items()):
        chances = np.convolve(chances, probabilities(count, share)).astype(np.float64, copy=False)
    return min(1.0, float(chances[observed:].sum())) if observed else 1.0


def mean_change(changes: Iterable[float]) -> Estimate | None:
    """The mean of paired changes in a share, each from -1 to 1. None when there are none.

    Half an imagined change at each end keeps the interval from shrinking to a point.
    """
    weights: dict[float, float] = dict(Counter(changes))
    if not weights:
        return None
    mean = sum(change * count for change, count in weights.items()) / sum(weights.values())
    for end in (-1.0, 1.0):
        weights[end] = weights.get(end, 0) + 0.5
    values = sorted(weights)
    shares = generator("mean change").dirichlet([weights[value] for value in values], DRAWS)
    return from_draws(mean, shares @ np.array(values))
