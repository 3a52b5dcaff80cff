from itertools import product

import numpy as np
import pytest
from scipy import stats

from judgetrust.stats.significance import (
    difference_of_proportions,
    fisher_exact,
    flip_test,
    holm,
    mcnemar,
    sign_flip_test,
)

FLIPPED = ([True] * 3, False)
STEADY = ([True] * 3, True)


def test_reference_values():
    assert mcnemar(7, 1) == 0.0703125
    assert flip_test([FLIPPED] * 4 + [([True, True, False], True)]) == 0.015625


def test_no_data_is_no_evidence():
    assert mcnemar(0, 0) == flip_test([]) == fisher_exact(0, 0, 0, 0) == 1
    assert flip_test([STEADY, ([], True)]) == sign_flip_test(np.zeros(3)) == 1
    assert holm([]) == []
    assert difference_of_proportions(0, 0, 1, 2) is difference_of_proportions(1, 2, 0, 0) is None


@pytest.mark.parametrize(("up", "down"), [(0, 9), (5, 5), (12, 30), (50_000, 50_700)])
def test_mcnemar_is_the_binomial_test(up, down):
    assert mcnemar(up, down) == pytest.approx(stats.binomtest(up, up + down).pvalue)


def test_flip_test_equals_trying_each_verdict_as_the_new_one():
    rng = np.random.default_rng(0)
    for _ in range(50):
        anchors = [(rng.random(rng.integers(2, 6)) < 0.7).tolist() for _ in range(5)]
        options = [[anchor.count(not new) for new in anchor] for anchor in anchors]
        observed = sum(option[-1] for option in options)
        expected = np.mean([sum(choice) >= observed for choice in product(*options)])
        assert flip_test((a[:-1], a[-1]) for a in anchors) == pytest.approx(expected)


def test_a_noisy_judge_that_has_not_changed_rarely_raises_an_alarm():
    rng = np.random.default_rng(0)
    checks = (rng.random((400, 100, 4)) < rng.beta(0.5, 0.3, (400, 100, 1))).tolist()
    alarms = [flip_test((a[:3], a[3]) for a in anchors) <= 0.05 for anchors in checks]
    assert np.mean(alarms) <= 0.06


def test_overwhelming_drift_underflows_to_zero():
    assert flip_test([FLIPPED] * 20_000) == 0


def test_sign_flips_equal_trying_every_sign():
    rng = np.random.default_rng(0)
    signs = np.array(list(product([1, -1], repeat=10)))
    for index in range(40):
        thirds = (rng.integers(0, 4, 10) / 3) - (rng.integers(0, 4, 10) / 3)
        differences = thirds if index % 2 else rng.normal(0.3, 1, 10)
        expected = np.mean(abs(signs @ differences) >= abs(differences.sum()) - 1e-9)
        assert sign_flip_test(differences) == pytest.approx(expected)


def test_sign_flips_on_single_trials_are_mcnemar():
    assert sign_flip_test(np.repeat([1.0, -1.0], [520, 450])) == pytest.approx(mcnemar(520, 450))


def test_sign_flips_on_many_different_values_approach_the_t_test():
    differences = np.random.default_rng(0).normal(0.005, 1, 100_000)
    expected = stats.ttest_1samp(differences, 0).pvalue
    assert sign_flip_test(differences) == pytest.approx(expected, rel=0.01)


def test_fisher_agrees_with_scipy():
    tables = np.random.default_rng(0).integers(0, 12, (150, 4)).tolist()
    for a, b, c, d in [*tables, (0, 0, 3, 4), (60_000, 40_000, 59_500, 40_500)]:
        expected = stats.fisher_exact([[a, b], [c, d]]).pvalue
        assert fisher_exact(a, b, c, d) == pytest.approx(expected)


def test_holm_keeps_the_order_and_never_reverses_a_ranking():
    assert holm([0.04, 0.01, 0.03, 0.7, 0.6]) == [0.12, 0.05, 0.12, 1, 1]


def test_difference_of_proportions_is_first_minus_second(assert_estimate):
    margin = 1.96 * (0.6 * 0.4 / 500 + 0.3 * 0.7 / 400) ** 0.5
    assert_estimate(difference_of_proportions(300, 500, 120, 400), 0.3, 0.3 - margin, 0.3 + margin)


def test_equal_small_groups_may_still_differ():
    estimate = difference_of_proportions(0, 5, 0, 5)
    assert estimate.low < -0.2 < estimate.value == 0 < 0.2 < estimate.high
