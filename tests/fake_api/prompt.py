"""A request as the cache sees it: a chain of prefixes, one to each block."""

from dataclasses import dataclass
from hashlib import sha256

from msgspec import json

from .billing import count_tokens
from .images import image_tokens
from .outcomes import RefusedError
from .request import blocks_of
from .rules import check_fields

LIFETIMES = {"5m": 300, "1h": 3600}


@dataclass
class Prefix:
    key: bytes
    tokens: int
    lifetime: int | None  # In seconds, where the last block carries a mark.


def prefixes_of(body):
    """Every prefix, shortest first. The last is the whole prompt."""
    config = body.get("output_config") or {}
    output = config.get("format")
    digest = sha256(json.encode([body["model"], output, config.get("effort")]))
    tokens = count_tokens(json.encode(output["schema"])) if output else 0
    prefixes = []
    for context, block in _blocks(body):
        content = {key: value for key, value in block.items() if key != "cache_control"}
        digest.update(json.encode([context, content], order="sorted"))
        tokens += _tokens(content)
        prefixes.append(Prefix(digest.digest(), tokens, _lifetime(block)))
    if automatic := _lifetime(body):
        if prefixes[-1].lifetime not in (None, automatic):
            raise RefusedError("cache_control: ttl differs from that of the last block")
        prefixes[-1].lifetime = automatic
    _check_marks([prefix.lifetime for prefix in prefixes if prefix.lifetime])
    return prefixes


def _blocks(body):
    for tool in body.get("tools") or []:
        yield "tool", tool
    for block in blocks_of(body.get("system")):
        yield "system", block
    # These settings invalidate cached messages, but not cached tools or system prompts.
    settings = [body.get("thinking"), body.get("tool_choice")]
    for message in body["messages"]:
        for block in blocks_of(message["content"]):
            yield [message["role"], settings], block


def _tokens(block):
    match block.get("type"):
        case "text":
            return count_tokens(block["text"])
        case "image":
            return image_tokens(block["source"])
        case "tool_result":
            return sum(map(_tokens, blocks_of(block.get("content"))))
    return count_tokens(json.encode(block))


def _lifetime(holder):
    mark = holder.get("cache_control")
    if mark is None:
        return None
    check_fields(mark, "cache_control", {"type"}, {"ttl"})
    if mark["type"] != "ephemeral" or mark.get("ttl", "5m") not in LIFETIMES:
        raise RefusedError("cache_control: type should be 'ephemeral', and ttl '5m' or '1h'")
    return LIFETIMES[mark.get("ttl", "5m")]


def _check_marks(lifetimes):
    if len(lifetimes) > 4:
        raise RefusedError(
            f"A maximum of 4 blocks with cache_control may be provided. Found {len(lifetimes)}."
        )
    if lifetimes != sorted(lifetimes, reverse=True):
        raise RefusedError("a ttl='1h' cache_control block must not come after a ttl='5m' one")
