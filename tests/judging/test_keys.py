import pytest

from tests.fake_api import FakeAPI, Fault, in_turn


def test_a_missing_key_exits_2_before_anything_is_written(scene, cli):
    scene.python("def decide(result, dimension): return True", name="free")
    scene.file("panel", panel=["free", "j"])
    scene.run()
    before = scene.files()
    done = cli("judge", "r", "--judge", "panel")
    assert done.code == 2
    assert "ANTHROPIC_API_KEY is not set" in done.err
    assert scene.files() == before


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_files_server_gets_only_the_key_that_the_file_names(
    scene, api, cli, monkeypatch, provider
):
    for prefix in ("ANTHROPIC", "OPENAI"):
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{prefix}_{name}", "private-value")
        monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "X-Gateway: private-value")
    url = api.url if provider == "anthropic" else api.openai_url
    server = {"model": f"{provider}/claude-sonnet-5-5", "base_url": url}
    scene.model(**server)
    scene.run()
    assert "No key was sent" in cli("judge", "r", "--judge", "j").err
    monkeypatch.setenv("OURS", api.key if provider == "anthropic" else api.openai_key)
    scene.model(**server, api_key_env="OURS")
    assert scene.judge().complete
    assert not [v for r in api.requests for v in r.headers.values() if "private-value" in v]


def test_one_providers_key_does_not_go_to_the_other(scene, api, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", api.openai_url)
    scene.model(model="openai/gpt", api_key_env="ANTHROPIC_API_KEY")
    scene.run()
    assert cli("judge", "r", "--judge", "j").code == 2
    assert api.requests == []


@pytest.mark.parametrize("status", [400, 401])
def test_a_key_that_a_server_echoes_is_neither_stored_nor_printed(
    scene, api, cli, monkeypatch, status
):
    api.key = "plain-looking-value"
    monkeypatch.setenv("MINE", api.key)
    scene.model(api_key_env="MINE")
    scene.run()
    api.answer = in_turn(Fault(status, f"Trouble with {api.key}"))
    done = cli("judge", "r", "--judge", "j")
    assert "Trouble with [key]" in done.text + done.err
    assert not any(api.key.encode() in content for content in scene.files().values())


@pytest.fixture(params=["anthropic", "openai"])
def served(request, scene, api, monkeypatch):
    """A judge on the fake, through each SDK, and a second server that nobody named."""
    api.openai_key = api.key
    url = api.url if request.param == "anthropic" else api.openai_url
    model = f"{request.param}/claude-sonnet-5-5"
    scene.model(model=model, base_url=url, api_key_env="ANTHROPIC_API_KEY")
    scene.run()
    with FakeAPI() as elsewhere:
        yield elsewhere
    assert elsewhere.requests == []


def test_a_redirect_is_not_followed(api, cli, served):
    api.answer = lambda request: Fault(307, location=served.url + request.path)
    done = cli("judge", "r", "--judge", "j")
    assert (done.code, "redirects to another address" in done.err) == (2, True)


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(scene, served, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, served.url)
    assert scene.judge().complete
