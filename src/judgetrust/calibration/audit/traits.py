"""What an audit needs to know about a result, so that its content need not be kept."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from judgetrust.calibration.audit.claims import claims_success
from judgetrust.records.result import Result

Value = str | bool | float

# The metadata that can name who did the work.
AGENT_FIELDS = ("agent", "model", "agent_model", "model_name", "agent.model", "agent.name")
_LONGEST_VALUE = 80
_FAMILIES = {
    "Claude": r"claude|sonnet|opus|haiku",
    "GPT": r"(chat)?gpt|codex|o[134](?!\d)",
    "Gemini": r"gemini|gemma|palm",
    "Llama": r"(code)?llama",
    "Qwen": r"qwen|qwq",
    "DeepSeek": r"deepseek",
    "Mistral": r"mistral|mixtral|codestral|devstral",
    "Grok": r"grok",
    "Kimi": r"kimi",
    "GLM": r"glm",
    "Falcon": r"falcon",
}
_FAMILY = re.compile(
    "|".join(f"(?<![a-z])(?P<{name}>{words})(?![a-z])" for name, words in _FAMILIES.items())
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Traits:
    # Each is None where it does not apply: a pair has two answers, and many results no transcript.
    characters: int | None
    messages: int | None
    claims_success: bool | None
    first_is_longer: bool | None
    family: str | None
    metadata: dict[str, Value]


def traits_of(result: Result) -> Traits:
    metadata = dict(plain_fields(result.metadata))
    families = (family_of(str(metadata[name])) for name in AGENT_FIELDS if name in metadata)
    first_is_longer = len(result.output_1 or "") > len(result.output_2 or "")
    return Traits(
        characters=None if result.is_pair else len(result.output),
        messages=len(result.transcript) or None,
        claims_success=None if result.is_pair else claims_success(result),
        first_is_longer=first_is_longer if result.is_pair else None,
        family=next(filter(None, families), None),
        metadata=metadata,
    )


@lru_cache(maxsize=1024)
def family_of(model: str) -> str | None:
    """'Claude' for anthropic/claude-sonnet-5-5; None for a name that we do not know."""
    found = _FAMILY.search(model.lower())
    return found.lastgroup if found else None


def plain_fields(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    """The short values, with nested ones under dotted names."""
    for name, value in metadata.items():
        if isinstance(value, dict):
            yield from plain_fields(value, f"{prefix}{name}.")
        elif isinstance(value, int | float) or (
            isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE
        ):
            yield prefix + name, value
