"""Every command that writes, killed or out of disk part of the way through, then run again."""

import json
import os
import re
import shutil
import signal

import pytest

from judgetrust import Workspace
from tests.builders import write
from tests.faults.sabotage import sabotaged

# Set this higher to strike at every write.
STRIKES = int(os.environ.get("JUDGETRUST_TEST_STRIKES", "2"))

ALL_OR_NOTHING = (
    "import results results.jsonl --run new",
    "import labels labels.csv --run example",
    "import verdicts verdicts.csv --run example",
)
COMMANDS = (
    *ALL_OR_NOTHING,
    "init --example .",
    "judge example --judge fresh",
    "calibrate",
    "grade example --judge evidence",
    "audit example --judge believer --probe --only claim",
    "drift --judge believer",
    "revise example --judge believer",
    "report",
    "export",
    "failures add Forgot. --layer context",
    "run quick --name trial",
)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    workspace = Workspace.init(tmp_path_factory.mktemp("template"), example=True)
    rows = [f"r0{n},extra,{name},yes" for n in (1, 2) for name in "abc"]
    write(workspace, "labels.csv", "\n".join(["item,dimension,labeler,label", *rows]))
    write(workspace, "verdicts.csv", "\n".join(["item,dimension,judge,verdict", *rows]))
    write(workspace, "results.jsonl", json.dumps({"id": "a", "input": "Go.", "output": "Gone."}))
    write(workspace, "judges/fresh.yaml", "{rubric: coding, python: 'judges/believer.py:decide'}")
    suite = "{agent: {command: cat}, tasks: [{id: t, prompt: Go., check: ['true']}]}"
    write(workspace, "suites/quick/suite.yaml", suite)
    # Left for `init` to put back.
    shutil.rmtree(workspace.root / "suites" / "example")
    return workspace.root


def contents(root):
    """Every line of every file, without the times and the hashes that follow from them."""
    varying = re.compile(
        r'"(at|created|seconds|result_hash|id)": ?("[^"]*"|[\d.e-]+)|\d{4}-\d\d-\d\dT[\d:.]+'
    )
    files = (path for path in root.glob("[!.]*/**/[!.]*") if path.is_file())
    return {
        (path.relative_to(root).as_posix(), varying.sub("", line))
        for path in (*files, *root.glob("failures.jsonl"))
        for line in path.read_text(encoding="utf-8").split("\n")
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_is_lost_and_a_second_try_finishes_the_job(template, tmp_path, command):
    before = contents(template)
    clean = sabotaged(shutil.copytree(template, tmp_path / "clean"), command)
    after = contents(tmp_path / "clean")
    assert (clean.code, clean.errors) == (0, "")
    assert after > before

    landed = 0
    for at in sorted({1 + clean.writes * n // (STRIKES + 1) for n in range(1, STRIKES + 1)}):
        for strike in ("kill", "full disk"):
            root = shutil.copytree(template, tmp_path / f"{strike} {at}")
            struck = sabotaged(root, command, strike=strike, at=at)
            # Verdicts are written in batches, so how many writes there are depends on timing.
            if struck.writes < at:
                continue
            landed += 1
            Workspace(root)
            if strike == "kill":
                assert struck.code == -signal.SIGKILL
            elif contents(root) != after:
                assert (struck.code, "The disk is full" in struck.errors) == (2, True), (
                    struck.errors
                )
            assert contents(root) >= before
            if command in ALL_OR_NOTHING:
                assert contents(root) in (before, after)
            again = sabotaged(root, command)
            if "grade it again" in again.errors:
                again = sabotaged(root, "grade trial")
            assert again.code == 0
            assert not after - contents(root)
    assert landed
