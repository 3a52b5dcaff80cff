import pytest

from judgetrust import JudgetrustError
from judgetrust.records.result import Usage
from tests.builders import add_run, result
from tests.grading.suites import suite


def graded(workspace, name, outputs, *, cost=None, graders=({"contains": "yes"},), **fields):
    results = [
        result(task, task=f"t{task}", output=text, usage=Usage(cost_usd=cost), **fields)
        for task, text in outputs.items()
    ]
    add_run(workspace, name, results)
    suite(workspace, name, defaults={"graders": list(graders)})
    workspace.grade(name, suite=name)


def test_fixed_and_broken_tasks_and_the_change_in_cost(workspace, cli):
    before = dict.fromkeys("abcdefghi", "no") | {"z": "yes"}
    after = dict.fromkeys("abcdefghi", "yes") | {"z": "no"}
    graded(workspace, "old", before, cost=0.5, metadata={"agent": "a", "model": "small"})
    graded(workspace, "new", after, cost=0.75, metadata={"agent": "b", "model": "large"})
    found = cli("compare", "old", "new", "--json").json
    assert (found["verdict"], len(found["fixed"]), found["broken"]) == ("better", 9, ["tz"])
    assert found["p_value"] == pytest.approx(22 / 1024)
    assert found["spending"]["cost_usd"]["difference"]["value"] == 0.25
    assert "More than one thing about the agent changed" in cli("compare", "old", "new").text


def test_a_few_tasks_show_no_clear_difference(workspace):
    graded(workspace, "old", {"a": "no", "b": "no"})
    graded(workspace, "new", {"a": "yes", "b": "yes"})
    assert str(workspace.compare("old", "new")).startswith("No clear difference")


def test_other_tasks_are_refused_unless_the_common_part_is_asked_for(workspace, cli):
    graded(workspace, "old", {"a": "no", "b": "no"})
    graded(workspace, "new", {"a": "yes", "c": "yes"})
    refused = cli("compare", "old", "new")
    assert (refused.code, "Tasks only in new: tc" in refused.err) == (2, True)
    assert [task.task for task in workspace.compare("old", "new", common=True).tasks] == ["ta"]


def test_the_common_part_is_graded_by_the_common_graders(workspace):
    graded(workspace, "old", {"a": "yes"})
    graded(workspace, "new", {"a": "yes"}, graders=[{"contains": "please"}, {"contains": "yes"}])
    with pytest.raises(JudgetrustError, match="other graders"):
        workspace.compare("old", "new")
    assert workspace.compare("old", "new", common=True).tasks[0].after == (1, 1)


def test_a_task_with_another_prompt_is_another_task(workspace):
    graded(workspace, "old", {"a": "yes"})
    graded(workspace, "new", {"a": "yes"}, input="Something easier.")
    with pytest.raises(JudgetrustError, match="another prompt"):
        workspace.compare("old", "new", common=True)


def test_tasks_that_got_worse_are_counted_beside_the_fixed_ones(workspace, cli):
    suite(workspace, defaults={"graders": [{"contains": "yes"}]})
    for name, passes in {"old": {"a": 2, "b": 2}, "new": {"a": 3, "b": 1}}.items():
        trials = [
            result(f"{task}{n}", task=task, trial=n, output="yes" if n < count else "no")
            for task, count in passes.items()
            for n in range(3)
        ]
        add_run(workspace, name, trials)
        workspace.grade(name, suite="s")
    assert "1 task fixed, 0 broken, 0 better, 1 worse" in cli("compare", "old", "new").text
