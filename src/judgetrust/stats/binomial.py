"""Binomial probabilities in plain numpy, because importing scipy takes longer than calibrating."""

import math

import numpy as np

from judgetrust.stats.estimate import Floats


def log_ratios(n: int, p: float, up_to: int) -> Floats:
    """log P(j) - log P(0) for j = 0..up_to successes in n tries, with 0 < p < 1."""
    j = np.arange(1, up_to + 1, dtype=np.float64)
    steps = np.log((n + 1 - j) / j) + math.log(p) - math.log1p(-p)
    return np.concatenate(([0.0], np.cumsum(steps)))


def probabilities(n: int, p: float) -> Floats:
    """P(0), P(1), ..., P(n) successes in n tries."""
    return normalised(log_ratios(n, p, n))


def normalised(log_weights: Floats) -> Floats:
    """Probabilities in proportion to exp(log_weights), without overflow."""
    weights: Floats = np.exp(log_weights - log_weights.max())
    return weights / float(weights.sum())
