"""Chat completions, from OpenAI or any server that speaks its protocol."""

from typing import Any

import instructor
import msgspec
import openai

from judgetrust.judging.failures import Failure, out_of_room, refused
from judgetrust.judging.prompt import Part, Prompt
from judgetrust.judging.providers.base import Provider, Request, sdk_failure, withheld_headers
from judgetrust.records.judge import JudgeSettings
from judgetrust.records.verdict import Tokens


class OpenAICompatible(Provider):
    def __init__(self, settings: JudgeSettings, key: str) -> None:
        super().__init__(settings, instructor.Provider.OPENAI)
        withheld: dict[str, Any] = dict.fromkeys(withheld_headers(settings), openai.omit)
        if settings.base_url:
            withheld |= dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        self.client = openai.AsyncOpenAI(
            api_key=key,
            base_url=settings.base_url,
            max_retries=0,
            timeout=openai.Timeout(settings.timeout, connect=min(settings.timeout, 15)),
            default_headers=withheld,
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )
        self.address = str(self.client.base_url.copy_with(userinfo=b"", query=None))

    def arguments(self, prompt: Prompt, room: int) -> Request:
        parts = [*prompt.shared, prompt.question]
        # Servers of text-only models may take nothing but a string.
        texts = [part for part in parts if isinstance(part, str)]
        content = "\n\n".join(texts) if texts == parts else [_block(part) for part in parts]
        system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
        optional = {
            "temperature": self.settings.temperature,
            "reasoning_effort": self.settings.effort,
        }
        return {
            "model": self.settings.model_name,
            "messages": [*system, {"role": "user", "content": content}],
            "max_completion_tokens": room,
            **{name: value for name, value in optional.items() if value is not None},
        }

    async def send(self, request: Request) -> Any:
        return await self.client.chat.completions.create(**request)

    def tokens(self, response: Any) -> Tokens | None:
        if (usage := response.usage) is None:
            return None
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
        return Tokens(
            input=max(0, (usage.prompt_tokens or 0) - cached),
            output=usage.completion_tokens or 0,
            cache_read=cached,
        )

    def check_ending(self, response: Any) -> None:
        choice = response.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise refused(choice.message.refusal or "")
        if choice.finish_reason == "length":
            raise out_of_room()
        if choice.finish_reason not in ("stop", "eos", None):
            raise Failure("invalid", f"The reply ended with {choice.finish_reason}.")
        # instructor would pick one object out of prose, and that may be one that the model is
        # quoting from the result. Only a reply that is the object counts.
        text = (choice.message.content or "").strip()
        if text.startswith("<think>"):
            text = text.partition("</think>")[2].strip()
        text = text.removeprefix("```json").removeprefix("```").removesuffix("```")
        try:
            msgspec.json.decode(text, type=dict)
        except msgspec.DecodeError:
            raise Failure("invalid", "The reply was not a JSON object.") from None
        choice.message.content = text

    def failure(self, error: BaseException) -> Failure | None:
        return sdk_failure(openai, error)

    async def close(self) -> None:
        await self.client.close()


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{part.base64}"
    return {"type": "image_url", "image_url": {"url": url}}
