"""Anthropic's Message Batches: sending one, finding it again, and waiting for its results."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import anthropic

from judgetrust.judging.failures import PASSING, Failure, http_failure, pause_before
from judgetrust.judging.open_batches import OpenBatch
from judgetrust.judging.providers.base import Request, sdk_failure
from judgetrust.judging.providers.claude import Claude

T = TypeVar("T")

FIRST_POLL = 1.0
_LONGEST_POLL = 60.0
_CLOCKS_MAY_DIFFER_BY = timedelta(hours=1)
_RESULTS_LAST = timedelta(days=29)
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class ClaudeBatches:
    """Whatever cannot be done is raised as a Failure."""

    def __init__(self, claude: Claude) -> None:
        self._batches = claude.client.messages.batches
        self._retries = claude.settings.retries

    async def create(self, requests: list[Request]) -> str:
        """Never tried again from here: a request that failed may still have made the batch."""
        entries: Any = requests
        return (await self._retried(lambda: self._batches.create(requests=entries), once=True)).id

    async def wait_for(self, batch: OpenBatch, others: Collection[str]) -> str | None:
        """Its id, once it has ended. None if it was never made, or its results are gone."""
        if datetime.now(UTC) - datetime.fromisoformat(batch.sent_at) > _RESULTS_LAST:
            return None
        unended = [batch.id] if batch.id else await self._retried(lambda: self._alike(batch))
        unended = [each for each in unended if each not in others]
        pause = FIRST_POLL
        while unended:
            for id_ in tuple(unended):
                if await self._has_ended(id_):
                    if id_ == batch.id or await self._retried(
                        partial(self._bears, id_, batch.mark)
                    ):
                        return id_
                    unended.remove(id_)
            await asyncio.sleep(pause if unended else 0)
            pause = min(pause * 1.5, _LONGEST_POLL)
        return None

    async def read(self, id_: str, take: Callable[[str, Any], Awaitable[None]]) -> None:
        """Gives `take` each custom id and result. After a lost connection, some come twice."""

        async def read_all() -> None:
            async for line in await self._batches.results(id_):
                await take(line.custom_id, line.result)

        await self._retried(read_all)

    async def _alike(self, batch: OpenBatch) -> list[str]:
        """The batches that could be this one. A batch shows its custom ids only when it ends."""
        earliest = datetime.fromisoformat(batch.sent_at) - _CLOCKS_MAY_DIFFER_BY
        found = []
        async for each in self._batches.list(limit=100):
            if each.created_at < earliest:
                break
            counts = each.request_counts
            ended = counts.succeeded + counts.errored + counts.canceled + counts.expired
            if ended + counts.processing == batch.requests:
                found.append(each.id)
        return found

    async def _has_ended(self, id_: str) -> bool:
        batch = await self._retried(lambda: self._batches.retrieve(id_))
        return batch.processing_status == "ended"

    async def _bears(self, id_: str, mark: str) -> bool:
        results = await self._batches.results(id_)
        try:
            return (await anext(results)).custom_id.startswith(mark)
        finally:
            await results.close()

    async def _retried(self, work: Callable[[], Awaitable[T]], *, once: bool = False) -> T:
        retry = 0
        while True:
            try:
                return await work()
            except Exception as error:
                if (failure := sdk_failure(anthropic, error)) is None:
                    raise
                retry += 1
                if once or failure.kind not in PASSING or retry > self._retries:
                    raise failure from None
                await asyncio.sleep(pause_before(retry, failure))


def message_of(result: Any) -> Any:
    """The message in a batch's result. The other kinds of result are failures."""
    if result.type == "succeeded":
        return result.message
    if result.type == "errored":
        error = result.error.error
        body = {"type": error.type, "message": error.message}
        raise http_failure(_STATUSES.get(error.type, 500), body)
    raise Failure("final", f"The batch ended before this request ran: {result.type}.")
