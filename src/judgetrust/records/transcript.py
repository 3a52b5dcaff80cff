"""A conversation between a user, an agent and its tools, whichever tool recorded it."""

from typing import Any, Literal

import msgspec

Role = Literal["system", "user", "assistant", "tool"]
ImageType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]


class Image(msgspec.Struct, frozen=True):
    """An embedded image. One that is only a URL stays in the text and is never fetched."""

    media_type: ImageType
    base64: str


class ToolCall(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    id: str = ""
    # A mapping, or the raw text where the agent's arguments were not a JSON object.
    arguments: dict[str, Any] | str = {}


class Message(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    role: Role
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    # On a tool message: the call that it answers, and whether that call failed.
    tool_call_id: str = ""
    is_error: bool = False
    # Kept for the record. Neither judge nor labeller is shown it.
    thinking: str = ""
    # Seconds since the Unix epoch, where the log has times.
    time: float | None = None
