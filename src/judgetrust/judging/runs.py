"""Judges a stored run: asks only what is missing, and stores each verdict as it comes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from judgetrust.judging.asking import answerer_for
from judgetrust.judging.cost import Cost, priced
from judgetrust.judging.estimating import estimate_sheets
from judgetrust.judging.judges import Judge
from judgetrust.judging.outcome import Judged, run_cost, tally
from judgetrust.judging.panels import everyone, hold_vote
from judgetrust.judging.planning import Scope, plan_run, results_to_judge, scope_of
from judgetrust.judging.sheets import Sheet
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.verdict import BareVerdict, Tokens
from judgetrust.storage.names import file_stem
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

# Told what a long wait is for.
Notify = Callable[[str], None]


def _tell_nobody(message: str) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class _Work:
    asked: int = 0
    reused: int = 0
    cost: Cost = field(default_factory=Cost)
    estimate: Cost | None = None
    stopped: str = ""


def judge_run(
    store: Store,
    run: StoredRun,
    judge: Judge,
    *,
    only: Collection[str] | None = None,
    dimensions: Iterable[str] | None = None,
    repeats: int = 1,
    concurrency: int | None = None,
    batch: bool = False,
    dry_run: bool = False,
    max_cost: float | None = None,
    progress: Progress = no_progress,
    notify: Notify = _tell_nobody,
) -> Judged:
    """`only` names results by id. With nothing missing, it needs no key and changes no file.

    Judge errors are counted, not raised. A set-up error, such as a bad key, is raised.
    """
    _check_options(store, judge, batch, max_cost)
    ids, skipped = results_to_judge(run, only)
    scope = scope_of(judge, _offered(run, judge), dimensions, repeats, run.checks().assertions)
    asked = [each for each in everyone(judge) if each.kind in ("model", "python")]
    if dry_run:
        plans = [(each, plan_run(store, run, each, ids, scope)) for each in asked]
        work = _Work(estimate=sum((_estimate(run, *plan, batch) for plan in plans), Cost()))
    else:
        with _alone(store, run, asked, notify):
            plans = [(each, plan_run(store, run, each, ids, scope)) for each in asked]
            work = _Work()
            if any(sheets for _, sheets in plans):
                work = _ask(
                    store, run, plans, ids, scope, concurrency, batch, max_cost, progress, notify
                )
        for panel in (each for each in everyone(judge) if each.members):
            hold_vote(store, run, panel, ids, scope)
    tallies, causes = tally(store, run, judge, ids, scope)
    return Judged(
        run=run.name,
        judge=judge.name,
        results=len(ids),
        skipped=skipped,
        verdicts=sum(each.passed + each.failed + each.unknown for each in tallies),
        errors=sum(each.errors for each in tallies),
        missing=sum(each.missing for each in tallies),
        dimensions=tallies,
        causes=causes,
        run_cost=run_cost(run, judge),
        **vars(work),
    )


def _ask(
    store: Store,
    run: StoredRun,
    plans: Sequence[tuple[Judge, list[Sheet]]],
    ids: Sequence[str],
    scope: Scope,
    concurrency: int | None,
    batch: bool,
    max_cost: float | None,
    progress: Progress,
    notify: Notify,
) -> _Work:
    from judgetrust.judging.blocking import run_blocking
    from judgetrust.judging.budget import Budget
    from judgetrust.judging.ledger import Ledger
    from judgetrust.judging.scheduling import Scheduler

    budget = None if max_cost is None else Budget(max_cost)
    calls = {judge.name: sum(len(sheet.missing()) for sheet in sheets) for judge, sheets in plans}
    # Every key is checked before anything is stored or paid for.
    answerers = {
        judge.name: answerer_for(store, judge, concurrency, budget)
        for judge, _ in plans
        if calls[judge.name]
    }
    ledger = Ledger(store, run, progress)
    ledger.expected = sum(calls.values())

    async def ask_each() -> str:
        stopped = ""
        for judge, sheets in plans:
            for sheet in sheets:
                ledger.keep_free(sheet)
            ledger.flush()
            if judge.name in answerers and not stopped:
                stopped = await Scheduler(
                    answerers[judge.name], lambda s: run.result(s.targets[0].id), ledger.keep
                ).run(sheets)
        return stopped

    try:
        stopped = run_blocking(ask_each())
    finally:
        ledger.flush()
    return _Work(asked=ledger.asked, reused=ledger.reused, cost=ledger.cost, stopped=stopped)


def _check_options(store: Store, judge: Judge, batch: bool, max_cost: float | None) -> None:
    if judge.kind in ("recorded", "code"):
        raise JudgetrustError(
            f"{quoted(judge.name)} is a recorded judge, so it cannot be asked. Bring its verdicts "
            "in with `judgetrust import verdicts`, or give it a `model` or `python` in judges/."
        )
    models = [each for each in everyone(judge) if each.kind == "model"]
    if batch and not any(each.settings.provider == "anthropic" for each in models):
        raise JudgetrustError(
            f"--batch is for Anthropic's models, and {quoted(judge.name)} is not one. Leave it out."
        )
    if max_cost is None:
        return
    if not max_cost >= 0:
        raise JudgetrustError(f"--max-cost is {max_cost}. Give US dollars, 0 or more.")
    for each in models:
        if priced(Tokens(input=1), each.settings).usd is None:
            raise JudgetrustError(
                f"The price of {quoted(each.settings.model)} is unknown, so --max-cost cannot be "
                f"kept. Add `price: {{input: ..., output: ...}}`, in dollars per million tokens, "
                f"to {store.judge_file(each.name, 'yaml')}."
            )


def _offered(run: StoredRun, judge: Judge) -> Collection[str]:
    if judge.questions:
        return judge.questions
    # A panel of recorded judges, with no rubric, votes on whatever they all answer.
    theirs = [
        dict.fromkeys(line.dimension for line in run.verdicts(each.name, BareVerdict))
        for each in everyone(judge)
        if not each.members
    ]
    shared = [name for name in theirs[0] if all(name in answered for answered in theirs)]
    if not shared:
        raise JudgetrustError(
            f"The judges of the panel {quoted(judge.name)} share no dimension on the run "
            f"{quoted(run.name)}. Import their verdicts on it first."
        )
    return shared


def _estimate(run: StoredRun, judge: Judge, sheets: list[Sheet], batch: bool) -> Cost:
    earlier = run_cost(run, judge)
    return estimate_sheets(
        judge,
        sheets,
        batch=batch and judge.settings.provider == "anthropic",
        output=earlier.output // earlier.calls if earlier.calls else None,
    )


@contextmanager
def _alone(store: Store, run: StoredRun, judges: Sequence[Judge], notify: Notify) -> Iterator[None]:
    """A second process waits, and then asks only what the first left. A kill frees the lock."""
    with ExitStack() as locks:
        # Always in one order, so that two panels cannot each wait for the other.
        for name in sorted(judge.name for judge in judges):
            folder = store.disk.cache_folder(f"judging/{run.folder.name}")
            lock = FileLock(folder / f"{file_stem(name)}.lock")
            try:
                locks.enter_context(lock.acquire(blocking=False))
            except Timeout:
                notify(f"Another process is judging {run.name} with {name}. Waiting for it.")
                locks.enter_context(lock.acquire())
        yield
