"""How many calls are in flight, whose turn is next, and when to stop."""

import asyncio
import heapq
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

_SECONDS_BETWEEN_SLOWDOWNS = 1.0
_RECOVERY_PER_REPLY = 0.2
_STARTS_AT_ONCE = 2


class StoppedError(Exception):
    """No more calls are to be made. The message says why."""


class Pace:
    """A semaphore that serves the oldest result first, and narrows when the server struggles.

    Oldest first keeps a result's calls close together, so its cache entry is still alive.
    """

    def __init__(self, concurrency: int) -> None:
        self._most = concurrency
        self._limit = float(concurrency)
        self._in_flight = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = count()
        self._admitting = False
        self._slowed_at = float("-inf")
        self._stop = asyncio.Event()
        self.stopped = ""

    @property
    def limit(self) -> int:
        return int(self._limit)

    @asynccontextmanager
    async def turn(self, rank: int) -> AsyncIterator[None]:
        await self._enter(rank)
        try:
            self.check()
            yield
        finally:
            self._leave()

    async def step_aside(self, rank: int, seconds: float) -> None:
        """Within a turn: let others go for a while, then queue again."""
        self._leave()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop.wait(), seconds)
        await self._enter(rank)
        self.check()

    def slow_down(self, sent_at: float) -> None:
        # Calls that were sent together fail together, and that is one signal.
        now = time.monotonic()
        if sent_at > self._slowed_at and now - self._slowed_at > _SECONDS_BETWEEN_SLOWDOWNS:
            self._limit, self._slowed_at = max(1.0, self._limit / 2), now

    def speed_up(self) -> None:
        self._limit = min(self._most, self._limit + _RECOVERY_PER_REPLY)

    def stop(self, why: str) -> None:
        self.stopped = self.stopped or why
        self._stop.set()

    def check(self) -> None:
        if self.stopped:
            raise StoppedError(self.stopped)

    async def _enter(self, rank: int) -> None:
        ready = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), ready))
        self._admit_soon()
        await ready

    def _leave(self) -> None:
        self._in_flight -= 1
        # Not at once: the call that is leaving may be about to queue its result's other calls.
        self._admit_soon()

    def _admit_soon(self) -> None:
        if not self._admitting:
            self._admitting = True
            asyncio.get_running_loop().call_soon(self._admit)

    def _admit(self) -> None:
        """A few in each pass of the loop. Calls that start together also come back together,
        and then each waits while all the others are read.
        """
        self._admitting = False
        for _ in range(_STARTS_AT_ONCE):
            if not self._waiting or self._in_flight >= self.limit:
                return
            ready = heapq.heappop(self._waiting)[2]
            if not ready.done():
                self._in_flight += 1
                ready.set_result(None)
        self._admit_soon()
