"""Carries out a run's plans, one judge after another, on one budget."""

from collections.abc import Sequence

from judgetrust.judging.asking import answerer_for
from judgetrust.judging.blocking import run_blocking
from judgetrust.judging.budget import Budget
from judgetrust.judging.judges import Judge
from judgetrust.judging.ledger import Ledger
from judgetrust.judging.model_judge import ModelJudge
from judgetrust.judging.open_batches import OpenBatches
from judgetrust.judging.outcome import Work
from judgetrust.judging.planning import Job
from judgetrust.judging.scheduling import Answerer, Scheduler
from judgetrust.judging.sheets import Sheet


def do_work(
    job: Job,
    plans: Sequence[tuple[Judge, list[Sheet]]],
    *,
    concurrency: int | None,
    batch: bool,
    max_cost: float | None,
) -> Work:
    budget = None if max_cost is None else Budget(max_cost)
    calls = {judge.name: sum(len(sheet.missing()) for sheet in sheets) for judge, sheets in plans}
    # Every key is checked before anything is stored or paid for.
    answerers = {
        judge.name: answerer_for(job.store, judge, concurrency, budget)
        for judge, _ in plans
        if calls[judge.name]
    }
    ledger = Ledger(job, expected=sum(calls.values()))

    async def ask_each() -> str:
        stopped = ""
        for judge, sheets in plans:
            for sheet in sheets:
                ledger.keep_free(sheet)
            ledger.flush()
            if judge.name in answerers and not stopped:
                stopped = await _ask(job, answerers[judge.name], sheets, ledger, batch)
        return stopped

    try:
        stopped = run_blocking(ask_each())
    finally:
        ledger.flush()
    return Work(
        asked=ledger.asked,
        reused=ledger.reused,
        dropped=ledger.dropped,
        cost=ledger.cost,
        stopped=stopped,
    )


async def _ask(
    job: Job, answerer: Answerer, sheets: list[Sheet], ledger: Ledger, batch: bool
) -> str:
    if isinstance(answerer, ModelJudge) and answerer.judge.settings.provider == "anthropic":
        sent = OpenBatches(job.store.disk, job.run, answerer.judge.name)
        # A batch is paid for once it is sent, so it is collected with or without --batch.
        if batch or sent.all():
            from judgetrust.judging.batches import Batcher

            stopped = await Batcher(job, answerer, sent, ledger).run(send=batch)
            if batch or stopped:
                return stopped
            sheets = job.plan(answerer.judge)
    return await Scheduler(answerer, job.content, ledger.keep).run(sheets)
