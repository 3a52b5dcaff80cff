"""A run's grade, from what is stored."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from judgetrust.grading.corrected import Corrector, DimensionGrade
from judgetrust.grading.effort import Effort, effort_of
from judgetrust.grading.health import Health, TaskGrade, suite_health
from judgetrust.grading.stack import OUTCOMES, PASSING, Outcome
from judgetrust.grading.summaries import summaries
from judgetrust.grading.trials import Settler, TrialGrade
from judgetrust.judging.judges import load_judge
from judgetrust.records.errors import listed
from judgetrust.records.plan import Plan, TaskPlan
from judgetrust.records.text import counted
from judgetrust.stats.estimate import Estimate, proportion
from judgetrust.stats.trials import pass_at_k, pass_hat_k
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store
from judgetrust.storage.suites import read_plan

_KS = (*range(1, 11), 20, 50, 100)


@dataclass(frozen=True, kw_only=True)
class Claims:
    """The trials in which the agent said that it was done."""

    # Those that passed or failed. Review and error say nothing of the claim.
    decided: int
    failed: int
    # Trials where no claim, either way, was recorded.
    unrecorded: int


@dataclass(frozen=True, kw_only=True)
class TagGrade:
    tag: str
    trials: int
    passes: int
    pass_rate: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Grade:
    run: str
    suite: str
    judge: str
    outcomes: dict[Outcome, int]
    # Passes and provisional passes over all trials, and the same if review and error passed.
    pass_rate: Estimate | None
    best_case: float | None
    corrected_pass_rate: Estimate | None
    # By k. Not corrected for judge error.
    pass_at_k: dict[int, Estimate]
    pass_hat_k: dict[int, Estimate]
    # The share of the agent's claims of success that failed.
    agent_false_done: Estimate | None
    claims: Claims
    # Mean partial credit.
    score: float | None
    # Trials that a stopped `run` has yet to do.
    missing_trials: int
    effort: Effort
    health: Health
    notes: list[str]
    dimensions: list[DimensionGrade]
    tags: list[TagGrade]
    tasks: list[TaskGrade]
    trials: list[TrialGrade]


def open_settler(store: Store, run: StoredRun) -> Settler | None:
    """None if the run was never graded."""
    plan = read_plan(run)
    if plan is None:
        return None
    judge = run.checks().judge
    return Settler(store, run, plan, load_judge(store, judge) if judge else None)


def stored_grade(store: Store, run: StoredRun) -> Grade | None:
    """Obeys today's labels and trust. Calls no judge and writes nothing. None if never graded."""
    settler = open_settler(store, run)
    return grade_of(settler) if settler else None


def grade_of(settler: Settler) -> Grade:
    run = settler.run
    trials = sorted(settler.trials(), key=lambda each: (each.task, each.trial, each.result))
    grouped = by_task(run, trials, named=settler.plan.tasks)
    tasks = [_task_grade(each, settler.plan) for each in grouped.values()]
    outcomes = Counter(trial.outcome for trial in trials)
    corrector = Corrector(settler, trials)
    corrected = corrector.whole_trials()
    effort, claims = _effort_and_claims(settler, trials)
    counts = [(task.passes, task.trials) for task in tasks]
    return Grade(
        run=run.name,
        suite=run.checks().suite,
        judge=settler.judge.name if settler.judge else "",
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        pass_rate=pass_rate(counts),
        best_case=1 - outcomes["fail"] / len(trials) if trials else None,
        corrected_pass_rate=corrected.pass_rate,
        pass_at_k=_curve(pass_at_k, counts),
        pass_hat_k=_curve(pass_hat_k, counts),
        agent_false_done=proportion(claims.failed, claims.decided),
        claims=claims,
        score=_mean_score(trials),
        missing_trials=missing_trials(run),
        effort=effort,
        health=suite_health(tasks, settler.plan),
        notes=[*_notes(settler, tasks), *corrected.notes],
        dimensions=corrector.dimensions(),
        tags=_tag_grades(tasks),
        tasks=tasks,
        trials=trials,
    )


def by_task(
    run: StoredRun, trials: Iterable[TrialGrade], *, named: Container[str] = ()
) -> dict[str, list[TrialGrade]]:
    """The tasks that a suite has `named` stay apart, even where they share a prompt."""
    entries = run.entries()
    found: dict[str, list[TrialGrade]] = {}
    for trial in trials:
        key = trial.task if trial.task in named else entries[trial.result].task_key
        found.setdefault(key, []).append(trial)
    return found


def missing_trials(run: StoredRun) -> int:
    expected = run.info.details.get("trials", 0) * len(run.info.details.get("tasks", ()))
    return 0 if run.info.finished else max(0, expected - len(run.entries()))


def pass_rate(tasks: Sequence[tuple[int, int]]) -> Estimate | None:
    """Over trials. The interval is over tasks, since trials of one task go together."""
    over_tasks = pass_hat_k(tasks, 1)
    if over_tasks is None:
        return None
    value = sum(passes for passes, _ in tasks) / sum(trials for _, trials in tasks)
    return Estimate(value, min(value, over_tasks.low), max(value, over_tasks.high))


def _curve(
    figure: Callable[[Sequence[tuple[int, int]], int], Estimate | None],
    tasks: Sequence[tuple[int, int]],
) -> dict[int, Estimate]:
    fewest = min((trials for _, trials in tasks), default=0)
    ks = sorted({fewest, *(k for k in _KS if k < fewest)})
    return {k: estimate for k in ks if (estimate := figure(tasks, k))}


def _task_grade(trials: Sequence[TrialGrade], plan: Plan) -> TaskGrade:
    own = plan.of(trials[0].task) or TaskPlan()
    outcomes = Counter(trial.outcome for trial in trials)
    return TaskGrade(
        task=trials[0].task,
        kind=own.kind,
        tags=own.tags,
        results=tuple(trial.result for trial in trials),
        trials=len(trials),
        passes=outcomes["pass"] + outcomes["provisional"],
        outcomes=dict(outcomes),
        score=_mean_score(trials),
    )


def _mean_score(trials: Sequence[TrialGrade]) -> float | None:
    """A trial that could not be scored stays in the denominator."""
    scores = [trial.score for trial in trials if trial.score is not None]
    return sum(scores) / len(trials) if scores else None


def _tag_grades(tasks: Sequence[TaskGrade]) -> list[TagGrade]:
    tagged: dict[str, list[tuple[int, int]]] = {}
    for task in tasks:
        for tag in task.tags:
            tagged.setdefault(tag, []).append((task.passes, task.trials))
    return [
        TagGrade(
            tag=tag,
            passes=sum(passes for passes, _ in counts),
            trials=sum(trials for _, trials in counts),
            pass_rate=pass_rate(counts),
        )
        for tag, counts in sorted(tagged.items())
    ]


def _effort_and_claims(settler: Settler, trials: Sequence[TrialGrade]) -> tuple[Effort, Claims]:
    outcomes = {trial.result: trial.outcome for trial in trials}
    # A run that is still going may have grown since its trials were settled.
    worked = [
        s for s in summaries(settler.store, settler.run) if s.id in outcomes and not s.errored
    ]
    claimed = Counter(outcomes[each.id] for each in worked if each.claimed_done)
    claims = Claims(
        decided=claimed["fail"] + sum(claimed[outcome] for outcome in PASSING),
        failed=claimed["fail"],
        unrecorded=sum(each.claimed_done is None for each in worked),
    )
    return effort_of(worked, [each for each in worked if outcomes[each.id] == "fail"]), claims


def _notes(settler: Settler, tasks: Sequence[TaskGrade]) -> list[str]:
    run = settler.run
    notes = [run.info.note] if run.info.note else []
    present = {entry.task for entry in run.entries().values()}
    if absent := [task for task in settler.plan.tasks if task not in present]:
        notes.append(
            f"No results for {counted(len(absent), 'task')} of the suite: {listed(absent, 5)}."
        )
    sizes = {task.trials for task in tasks}
    if len(sizes) > 1:
        notes.append(
            f"Tasks have {min(sizes):,} to {max(sizes):,} trials each. pass@k and pass^k weigh "
            f"tasks equally, and stop at k = {min(sizes):,}."
        )
    return notes
