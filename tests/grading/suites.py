"""Short ways to write suites and judges in tests."""

import json

from tests.builders import add_run, label, result, write

JUDGE = """
from pathlib import Path

def decide(result, dimension, assertion=""):
    with Path(__file__).with_name("calls.txt").open("a", encoding="utf-8") as calls:
        calls.write(f"{dimension} {assertion} {result.output}\\n")
    if "crash" in result.output:
        raise RuntimeError("no verdict today")
    if "unclear" in result.output:
        return "unknown"
    return assertion in result.output if assertion else "good" in result.output
"""


def suite(workspace, name="s", **settings):
    """JSON is YAML."""
    return write(workspace, f"suites/{name}/suite.yaml", json.dumps(settings, indent=1))


def one_task(workspace, agent, **task):
    """Runs one trial of one task, and gives its grade and its stored result."""
    suite(workspace, agent=agent, tasks=[{"id": "t", "prompt": "Do it."} | task])
    grade = workspace.run("s", trials=1)
    return grade.trials[0], workspace.store.run(grade.run).result("t-0")


def add_judge(workspace, dimensions=("done",)):
    """The judge `rules` passes an output that says "good"."""
    questions = {name: {"question": f"Is it {name}?"} for name in dimensions}
    write(workspace, "rubrics/work.yaml", json.dumps({"dimensions": questions}))
    write(workspace, "judges/rules.py", JUDGE)
    write(workspace, "judges/rules.yaml", "rubric: work\npython: judges/rules.py:decide\n")


def judge_calls(workspace):
    path = workspace.root / "judges/calls.txt"
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def outputs_run(workspace, name, outputs):
    results = [result(f"{name}-{n:03}", output=f"{text} {n}") for n, text in enumerate(outputs)]
    return add_run(workspace, name, results)


def calibrate_judge(workspace, *, wrong_passes=0, wrong_fails=0):
    """Labels 30 of the judge's passes and 20 of its fails, on a run of their own."""
    run = outputs_run(workspace, "labelled", ["good"] * 30 + ["bad"] * 20)
    truth = ["no"] * wrong_passes + ["yes"] * (30 - wrong_passes + wrong_fails)
    truth += ["no"] * (20 - wrong_fails)
    label(workspace, run, dict(zip(sorted(run.entries()), truth, strict=True)))
    workspace.judge("labelled", "rules")
    return workspace.calibrate("labelled").calibrations[0].status


def counts(grade):
    return {outcome: count for outcome, count in grade.outcomes.items() if count}


def files_of(workspace):
    files = (p for p in workspace.root.rglob("*") if p.is_file() and ".judgetrust" not in p.parts)
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}
