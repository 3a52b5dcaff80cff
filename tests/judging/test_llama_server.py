"""A real OpenAI-compatible server with a real, very small model."""

import os

import pytest

from tests.builders import label, result

PORT = os.environ.get("JUDGETRUST_TEST_LLAMA_PORT")

pytestmark = pytest.mark.skipif(
    not PORT, reason="needs llama-server: run the tests through .ci/llama.sh"
)


@pytest.fixture
def local(scene):
    scene.rubric(done={"question": "Is the sum right?"})
    scene.model(
        model="openai/smollm2",
        base_url=f"http://127.0.0.1:{PORT}/v1",
        temperature=0,
        max_tokens=500,
        concurrency=1,
    )
    return scene


def test_it_gives_verdicts_and_calibration_does_not_trust_them(local):
    right = {n: n % 2 == 0 for n in range(1, 7)}
    sums = [
        result(str(n), input=f"What is {n} + {n}?", output=str(2 * n if good else 2 * n + 5))
        for n, good in right.items()
    ]
    run = local.run(sums)
    found = local.judge()
    assert found.verdicts >= 4, found.causes
    assert found.missing == 0
    assert (found.cost.output > 0, found.cost.usd) == (True, None)
    assert {line.model for line in local.lines()} == {"smollm2"}
    truth = {str(n): "yes" if good else "no" for n, good in right.items()}
    label(local.workspace, run, truth, random=True)
    (calibration,) = local.workspace.calibrate("r").calibrations
    assert calibration.status != "trusted"
    # Six labels could certify no judge, so show too that this one gives no cause for trust.
    assert calibration.counts.true_pass + calibration.counts.true_fail <= 4
    assert not local.workspace.gate("j").passed


def test_its_overflow_is_a_judge_error_that_names_the_size(local):
    local.run([result("long", output="one two three " * 4000)])
    assert local.judge().errors == 1
    assert "too large" in local.verdict().error
    assert "8192" in local.verdict().error
