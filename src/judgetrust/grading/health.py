"""What a run says about its suite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from judgetrust.grading.stack import Outcome
from judgetrust.records.plan import Plan

_SATURATED = 0.95
_ONE_SIDED = 0.9
_FEWEST_TASKS = 3
_FEWEST_TRIALS = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class TaskGrade:
    task: str
    kind: str
    tags: tuple[str, ...]
    # Their ids. Results that name no task are one task if they share a prompt.
    results: tuple[str, ...]
    trials: int
    # Provisional passes too.
    passes: int
    # Only the outcomes that occurred.
    outcomes: dict[Outcome, int]
    score: float | None


@dataclass(frozen=True, kw_only=True)
class Health:
    # Every trial failed. That is more often a broken task or grader than a weak agent.
    never_pass: list[str]
    flaky: list[str]
    # Capability tasks that passed every trial, and none provisionally.
    ready_for_regression: list[str]
    # The capability tasks leave no room to show a better agent.
    saturated: bool
    # What nearly every task rewards, so that always doing it goes unpunished.
    one_sided: list[str]


def suite_health(tasks: Sequence[TaskGrade], plan: Plan) -> Health:
    capability = [task for task in tasks if task.kind == "capability"]
    passes, trials = sum(t.passes for t in capability), sum(t.trials for t in capability)
    rewards = Counter(reward for each in plan.tasks.values() for reward in each.rewards)
    most = max(_FEWEST_TASKS, _ONE_SIDED * len(plan.tasks))
    return Health(
        never_pass=[t.task for t in tasks if t.outcomes.get("fail") == t.trials > 1],
        flaky=[task.task for task in tasks if task.passes and "fail" in task.outcomes],
        ready_for_regression=[
            task.task
            for task in capability
            if task.outcomes.get("pass") == task.trials >= _FEWEST_TRIALS
        ],
        saturated=trials >= _FEWEST_TRIALS and passes >= _SATURATED * trials,
        one_sided=[reward for reward, count in rewards.items() if count >= most],
    )
