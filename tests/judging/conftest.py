import pytest

from judgetrust.judging import failures
from tests.fake_api import FakeAPI
from tests.judging.scene import Scene


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_PAUSE", 0.001)
    with FakeAPI() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        yield api


@pytest.fixture
def scene(workspace):
    return Scene(workspace)
