import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from judgetrust import Workspace
from judgetrust.cli.main import main

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """No test may pick up a key or an address from the machine that it runs on."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def keep_main_module(monkeypatch):
    """Streamlit makes its script `__main__`, and any process started later would run it."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared")
    return folder


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace, with no rubrics, as the current folder."""
    root = tmp_path / "workspace"
    for folder in ("rubrics", "judges", "runs", "labels"):
        (root / folder).mkdir(parents=True)
    monkeypatch.chdir(root)
    return Workspace(root)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """The output on one line, so that wrapping does not matter."""
        return " ".join(self.out.split())


@pytest.fixture
def cli(capsys):
    """Runs a command in this process: cli("calibrate", "--json").json"""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
