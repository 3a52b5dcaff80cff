"""Which judges the workspace relies on, and for what: the gate's default."""

from judgetrust.calibration.gate import JudgeUse
from judgetrust.judging.judges import judge_names, load_judge
from judgetrust.records.errors import JudgetrustError, choices
from judgetrust.records.suite import Task
from judgetrust.storage.store import Store
from judgetrust.storage.suites import load_suite, suite_paths


def judge_uses(store: Store, judge: str | None = None) -> list[JudgeUse]:
    """The judge given, or those that suites name, or else the only one that was calibrated."""
    tasks: dict[str, list[Task]] = {}
    for name in suite_paths(store):
        suite = load_suite(store, name)
        if suite.settings.judge:
            own = suite.tasks.values() or [suite.settings.with_defaults(Task(id=f"any of {name}"))]
            tasks.setdefault(suite.settings.judge, []).extend(own)
    names = [judge] if judge else list(tasks) or [_only_calibrated(store)]
    return [
        JudgeUse(
            judge=name,
            tasks={task.id for task in tasks.get(name, ())},
            has_assertions=any(task.assertions for task in tasks.get(name, ())),
        )
        for name in names
    ]


def _only_calibrated(store: Store) -> str:
    names = judge_names(store)
    live = [name for name in names if store.trust(name) and load_judge(store, name).is_watched]
    if len(live) != 1:
        known = choices("", live or names, "judges")
        raise JudgetrustError(f"No suite names a judge. Say which with --judge. {known}")
    return live[0]
