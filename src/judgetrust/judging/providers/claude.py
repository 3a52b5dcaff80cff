"""Anthropic's Messages API."""

from typing import Any

import anthropic
import instructor

from judgetrust.judging.failures import Failure, out_of_room, refused
from judgetrust.judging.prompt import Part, Prompt
from judgetrust.judging.providers.base import Provider, Request, sdk_failure, withheld_headers
from judgetrust.records.judge import JudgeSettings
from judgetrust.records.verdict import Tokens

_CACHE = {"cache_control": {"type": "ephemeral"}}


class Claude(Provider):
    def __init__(self, settings: JudgeSettings, key: str) -> None:
        super().__init__(settings, instructor.Provider.ANTHROPIC)
        withheld: dict[str, Any] = dict.fromkeys(withheld_headers(settings), anthropic.omit)
        self.client = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=settings.base_url,
            max_retries=0,
            timeout=anthropic.Timeout(settings.timeout, connect=min(settings.timeout, 15)),
            default_headers=withheld,
            # A redirect would take the result, and perhaps the key, to a server nobody named.
            http_client=anthropic.DefaultAioHttpClient(follow_redirects=False),
        )
        self.address = str(self.client.base_url.copy_with(userinfo=b"", query=None))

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

    async def close(self) -> None:
        await self.client.close()


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "image", "source": source}
