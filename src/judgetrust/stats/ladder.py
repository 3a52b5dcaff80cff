"""How many labels show that an error rate is under a limit, however often one looks.

Picture a judge whose error rate is exactly the limit. Rung k of the ladder is the first number of
labels at which "k errors so far" may be accepted, such that the chance of this judge being accepted
on any of rungs 0..k is at most alpha (k+1)/(k+2). Over all rungs it thus stays under alpha.
"""

import math
from bisect import bisect_left
from functools import cache, lru_cache

import numpy as np

from judgetrust.stats.binomial import log_ratios, normalised
from judgetrust.stats.estimate import Floats

EXACT_RUNGS = 16_384
_NEGLIGIBLE = 1e-24


def labels_to_show(errors: int, limit: float, alpha: float) -> int:
    """The fewest labels among which this many errors still show a rate under the limit.

    Exact below EXACT_RUNGS errors. From there on it is a bound that takes no time to find, keeps
    the same guarantee, and asks for under 1% more labels.
    """
    if errors < 0 or not 0 < limit <= 1 or not 0 < alpha < 1:
        raise ValueError(f"no ladder for {errors} errors, limit {limit} and alpha {alpha}")
    if limit == 1:
        return errors + 1
    if errors >= EXACT_RUNGS:
        return _safe_rung(errors, limit, alpha)
    # Lengths are powers of two, so a growing sample rebuilds the ladder only now and then.
    return _rungs(limit, alpha, 1 << max(4, int(errors).bit_length()))[errors]


def _allowance(errors: int, alpha: float) -> float:
    """What this rung adds to the chance that may be spent."""
    return alpha / ((errors + 1) * (errors + 2))


@lru_cache(maxsize=256)
def _rungs(limit: float, alpha: float, length: int) -> tuple[int, ...]:
    @cache
    def new_errors(labels: int) -> Floats:
        # Beyond this many, the chance is negligible; with a tiny limit, `labels` is huge.
        most = min(labels, math.ceil(3 * labels * limit) + 40)
        return normalised(log_ratios(labels, limit, most))

    rungs: list[int] = []
    labels, unspent = 0, 0.0
    waiting: Floats = np.ones(1)  # waiting[j]: the chance of errors + j errors, not yet accepted
    for errors in range(length):
        unspent += _allowance(errors, alpha)
        steps = max(0, errors + 1 - labels)
        # Nothing flows into the lowest cell, and each label keeps 1 - limit of it: jump ahead.
        if waiting[0] > unspent:
            decay = math.log(unspent / waiting[0]) / math.log1p(-limit)
            steps = max(steps, math.ceil(decay - 1e-9))
        waiting = np.convolve(waiting, new_errors(steps)).astype(np.float64, copy=False)
        labels += steps
        rungs.append(labels)
        unspent -= float(waiting[0])
        waiting = waiting[1:]
        if errors % 16 == 15:
            waiting = waiting[: np.flatnonzero(waiting > _NEGLIGIBLE)[-1] + 1]
    return tuple(rungs)


def _safe_rung(errors: int, limit: float, alpha: float) -> int:
    """The first n at which the chance of exactly this many errors fits the rung's own allowance.

    That chance includes paths that lower rungs accepted, so it can only overstate what is spent.
    """
    log_allowance = math.log(_allowance(errors, alpha))
    fixed = errors * math.log(limit) - math.lgamma(errors + 1)

    def fits(n: int) -> bool:
        orderings = math.lgamma(n + 1) - math.lgamma(n - errors + 1)
        return fixed + orderings + (n - errors) * math.log1p(-limit) <= log_allowance

    likeliest = math.ceil(errors / limit)
    return likeliest + bisect_left(range(likeliest, 2 * likeliest), True, key=fits)
