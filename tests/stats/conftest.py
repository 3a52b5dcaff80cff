import dataclasses

import pytest


@pytest.fixture
def assert_estimate():
    """Check a figure to four places, and the ends of its interval to within the draws' noise."""

    def check(estimate, value, low, high):
        assert estimate.value == pytest.approx(value, abs=5e-5)
        assert (estimate.low, estimate.high) == pytest.approx((low, high), abs=0.015)
        assert {type(number) for number in dataclasses.astuple(estimate)} == {float}

    return check
