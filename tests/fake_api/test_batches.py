import anthropic
import pytest

from tests.fake_api import Canceled, Drop, Expired, Fault, in_turn


@pytest.fixture
def submit(client, params):
    def submit(*ids):
        requests = [{"custom_id": name, "params": params("x" * 400)} for name in ids]
        return client.messages.batches.create(requests=requests).id

    return submit


def kinds(client, batch_id):
    return {line.custom_id: line.result.type for line in client.messages.batches.results(batch_id)}


def test_every_kind_of_result_out_of_order_at_half_price(api, client, submit):
    api.answer = in_turn("fine", Fault(529), Expired(), Canceled())
    results = kinds(client, submit(*"abcd"))
    assert results == {"a": "succeeded", "b": "errored", "c": "expired", "d": "canceled"}
    assert list(results) != list("abcd")
    assert api.bill.billed_input == 50


def test_a_held_batch_can_be_canceled_expire_or_be_released(api, client, submit):
    api.hold_batches = True
    canceled, expired = submit("a"), submit("a")
    assert client.messages.batches.retrieve(canceled).processing_status == "in_progress"
    assert client.messages.batches.cancel(canceled).processing_status == "canceling"
    api.advance(25 * 3600)
    assert kinds(client, canceled) == {"a": "canceled"}
    assert kinds(client, expired) == {"a": "expired"}
    released = submit("a")
    api.hold_batches = False
    assert kinds(client, released) == {"a": "succeeded"}
    listed = [batch.id for batch in client.messages.batches.list(limit=2)]
    assert listed == [released, expired, canceled]


@pytest.mark.parametrize("ids", [[], ["a", "a"], ["a/b"], ["a" * 65], ["a", "b", "c"]])
def test_refuses_bad_ids_and_sizes(api, submit, ids):
    api.max_batch_requests = 2
    with pytest.raises(anthropic.BadRequestError):
        submit(*ids)


def test_a_lost_response_still_leaves_a_batch(api, submit):
    api.on_batch = in_turn(Drop(), None)
    with pytest.raises(anthropic.APIConnectionError):
        submit("a")
    assert len(api.batches) == 1
