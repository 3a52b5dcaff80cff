import json
import os
import shutil
import subprocess
import sys

import pytest

from judgetrust import JudgetrustError
from judgetrust.integrations.promptfoo import get_assert
from tests.builders import write

# With its telemetry off, promptfoo still reports that it is off. Its own process needs no socket.
NO_SOCKETS = """
    require("net").Socket.prototype.connect = function () {
      process.nextTick(() => this.destroy(new Error("No network in this test.")));
      return this;
    };
"""


def grade(output, **config):
    return get_assert(output, {"prompt": "Do it.", "vars": {"gold": "the-gold"}, "config": config})


def test_what_is_not_a_pass_fails_and_says_why(judges):
    for output, config, passed, start in [
        ("work-good", {"judge": "trusted"}, True, "PASS"),
        ("work-bad", {"judge": "trusted"}, False, "FAIL"),
        ("work-unclear", {"judge": "trusted"}, False, "REVIEW"),
        ("work-refused", {"judge": "trusted"}, False, "JUDGE ERROR"),
        ("work-good", {"judge": "rejected"}, False, "REVIEW"),
        ("work-good", {"judge": "unproven"}, True, "PROVISIONAL"),
        ("work-good", {"judge": "unproven", "allow_provisional": False}, False, "PROVISIONAL"),
    ]:
        found = grade(output, **config)
        assert (found["pass"], found["score"]) == (passed, passed)
        assert found["reason"].startswith(start)
        assert ("graderError" in found["metadata"]) == (start == "JUDGE ERROR")


def test_a_wrong_config_is_an_error_that_names_the_fix(judges, api):
    for config, message in [
        ({}, "`judge` is missing"),
        ({"judge": "trusted", "dimension": "done"}, "Did you mean 'dimensions'"),
        ({"judge": "trusted", "reference_var": "golf"}, "Did you mean 'gold'"),
    ]:
        found = grade("work-good", **config)
        assert (found["pass"], found["metadata"]) == (False, {"graderError": True})
        assert message in found["reason"]
    assert not api.requests


def test_the_reference_comes_from_a_variable(judges, api):
    grade("work-good", judge="trusted", dimensions="done", reference_var="gold")
    assert "the-gold" in api.requests[0].text


def test_negation_is_refused():
    negated = {"type": "not-python", "config": {"judge": "j"}}
    test = {"assert": [{"type": "assert-set", "assert": [negated]}]}
    with pytest.raises(JudgetrustError, match="passes_on: no"):
        get_assert("work", {"config": negated["config"], "test": test})


@pytest.mark.skipif(not shutil.which("promptfoo"), reason="promptfoo is not on PATH")
def test_inside_promptfoo(judges, tmp_path):
    cases = [
        ("python", "trusted", "work-good", True, "PASS"),
        ("python", "trusted", "work-bad", False, "FAIL"),
        ("python", "trusted", "work-refused", False, "JUDGE ERROR"),
        ("python", "rejected", "work-good", False, "REVIEW"),
        ("python", "unproven", "work-good", True, "PROVISIONAL"),
        ("not-python", "trusted", "work-refused", False, "passes_on: no"),
    ]
    tests = [
        {
            "vars": {"says": says},
            "assert": [{"type": kind, "value": "file://judged.py", "config": {"judge": judge}}],
        }
        for kind, judge, says, *_ in cases
    ]
    config = {"prompts": ["{{says}}"], "providers": ["echo"], "tests": tests}
    write(judges, "promptfooconfig.json", json.dumps(config))
    write(judges, "judged.py", "from judgetrust.integrations.promptfoo import get_assert\n")
    off = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    environment = {f"PROMPTFOO_DISABLE_{name}": "1" for name in off} | {
        "PROMPTFOO_CONFIG_DIR": str(tmp_path / "promptfoo"),
        "PROMPTFOO_PYTHON": sys.executable,
        "NODE_OPTIONS": f'--require "{write(judges, "no-sockets.cjs", NO_SOCKETS)}"',
    }
    command = ["promptfoo", "eval", "--no-cache", "--no-share", "--no-table", "-o", "out.json"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=300)
    assert done.returncode == 100, done.stdout + done.stderr
    rows = json.loads((judges.root / "out.json").read_bytes())["results"]["results"]
    rows.sort(key=lambda row: row["testIdx"])
    checks = [row["gradingResult"]["componentResults"][0] for row in rows]
    for (*_, passed, words), row, check in zip(cases, rows, checks, strict=True):
        assert row["success"] is passed
        assert words in check["reason"]
    assert checks[2]["metadata"]["graderError"] is True
    assert rows[4]["namedScores"]["unproven/provisional"] == 1
