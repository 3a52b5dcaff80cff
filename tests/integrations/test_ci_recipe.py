import re
import shlex
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.integrations.pages import code_in

WORKFLOWS = code_in("ci.md", "yaml")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("workflow", WORKFLOWS, ids=["gate", "drift"])
def test_actionlint_accepts_it(workflow):
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_its_commands_work(judges, cli):
    jobs = [job for text in WORKFLOWS for job in YAML(typ="safe").load(text)["jobs"].values()]
    scripts = "\n".join(step.get("run", "") for job in jobs for step in job["steps"])
    gate, drift = (
        shlex.split(line) for line in re.findall(r"^judgetrust ([^|\n]+)", scripts, re.M)
    )

    def run(command, judge, *more):
        return cli(*(judge if word == "claude" else word for word in command), *more).code

    assert [run(gate, judge) for judge in ("trusted", "unproven", "rejected")] == [0, 1, 1]
    assert run(drift, "trusted", "--dry-run") == 0
