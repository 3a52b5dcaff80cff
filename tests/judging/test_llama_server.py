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
        # More than the schema's bounds allow, so no reply runs out of room.
        max_tokens=1500,
        timeout=600,
        concurrency=1,
    )
    return scene


def test_it_gives_verdicts_that_can_be_calibrated(local):
    """Nothing here depends on what the model answers, which differs from one CPU to the next."""
    sums = {"right": "4", "wrong": "9"}
    run = local.run(
        [result(id_, input="What is 2 + 2?", output=sum_) for id_, sum_ in sums.items()]
    )
    found = local.judge()
    assert (found.verdicts, found.cost.calls, found.cost.usd) == (2, 2, None), found.causes
    first, second = lines = local.lines()
    assert {line.model for line in lines} == {"smollm2"}
    assert all(line.explanation and line.tokens.output for line in lines)
    # The server reads the instructions once, and says so in a way that we understand.
    assert second.tokens.cache_read > second.tokens.input
    assert first.tokens.input + first.tokens.cache_read > 500
    label(local.workspace, run, {"right": "yes", "wrong": "no"}, random=True)
    (calibration,) = local.workspace.calibrate("r").calibrations
    passed = {line.result for line in lines if line.answer == "yes"}
    counts = calibration.counts
    assert (counts.true_pass, counts.false_done) == ("right" in passed, "wrong" in passed)
    assert (calibration.labelled, calibration.status) == (2, "unproven")


def test_its_overflow_is_a_judge_error_that_names_the_size(local):
    local.run([result("long", output="one two three " * 4000)])
    assert local.judge().errors == 1
    assert "too large" in local.verdict().error
    assert "8192" in local.verdict().error
