"""Judges a stored run: asks only what is missing, and stores each verdict as it comes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from judgetrust.judging.cost import Cost, priced
from judgetrust.judging.estimating import estimate_sheets
from judgetrust.judging.judges import Judge
from judgetrust.judging.outcome import Judged, Work, run_cost, tally
from judgetrust.judging.panels import everyone, hold_vote
from judgetrust.judging.planning import Job, Notify, results_to_judge, scope_of
from judgetrust.judging.sheets import Sheet
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.verdict import BareVerdict, Tokens
from judgetrust.storage.names import file_stem
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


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
    notify: Notify = lambda message: None,
) -> Judged:
    """`only` names results by id. With nothing missing, it needs no key and changes no file.

    Judge errors are counted, not raised. A set-up error, such as a bad key, is raised.
    """
    _check_options(store, judge, batch, max_cost)
    ids, skipped = results_to_judge(run, only)
    scope = scope_of(judge, _offered(run, judge), dimensions, repeats, run.checks().assertions)
    asked = [each for each in everyone(judge) if each.kind in ("model", "python")]
    job = Job(store=store, run=run, ids=ids, scope=scope, progress=progress, notify=notify)
    work, estimate = Work(), None
    if dry_run:
        estimate = sum((_estimate(run, each, job.plan(each), batch) for each in asked), Cost())
    else:
        with _alone(store, run, asked, notify):
            if plans := [(each, sheets) for each in asked if (sheets := job.plan(each))]:
                from judgetrust.judging.working import do_work

                work = do_work(job, plans, concurrency=concurrency, batch=batch, max_cost=max_cost)
        for panel in (each for each in everyone(judge) if each.members):
            hold_vote(store, run, panel, ids, scope)
    tallies, causes = tally(store, run, judge, ids, scope)
    return Judged(
        run=run.name,
        judge=judge.name,
        chosen=() if dimensions is None else scope.dimensions,
        repeats=repeats,
        batch=batch,
        max_cost=max_cost,
        results=len(ids),
        skipped=skipped,
        verdicts=sum(each.passed + each.failed + each.unknown for each in tallies),
        errors=sum(each.errors for each in tallies),
        missing=sum(each.missing for each in tallies),
        dimensions=tallies,
        causes=causes,
        run_cost=run_cost(run, judge),
        estimate=estimate,
        **vars(work),
    )


def _check_options(store: Store, judge: Judge, batch: bool, max_cost: float | None) -> None:
    if not judge.can_be_asked:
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
