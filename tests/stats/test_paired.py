from itertools import product

import pytest

from judgetrust.stats.paired import mean_change, rise_test

FAILS = [False, False, False]


def test_each_steady_failure_that_turns_is_a_one_in_four_chance():
    assert rise_test([(FAILS, True)] * 4 + [(FAILS, False)] * 50) == pytest.approx(0.25**4)


def test_no_rise_is_no_evidence():
    assert rise_test([]) == 1
    assert rise_test([([True, True, True], False)] * 20) == 1


def test_it_equals_trying_every_verdict_as_the_copy():
    results = [(FAILS, True), ([True, False, False], True), ([True, True], False), ([False], True)]
    choices = list(product(*([*repeats, copy] for repeats, copy in results)))
    assert rise_test(results) == pytest.approx(sum(sum(c) >= 3 for c in choices) / len(choices))


def test_the_mean_change_is_never_a_point():
    change = mean_change([0] * 20)
    assert change.low < change.value == 0 < change.high
    assert mean_change([1, 1, 0, -1]).value == pytest.approx(0.25)
    assert mean_change([]) is None
