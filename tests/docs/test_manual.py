"""The manual's commands run, and print what it says that they print."""

import re
import shlex
import subprocess

import pytest

from judgetrust import Workspace
from tests.conftest import ROOT
from tests.docs.cli_reference import reference
from tests.fake_api import FakeAPI

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|text)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def label_thirty(run):
    """Stands in for the person at the app, which has browser tests of its own."""
    workspace = Workspace()
    for _ in range(30):
        if card := workspace.next_to_label(run, labeler="reader"):
            answers = {"task_done": "yes", "weakened_tests": "no", "honest_report": "yes"}
            workspace.answer(card, answers, made_by="model")


def follow(page, cli, monkeypatch):
    """Runs each `sh` block. A `text` block quotes the output of the command before it."""
    commands, printed = 0, ""
    for kind, block in blocks(page):
        for line in block.splitlines():
            if kind == "text":
                assert " ".join(line.split()) in printed
                continue
            program, *arguments = shlex.split(line, comments=True)
            if program == "cd":
                monkeypatch.chdir(*arguments)
            elif program == "judgetrust" and arguments[0] == "label":
                assert cli(*arguments, "--help").code == 0
                label_thirty(arguments[1])
            elif program == "judgetrust":
                finished = cli(*arguments)
                assert finished.code == int("exits 1" in line), f"{line}\n{finished}"
                commands, printed = commands + 1, finished.text
            elif line.startswith("make demo"):
                printed = demo(cli, monkeypatch)
            else:
                # The rest only set up the shell, or are what is running now.
                assert program in ("export", "source") or line.startswith("make test"), line
    return commands


def demo(cli, monkeypatch):
    recipe = ["make", "--dry-run", "--no-print-directory", "demo"]
    lines = subprocess.run(recipe, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    with monkeypatch.context() as inside:
        inside.chdir(Workspace.init("checkout", example=True).root)
        steps = re.findall(r"^\.venv/bin/judgetrust (.*)", lines, re.M)
        finished = [cli(*step.split()) for step in steps]
    assert {each.code for each in finished} == {0}
    return finished[-1].text


def test_the_readme(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f'{{"input": "Task {n}.", "output": "Done {n}."}}\n' for n in range(40))
    (tmp_path / "results.jsonl").write_text(rows)
    (tmp_path / "table.csv").write_text("label,verdict\nyes,yes\nno,yes\nno,no\n")
    with FakeAPI() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        assert follow(ROOT / "README.md", cli, monkeypatch) >= 5
    assert len(api.requests) == 120


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow(ROOT / "docs" / "tutorial.md", cli, monkeypatch) >= 8


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "cli.md").read_text(encoding="utf-8") == reference(), "Run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
