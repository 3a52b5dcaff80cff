import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest


def text(tokens, letter="x", **mark):
    block = {"type": "text", "text": letter * 4 * tokens}
    return block | ({"cache_control": {"type": "ephemeral", **mark}} if mark else {})


SHARED = text(2000, ttl="5m")


@pytest.fixture
def send(client, params):
    def send(*content, **changes):
        usage = client.messages.create(**params(list(content), **changes)).usage
        return usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens

    return send


def test_a_read_costs_a_tenth_and_renews_the_entry(api, send):
    assert send(SHARED, text(10, "a")) == (10, 2000, 0)
    for _ in range(2):
        api.advance(200)
        assert send(SHARED, text(10, "b")) == (10, 0, 2000)
    assert api.bill.billed_input == 30 + 2500 + 400
    api.advance(301)
    assert send(SHARED) == (0, 2000, 0)


def test_an_hour_costs_double(api, send):
    send(text(2000, ttl="1h"))
    assert api.bill.billed_input == 4000
    api.advance(3000)
    assert send(text(2000, ttl="1h")) == (0, 0, 2000)


def test_a_short_prefix_is_not_cached(send):
    assert send(text(100, ttl="5m")) == (100, 0, 0)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "claude-opus-5-5"},
        {"system": "Be brief."},
        {"output_config": {"effort": "low"}},
        {"output_config": {"format": {"type": "json_schema", "schema": {"type": "null"}}}},
    ],
)
def test_other_settings_have_another_cache(send, changes):
    send(SHARED)
    assert send(SHARED, **changes)[2] == 0


def test_a_mark_looks_back_over_twenty_blocks(send):
    automatic = {"cache_control": {"type": "ephemeral"}}
    send(SHARED)
    assert send(text(2000), *[text(1, "a")] * 19, **automatic) == (0, 19, 2000)
    assert send(text(2000), *[text(1, "b")] * 20, **automatic) == (0, 2020, 0)


def test_calls_sent_together_all_pay_to_write(api, send):
    together = asyncio.Barrier(3)

    async def answer(request):
        await together.wait()

    api.answer, api.latency = answer, 0.05
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(send, [SHARED] * 3)) == [(0, 2000, 0)] * 3
    assert api.peak_concurrency == 3
