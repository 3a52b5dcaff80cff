"""An OpenAI-compatible chat completions route, with no prompt caching."""

import re

from . import wire
from .billing import Usage, count_tokens
from .outcomes import RefusedError, Reply
from .rules import check_fields
from .schema_rules import check_openai_strict_schema

_OPTIONAL = {
    *("frequency_penalty", "logit_bias", "logprobs", "max_completion_tokens", "max_tokens", "n"),
    *("metadata", "parallel_tool_calls", "presence_penalty", "prompt_cache_key", "seed", "stop"),
    *("reasoning_effort", "response_format", "service_tier", "store", "stream", "stream_options"),
    *("temperature", "tool_choice", "tools", "top_logprobs", "top_p", "user", "verbosity"),
}
_PARTS = {"text": {"type", "text"}, "image_url": {"type", "image_url"}}
_FINISH_REASONS = {
    "end_turn": "stop",
    "refusal": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
}
_IMAGE_TOKENS = 765


async def complete(state, http):
    return await wire.serve_call(state, http, _respond, _error_body)


def _error_body(fault):
    return {"error": fault.error() | {"param": None, "code": fault.code}}


async def _respond(state, request):
    if state.openai_key and request.headers.get("authorization") != f"Bearer {state.openai_key}":
        raise RefusedError("Incorrect API key provided.", 401, "invalid_api_key")
    with wire.refusing_bad_shapes():
        _check(request, state.openai_models)
        tokens = count_tokens(request.text) + _IMAGE_TOKENS * len(request.images)
    if state.context_window and tokens > state.context_window:
        raise RefusedError(
            f"This model's maximum context length is {state.context_window} tokens. "
            f"However, your messages resulted in {tokens} tokens.",
            code="context_length_exceeded",
        )
    reply = await state.ask(request)
    if not isinstance(reply, Reply):
        return reply
    await state.generate(request, reply, Usage(input=tokens))
    return _completion(request, reply)


def _check(request, models):
    body = request.body
    check_fields(body, "", {"model", "messages"}, _OPTIONAL)
    if models is not None and request.model not in models:
        raise RefusedError(f"The model `{request.model}` does not exist.", 404, "model_not_found")
    if not body["messages"]:
        raise RefusedError("Invalid 'messages': empty array.")
    for message in body["messages"]:
        if message["role"] not in ("system", "developer", "user", "assistant", "tool"):
            raise RefusedError(f"Invalid role: {message['role']!r}")
    for part in request.blocks:
        check_fields(part, "messages.content", _PARTS[part["type"]])
    output = body.get("response_format") or {"type": "text"}
    if output["type"] == "json_schema":
        spec = output["json_schema"]
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", spec["name"]):
            raise RefusedError("Invalid 'response_format.json_schema.name'.")
        if spec.get("strict"):
            check_openai_strict_schema(spec["schema"], "Invalid schema for response_format")


def _completion(request, reply):
    message = {"role": "assistant", "content": None, "refusal": None}
    if reply.stop_reason == "refusal":
        message["refusal"] = reply.text or "I can't help with that."
    elif reply.stop_reason == "tool_use" and request.tool:
        function = {"name": request.tool["name"], "arguments": reply.text}
        call = {"index": 0, "id": wire.new_id("call"), "type": "function", "function": function}
        message["tool_calls"] = [call]
    else:
        message["content"] = reply.text
    reason = _FINISH_REASONS.get(reply.stop_reason, reply.stop_reason)
    choice = {"index": 0, "finish_reason": reason}
    completion = {
        "id": wire.new_id("chatcmpl"),
        "created": int(request.time),
        "model": reply.model,
        "usage": {
            "prompt_tokens": request.usage.input,
            "completion_tokens": request.usage.output,
            "total_tokens": request.usage.input + request.usage.output,
        },
    }
    if request.body.get("stream"):
        completion |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return wire.event_stream([(None, completion), (None, b"[DONE]")])
    completion |= {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return wire.json_response(completion)
