"""Anthropic's Messages API."""

from typing import Any

import anthropic
import httpx2
import instructor

from judgetrust.judging.failures import Failure, out_of_room, refused
from judgetrust.judging.prompt import Part, Prompt
from judgetrust.judging.providers.base import Provider, Request, client_options, sdk_failure
from judgetrust.records.judge import JudgeSettings
from judgetrust.records.verdict import Tokens

_CACHE = {"cache_control": {"type": "ephemeral"}}


class Claude(Provider):
    client: anthropic.AsyncAnthropic

    def __init__(self, settings: JudgeSettings, key: str) -> None:
        super().__init__(settings, instructor.Provider.ANTHROPIC)
        options = client_options(anthropic, settings, key)
        self.client = anthropic.AsyncAnthropic(**options)
        if self.client.base_url.host != "api.anthropic.com":
            options["http_client"].event_hooks["request"].append(self._keep_to_the_address)

    async def _keep_to_the_address(self, request: httpx2.Request) -> None:
        """The SDK takes the key wherever a batch says its results are. Behind a gateway that is
        Anthropic's own address, which the gateway's key is not for.
        """
        base, url = self.client.base_url, request.url
        if (url.scheme, url.netloc) != (base.scheme, base.netloc):
            request.url = base.copy_with(raw_path=base.raw_path.rstrip(b"/") + url.raw_path)
            request.headers["host"] = base.netloc.decode("ascii")

    def arguments(self, prompt: Prompt, room: int) -> Request:
        mark = _CACHE if prompt.cache else {}
        content = [_block(part) for part in prompt.shared]
        if content:
            content[-1] |= mark
        request: Request = {
            "model": self.settings.model_name,
            "max_tokens": room,
            "messages": [{"role": "user", "content": [*content, _block(prompt.question)]}],
        }
        if prompt.instructions:
            request["system"] = [_block(prompt.instructions) | mark]
        if self.settings.effort:
            request["output_config"] = {"effort": self.settings.effort}
        return request

    async def send(self, request: Request) -> Any:
        return await self.client.messages.create(**request)

    def tokens(self, response: Any) -> Tokens:
        usage = response.usage
        return Tokens(
            input=usage.input_tokens or 0,
            output=usage.output_tokens or 0,
            cache_read=usage.cache_read_input_tokens or 0,
            cache_write=usage.cache_creation_input_tokens or 0,
            batch=usage.service_tier == "batch",
        )

    def check_ending(self, response: Any) -> None:
        match response.stop_reason:
            case "end_turn":
                return
            case "max_tokens":
                raise out_of_room()
            case "refusal":
                raise refused(getattr(response.stop_details, "explanation", None) or "")
            case "model_context_window_exceeded":
                raise Failure("too_long", "The context window filled up during the reply.")
            case other:
                raise Failure("invalid", f"The reply ended with {other}.")

    def failure(self, error: BaseException) -> Failure | None:
        return sdk_failure(anthropic, error)


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "image", "source": source}
