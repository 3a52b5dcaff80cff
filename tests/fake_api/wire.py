"""HTTP: reading bodies, checking keys, and writing responses and failures."""

import asyncio
from contextlib import contextmanager
from uuid import uuid4

import msgspec
from aiohttp import web

from .outcomes import Drop, Fault, Hang, RefusedError

_VERSIONS = ("2023-06-01", "2026-10-21")


def new_id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


@contextmanager
def refusing_bad_shapes():
    """Refuse a body so malformed that the checks trip over it."""
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        raise RefusedError(f"The request has the wrong shape: {error!r}") from None


async def read_body(http, limit):
    data = await http.read()
    if len(data) > limit:
        raise RefusedError("Request exceeds the maximum size", 413)
    try:
        return msgspec.json.decode(data, type=dict)
    except ValueError as error:
        raise RefusedError(f"The request body is not valid JSON: {error}") from None


def check_anthropic_headers(state, headers):
    key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
    if key != state.key:
        raise RefusedError("invalid x-api-key" if key else "x-api-key header is required", 401)
    if headers.get("anthropic-version") not in _VERSIONS:
        raise RefusedError("anthropic-version: header is missing or names no known version")


def json_response(value, status=200, headers=None):
    return web.Response(
        body=msgspec.json.encode(value),
        status=status,
        headers={"request-id": new_id("req"), **(headers or {})},
        content_type="application/json",
    )


def event_stream(events):
    """Server-sent events from (name, data) pairs. A name may be None; bytes are sent as given."""
    lines = []
    for name, data in events:
        if name:
            lines.append(f"event: {name}\n".encode())
        lines.append(b"data: %b\n\n" % (data if type(data) is bytes else msgspec.json.encode(data)))
    return web.Response(body=b"".join(lines), content_type="text/event-stream")


def anthropic_error(fault):
    return {"type": "error", "error": fault.error(), "request_id": new_id("req")}


async def fail(http, outcome, error_body=anthropic_error):
    match outcome:
        case Fault(status=status, retry_after=wait):
            headers = {} if wait is None else {"retry-after": str(wait)}
            headers |= {"location": outcome.location} if outcome.location else {}
            return json_response(error_body(outcome), status, headers)
        case Hang():
            await asyncio.Future()  # Cancelled when the connection closes.
        case Drop():
            if http.transport:
                http.transport.abort()
            return web.Response()
    raise TypeError(f"{outcome!r} is no answer to a live request")


async def serve_call(state, http, respond, error_body):
    """Record a live call, and send what `respond` gives: a response, or a failure."""
    with state.serving():
        request = state.receive({}, http.headers, http.path)
        try:
            request.body = await read_body(http, state.max_request_bytes)
            outcome = await respond(state, request)
        except RefusedError as refusal:
            outcome = refusal.fault
        if isinstance(outcome, web.Response):
            state.finish(request, 200)
            return outcome
        if isinstance(outcome, Fault):
            state.finish(request, outcome.status, outcome.error()["message"])
        return await fail(http, outcome, error_body)
