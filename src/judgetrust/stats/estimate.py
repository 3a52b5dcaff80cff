"""A figure with its 95% interval, and the seeded draws that intervals are read from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DRAWS = 20_000
_SEED = 1_729
_TAIL = DRAWS // 40  # 2.5% of the draws


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval: low <= value <= high."""

    value: float
    low: float
    high: float


def generator(stream: str) -> np.random.Generator:
    """The same numbers for the same name, so that a figure never moves between two looks.

    Quantities that must be independent of each other take different names.
    """
    return np.random.default_rng([_SEED, *stream.encode("utf-8")])


@lru_cache(maxsize=32)
def share_draws(successes: int, total: int, stream: str) -> Floats:
    """Plausible values of a share: Beta(successes + 1/2, failures + 1/2). Shared, so read-only."""
    if not 0 <= successes <= total:
        raise ValueError(f"{successes} of {total} is not a share")
    rng = generator(stream)
    # Two gammas are several times faster than numpy's beta when both counts are 0.
    hits = rng.standard_gamma(successes + 0.5, DRAWS)
    draws = hits / (hits + rng.standard_gamma(total - successes + 0.5, DRAWS))
    draws.flags.writeable = False
    return draws


def from_draws(value: float, draws: Floats) -> Estimate:
    """The middle 95% of the draws, widened to hold the value."""
    ordered = np.sort(draws)
    low, high = ordered[_TAIL - 1], ordered[-_TAIL]
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def proportion(successes: int, total: int) -> Estimate | None:
    """successes / total with Jeffreys' interval. None when there is nothing to divide by."""
    if total == 0:
        return None
    return from_draws(successes / total, share_draws(successes, total, "proportion"))


def mean_estimate(values: Iterable[float]) -> Estimate | None:
    """The mean of a quantity that cannot be negative, such as turns or cost. None when empty.

    Such quantities have a long upper tail, so the interval is that of a gamma distribution's
    mean: it stays above 0 and reaches further up than down. The spread is pooled with one
    imagined value that is as far from the mean as 0 is, so one value, or a few equal ones,
    give a wide interval and not a point. Only values that are all 0 give a point.
    """
    data = np.fromiter(values, dtype=np.float64)
    if data.size == 0:
        return None
    if not np.isfinite(data).all() or data.min() < 0:
        raise ValueError("a mean needs finite values that are 0 or more")
    mean = float(data.mean())
    if mean == 0:
        return Estimate(0.0, 0.0, 0.0)
    relative_variance = (1 + float(np.square(data / mean - 1).sum())) / max(1, data.size - 1)
    shape = data.size / relative_variance
    return from_draws(mean, mean * shape / generator("mean").standard_gamma(shape, DRAWS))
