"""The token counting route. It is free, so it is neither recorded nor billed."""

from . import wire
from .prompt import prefixes_of
from .request import Request
from .rules import check_request


async def count(state, http):
    wire.check_anthropic_headers(state, http.headers)
    body = await wire.read_body(http, state.max_request_bytes)
    with wire.refusing_bad_shapes():
        check_request(Request(body, http.headers, http.path, state.now()), counting=True)
        return wire.json_response({"input_tokens": prefixes_of(body)[-1].tokens})
