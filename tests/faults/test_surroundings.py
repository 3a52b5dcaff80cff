"""Read-only folders, unusual paths and old locales."""

import os
import shutil
import subprocess
import sys

import pytest

from judgetrust import Workspace
from tests.builders import write


def judgetrust(root, *arguments, prefix=(), **variables):
    command = [*prefix, sys.executable, "-m", "judgetrust", *arguments]
    environment = os.environ | variables
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, encoding="utf-8")


@pytest.fixture
def example(tmp_path):
    return Workspace.init(tmp_path / "my evals – Zoë 评测", example=True)


def test_a_read_only_checkout_can_be_gated_and_says_why_it_cannot_be_written(example):
    # Root may write anywhere until it gives up the right to.
    prefix = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    if prefix and not shutil.which("setpriv"):
        pytest.skip("running as root, without setpriv to drop its rights")
    example.calibrate()
    shutil.rmtree(example.root / ".judgetrust")
    subprocess.run(["chmod", "-R", "a-w", example.root], check=True)
    try:
        gate = ("gate", "--judge", "evidence", "--dimension", "weakened_tests")
        assert judgetrust(example.root, *gate, prefix=prefix).returncode == 0
        assert judgetrust(example.root, "calibrate", prefix=prefix).returncode == 0
        refused = judgetrust(example.root, "export", prefix=prefix)
    finally:
        subprocess.run(["chmod", "-R", "u+w", example.root], check=True)
    assert refused.returncode == 2
    assert "Permission denied. Check its permissions" in refused.stderr


def test_paths_and_names_may_hold_spaces_and_any_letters(example, cli, monkeypatch):
    monkeypatch.chdir(example.root / "rubrics")
    assert cli("run", "example", "--name", "夜间 run", "--trials", "1").code == 0
    for command in ("calibrate", "report", "export"):
        assert cli(command, "夜间 run").code == 0
    assert (example.root / "reports" / "夜间 run.html").is_file()


ASCII_ONLY = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_a_locale_that_is_not_utf8_loses_no_text(workspace):
    write(workspace, "results.csv", "id,input,output\n第一,任务,完成\n")
    write(workspace, "verdicts.csv", "item,dimension,judge,verdict,reason\n第一,done,j,yes,很好\n")
    write(workspace, "labels.csv", "item,dimension,labeler,label\n第一,done,first,no\n")
    for kind in ("results", "verdicts", "labels"):
        command = ("import", kind, f"{kind}.csv", "--run", "r")
        assert judgetrust(workspace.root, *command, **ASCII_ONLY).returncode == 0
    assert "很好" in judgetrust(workspace.root, "calibrate", "--json", **ASCII_ONLY).stdout
    assert "false done" in judgetrust(workspace.root, "calibrate", **ASCII_ONLY).stdout

    write(workspace, "labels.csv", "item,dimension,labeler,label\n第一,done,Zoë,no\n")
    refused = judgetrust(workspace.root, *command, **ASCII_ONLY)
    assert (refused.returncode, "PYTHONUTF8=1" in refused.stderr) == (2, True)
    assert len(Workspace().store.labels()) == 1
