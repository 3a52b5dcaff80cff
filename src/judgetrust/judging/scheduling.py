"""Makes the calls that some sheets lack, in an order that lets them share the prompt cache."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from itertools import groupby
from typing import Any, Protocol

from judgetrust.judging.calls import Call, Reading, Showing
from judgetrust.judging.pacing import Pace, StoppedError
from judgetrust.judging.sheets import Sheet
from judgetrust.records.result import Result
from judgetrust.records.verdict import Verdict

# Results are opened only until their calls would fill the slots this many times over. That
# bounds memory. With fewer, slots stand empty while most calls wait for their result's first.
_ROUNDS_AHEAD = 5
# After a set-up error, replies that are already paid for get this long to arrive.
_SECONDS_OF_GRACE = 3


class Answerer(AbstractAsyncContextManager[Any], Protocol):
    pace: Pace
    # Whether a result's first call makes its others cheaper.
    caches: bool

    async def answer(self, showing: Showing, call: Call, *, rank: int, cache: bool) -> Reading:
        """Called within a turn. A failure is a reading with no answer; a set-up error raises."""


class Scheduler:
    def __init__(
        self,
        answerer: Answerer,
        load: Callable[[Sheet], Result],
        keep: Callable[[Sheet, Reading, list[Verdict]], None],
    ) -> None:
        self._answerer, self._pace = answerer, answerer.pace
        self._load, self._keep = load, keep
        self._open_calls = 0
        self._room = asyncio.Event()
        self._failure: Exception | None = None
        self._deadline = asyncio.timeout(None)

    async def run(self, sheets: Iterable[Sheet]) -> str:
        """Returns why it stopped early, if it did."""
        try:
            async with self._answerer, self._deadline, asyncio.TaskGroup() as self._tasks:
                await self._start(self._open(sheets))
        except TimeoutError:
            if self._failure is None:
                raise
        if self._failure:
            raise self._failure
        return self._pace.stopped

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._tasks.create_task(self._guarded(work))
        # Cancelled before its first step, the work would be reported as never awaited.
        task.add_done_callback(lambda _: work.close())
        return task

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except StoppedError as stop:
            self._pace.stop(str(stop))
        except Exception as failure:
            # Kept, and raised as itself: the task group would wrap it, and drop paid replies.
            if self._failure is None:
                self._failure = failure
                self._deadline.reschedule(asyncio.get_running_loop().time() + _SECONDS_OF_GRACE)
            self._pace.stop(str(failure))
        finally:
            self._room.set()

    async def _open(self, sheets: Iterable[Sheet]) -> None:
        for rank, sheet in enumerate(sheets):
            while self._open_calls >= _ROUNDS_AHEAD * self._pace.limit and not self._pace.stopped:
                self._room.clear()
                await self._room.wait()
            self._pace.check()
            if calls := sheet.missing():
                self._open_calls += len(calls)
                job = _Job(sheet, rank, len(calls))
                result = self._load(sheet)
                for order, same in groupby(calls, key=lambda call: call.order):
                    self._start(self._lead(job, Showing(sheet.judge, result, order), list(same)))

    async def _lead(self, job: "_Job", showing: Showing, calls: Sequence[Call]) -> None:
        """A cache entry can be read only once it is written, so one call goes ahead."""
        waiting = list(calls)
        while self._answerer.caches and waiting:
            reading = await self._call(job, showing, waiting.pop(0), cache=bool(waiting))
            if reading.tokens:
                break
        for call in waiting:
            self._start(self._follow(job, showing, call))

    async def _follow(self, job: "_Job", showing: Showing, call: Call) -> None:
        await self._call(job, showing, call, cache=True)

    async def _call(self, job: "_Job", showing: Showing, call: Call, *, cache: bool) -> Reading:
        sheet = job.sheet
        async with self._pace.turn(job.rank):
            reading = await self._answerer.answer(showing, call, rank=job.rank, cache=cache)
            reading = showing.checked(reading, call)
            self._keep(sheet, reading, sheet.record(call, reading))
        self._open_calls -= 1
        job.left -= 1
        if not job.left:
            sheet.close()
        return reading


class _Job:
    def __init__(self, sheet: Sheet, rank: int, left: int) -> None:
        self.sheet, self.rank, self.left = sheet, rank, left
