"""Message Batches. A batch runs when it is first looked at with `hold_batches` off."""

import asyncio
import random
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web
from msgspec import json

from . import messages, wire
from .outcomes import Canceled, Expired, Fault, RefusedError
from .rules import check_fields

_DAY = 24 * 3600


@dataclass
class Batch:
    id: str
    entries: list[dict]  # Each has a custom_id and params.
    headers: Mapping[str, str]
    created: float
    canceled: float | None = None
    ended: float | None = None
    results: list[dict] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


async def handle(operation, state, http):
    wire.check_anthropic_headers(state, http.headers)
    failure = state.on_batch(operation)
    if not isinstance(failure, Fault):
        response = await _OPERATIONS[operation](state, http)
    return response if failure is None else await wire.fail(http, failure)


async def _create(state, http):
    body = await wire.read_body(http, state.max_batch_bytes)
    with wire.refusing_bad_shapes():
        check_fields(body, "", {"requests"})
        _check_entries(body["requests"], state.max_batch_requests)
    batch = Batch(wire.new_id("msgbatch"), body["requests"], http.headers, state.now())
    state.batches[batch.id] = batch
    return wire.json_response(_describe(state, batch, http))


def _check_entries(entries, limit):
    """The params wait until the batch runs, where bad ones become errored results."""
    if not 1 <= len(entries) <= limit:
        raise RefusedError(f"requests: List should have 1 to {limit} items, not {len(entries)}")
    seen = set()
    for index, entry in enumerate(entries):
        check_fields(entry, f"requests.{index}", {"custom_id", "params"})
        place, custom_id = f"requests.{index}.custom_id", entry["custom_id"]
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", custom_id):
            raise RefusedError(f"{place}: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'")
        if custom_id in seen:
            raise RefusedError(f"{place}: must be unique within a batch. Duplicate: {custom_id}")
        seen.add(custom_id)


async def _retrieve(state, http):
    batch = _find(state, http.match_info["id"])
    await _progress(state, batch)
    return wire.json_response(_describe(state, batch, http))


async def _list(state, http):
    ids = list(reversed(state.batches))
    limit = int(http.query.get("limit", 20))
    if not 1 <= limit <= 1000:
        raise RefusedError("limit: Input should be between 1 and 1000")
    if before := http.query.get("before_id"):
        ids = ids[: ids.index(_find(state, before).id)]
    elif after := http.query.get("after_id"):
        ids = ids[ids.index(_find(state, after).id) + 1 :]
    page = ids[-limit:] if before else ids[:limit]
    for batch_id in page:
        await _progress(state, state.batches[batch_id])
    return wire.json_response(
        {
            "data": [_describe(state, state.batches[batch_id], http) for batch_id in page],
            "has_more": len(ids) > limit,
            "first_id": page[0] if page else None,
            "last_id": page[-1] if page else None,
        }
    )


async def _cancel(state, http):
    batch = _find(state, http.match_info["id"])
    if batch.ended:
        raise RefusedError(f"Batch {batch.id} cannot be canceled: it has already ended.")
    batch.canceled = batch.canceled or state.now()
    return wire.json_response(_describe(state, batch, http))


async def _results(state, http):
    batch = _find(state, http.match_info["id"])
    if not batch.ended or state.now() > batch.created + 29 * _DAY:
        raise RefusedError(f"Message Batch {batch.id} has no available results.", 404)
    body = json.Encoder().encode_lines(batch.results)
    return web.Response(body=body, content_type="application/x-jsonl")


_OPERATIONS = {
    "create": _create,
    "retrieve": _retrieve,
    "list": _list,
    "cancel": _cancel,
    "results": _results,
}


def _find(state, batch_id):
    if batch_id not in state.batches:
        raise RefusedError(f"No message batch has the id {batch_id}", 404)
    return state.batches[batch_id]


async def _progress(state, batch):
    async with batch.lock:
        overdue = state.hold_batches and state.now() > batch.created + _DAY
        unrun = "canceled" if batch.canceled else "expired" if overdue else None
        if batch.ended or (state.hold_batches and not unrun):
            return
        chance = random.Random(0)
        for entry in batch.entries[len(batch.results) :]:
            result = {"type": unrun} if unrun else await _run(state, batch, entry, chance)
            batch.results.append({"custom_id": entry["custom_id"], "result": result})
        chance.shuffle(batch.results)
        batch.ended = state.now()


async def _run(state, batch, entry, chance):
    path = "/v1/messages/batches"
    request = state.receive(entry["params"], batch.headers, path, entry["custom_id"])
    miss = chance.random() >= state.batch_cache_hits
    try:
        if request.body.get("stream"):
            raise RefusedError("stream: Streaming is not supported in batches")
        outcome = await messages.run(state, request, cache_miss=miss)
    except RefusedError as refusal:
        outcome = refusal.fault
    if isinstance(outcome, dict):
        state.finish(request, 200)
        return {"type": "succeeded", "message": outcome}
    if isinstance(outcome, Expired | Canceled):
        return {"type": type(outcome).__name__.lower()}
    # An entry has no connection to hang or drop, so one `answer` can serve live and batch calls.
    fault = outcome if isinstance(outcome, Fault) else Fault(500)
    state.finish(request, fault.status, fault.error()["message"])
    return {"type": "errored", "error": wire.anthropic_error(fault)}


def _describe(state, batch, http):
    counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
    if batch.ended:
        counts |= Counter(line["result"]["type"] for line in batch.results)
    else:
        counts["processing"] = len(batch.entries)
    status = "ended" if batch.ended else "canceling" if batch.canceled else "in_progress"
    results_url = (
        f"{state.results_origin or http.url.origin()}/v1/messages/batches/{batch.id}/results"
    )
    return {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": status,
        "request_counts": counts,
        "created_at": _date(batch.created),
        "expires_at": _date(batch.created + _DAY),
        "ended_at": _date(batch.ended),
        "cancel_initiated_at": _date(batch.canceled),
        "archived_at": None,
        "results_url": results_url if batch.ended else None,
    }


def _date(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC)
