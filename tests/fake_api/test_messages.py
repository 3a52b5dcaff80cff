import base64
import io
from typing import Literal

import anthropic
import instructor
import openai
import pytest
from PIL import Image
from pydantic import BaseModel

from tests.fake_api import NO_CREDIT, Drop, FakeAPI, Fault, Hang, Reply, filled, in_turn


class Answer(BaseModel):
    evidence: list[str]
    explanation: str
    verdict: Literal["no", "yes", "unknown"]


def image(media_type="image/png", data=None):
    file = io.BytesIO()
    Image.new("RGB", (75, 100)).save(file, "PNG")
    data = data or base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def output(**schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def test_the_default_answer_fits_the_schema(api, client, params):
    judge = instructor.from_anthropic(client, mode=instructor.Mode.JSON_SCHEMA)
    answer = judge.messages.create(response_model=Answer, **params())
    assert (answer.verdict, answer.evidence) == ("yes", [])
    assert [(request.status, request.text) for request in api.requests] == [(200, "Is it done?")]


def test_a_stream_carries_thinking_and_a_tool_call(api, client, params):
    api.answer = lambda request: Reply(filled(request, verdict="no"), thinking="Hmm.")
    tools = [{"name": "grade", "input_schema": Answer.model_json_schema()}]
    with client.messages.stream(**params(tools=tools)) as stream:
        message = stream.get_final_message()
    assert message.content[0].thinking == "Hmm."
    assert message.content[1].input["verdict"] == "no"
    assert (message.stop_reason, message.usage.output_tokens) == ("tool_use", api.bill.output)


def test_thinking_uses_up_max_tokens(api, client, params):
    api.answer = in_turn(Reply("done", thinking="x" * 4000))
    message = client.messages.create(**params())
    assert (message.stop_reason, len(message.content), api.bill.output) == ("max_tokens", 1, 500)
    assert client.messages.create(**params(max_tokens=2000)).content[1].text == "done"


MARKED = {"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}]}
USER = {"role": "user", "content": "a"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "claude-nine"}, "404.*model: claude-nine"),
        ({"colour": "red"}, "colour: Extra inputs"),
        ({"max_tokens": None}, "max_tokens"),
        ({"temperature": 0, "model": "claude-haiku-4-5"}, "temperature"),
        ({"content": [{"type": "text", "text": ""}]}, "non-empty"),
        ({"content": [MARKED] * 5}, "maximum of 4"),
        ({"content": [image("image/bmp")]}, "media_type"),
        ({"content": [image("image/jpeg")]}, "does not match"),
        ({"content": [image(data="!")]}, "invalid base64"),
        ({"content": "x" * 4004}, "1001 tokens > 1000 maximum"),
        ({"content": "x" * 10_000}, "413"),
        ({"messages": [USER, {"role": "assistant", "content": "{"}]}, "prefill"),
        ({"messages": [USER, CALL, USER]}, "without `tool_result`"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        (output(type="object"), "additionalProperties"),
        (output(type="array", items={"type": "string", "maxLength": 9}), "maxLength"),
        (output(type="array", items={"$ref": "#"}), "Recursive"),
    ],
)
def test_refuses_what_the_api_refuses(api, client, params, changes, message):
    api.context_window, api.max_request_bytes = 1000, 10_000
    with pytest.raises(anthropic.APIStatusError, match=message):
        client.messages.create(**params(), extra_body=params(**changes))
    assert api.bill.calls == 0


def test_checks_the_key_and_the_version(api, client, params):
    with pytest.raises(anthropic.AuthenticationError):
        client.with_options(api_key=api.openai_key).messages.create(**params())
    with pytest.raises(anthropic.BadRequestError, match="anthropic-version"):
        client.messages.create(**params(), extra_headers={"anthropic-version": anthropic.omit})


def test_scripted_failures(api, client, params):
    api.answer = in_turn(Fault(429, retry_after=7), Fault(529), NO_CREDIT, Drop(), Hang())
    with pytest.raises(anthropic.RateLimitError) as limited:
        client.messages.create(**params())
    assert limited.value.response.headers["retry-after"] == "7"
    for message in ("overloaded_error", "credit balance", "disconnected"):
        with pytest.raises(anthropic.APIError, match=message):
            client.messages.create(**params())
    with pytest.raises(anthropic.APITimeoutError):
        client.messages.create(**params(), timeout=0.3)
    assert [request.status for request in api.requests[:4]] == [429, 529, 400, None]


def test_an_exception_in_answer_reaches_the_test(params):
    with pytest.raises(ZeroDivisionError), FakeAPI(answer=lambda request: 1 / 0) as api:
        anthropic.Anthropic(base_url=api.url, api_key=api.key).messages.create(**params())


def test_counts_tokens(client, params):
    request = params([image(), {"type": "text", "text": "x" * 40}])
    del request["max_tokens"]
    assert client.messages.count_tokens(**request).input_tokens == 21


def test_the_chat_route_has_its_own_key(api, params):
    api.answer = lambda request: filled(request, verdict="unknown")
    with openai.OpenAI(base_url=api.openai_url, api_key=api.openai_key) as client:
        judge = instructor.from_openai(client, mode=instructor.Mode.JSON_SCHEMA)
        assert judge.create(response_model=Answer, **params()).verdict == "unknown"
        chunks = client.chat.completions.create(**params(), stream=True)
        assert [chunk.choices[0].delta.content for chunk in chunks] == ['{"verdict":"unknown"}']
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key=api.key).chat.completions.create(**params())
