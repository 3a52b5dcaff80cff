import anthropic
import pytest

from tests.fake_api import FakeAPI


@pytest.fixture
def api():
    with FakeAPI() as api:
        yield api


@pytest.fixture
def client(api):
    with anthropic.Anthropic(base_url=api.url, api_key=api.key, max_retries=0) as client:
        yield client


@pytest.fixture
def params():
    def build(content="Is it done?", **changes):
        messages = [{"role": "user", "content": content}]
        return {"model": "claude-sonnet-5-5", "max_tokens": 500, "messages": messages} | changes

    return build
