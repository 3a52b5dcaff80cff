"""Who answers: judges/<name>.yaml."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from judgetrust.records.settings import Settings

# Code graders store their verdicts under this name, so that they calibrate like any judge.
CODE_JUDGE = "code"

MOST_CALLS_AT_ONCE = 1000
_MODEL_KEYS = {
    *("base_url", "api_key_env", "max_tokens", "effort", "temperature", "cut_to", "retries"),
    "price",
}
_ASKING_KEYS = {"self_consistency", "both_orders", "needs_reference", "concurrency", "timeout"}

_FORMS = {
    "model": (
        r"(anthropic|openai)/.+",
        "write it as anthropic/<name>, or as openai/<name> for any OpenAI-compatible server",
    ),
    "base_url": (
        r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[^\s?#]*)?",
        "write it as http(s)://host[:port][/path], with no password or key in it",
    ),
    "api_key_env": (r"[A-Za-z_]\w*", "give the name of an environment variable, not the key"),
}

JudgeKind = Literal["model", "python", "panel", "recorded", "code"]
Limit = Annotated[float, Field(ge=0.001, lt=1)]


class TrustSettings(Settings):
    """The most error that is acceptable. Labels must show all three limits."""

    false_done: Limit = 0.2
    """The share of the judge's passes that may be wrong."""
    failures_passed: Limit = 0.5
    """The share of real failures that it may let through."""
    passes_failed: Limit = 0.3
    """The share of good work that it may leave unpassed."""
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """How sure the labels must make us."""


class Price(Settings):
    """US dollars per million tokens."""

    input: Annotated[float, Field(ge=0)]
    """What is sent, cached or not."""
    output: Annotated[float, Field(ge=0)]
    """What comes back, thinking included."""


class JudgeSettings(Settings):
    """A judge. Give one of model, python and panel; with none, it sets up a recorded judge."""

    rubric: str | None = None
    """The name of a file in rubrics/."""
    model: str | None = None
    """anthropic/<name>, or openai/<name> for any OpenAI-compatible server."""
    base_url: str | None = None
    """The server's address, where it is not the provider's own."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    python: str | None = None
    """path/to/file.py:function, from the workspace's root."""
    panel: tuple[str, ...] = ()
    """The names of the judges that vote."""
    rule: Literal["majority", "unanimous"] = "majority"
    """How the votes of a panel, or of self-consistency, combine."""
    self_consistency: Annotated[int, Field(ge=1, le=99)] = 1
    """Ask this many times, and let the answers vote."""
    both_orders: bool = True
    """Ask about a pair in both orders, and answer unknown where they differ."""
    needs_reference: bool = False
    """Answer unknown, without asking, where a result has no reference."""
    max_tokens: Annotated[int, Field(ge=1)] = 8000
    """Room for one reply, thinking included."""
    effort: str | None = None
    """How hard the model thinks, in its provider's words: low, medium, high."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """For OpenAI-compatible servers only."""
    cut_to: Annotated[int, Field(ge=200)] | None = None
    """Cut the middle out of a result that has more characters than this, and mark the cut."""
    concurrency: Annotated[int, Field(ge=1, le=MOST_CALLS_AT_ONCE)] | None = None
    """The most calls at once."""
    timeout: Annotated[float, Field(gt=0, le=3600)] = 300
    """Seconds to wait for one reply."""
    retries: Annotated[int, Field(ge=0, le=20)] = 6
    """How often to try again after a rate limit, a server error or a time-out."""
    price: Price | None = None
    """For a model whose price is not published, or that you get for another."""
    trust: TrustSettings = Field(default_factory=TrustSettings)

    @property
    def kind(self) -> JudgeKind:
        if self.model:
            return "model"
        if self.python:
            return "python"
        return "panel" if self.panel else "recorded"

    @property
    def provider(self) -> str:
        return (self.model or "").partition("/")[0]

    @property
    def model_name(self) -> str:
        return (self.model or "").partition("/")[2]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [key for key in ("model", "python", "panel") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"a judge has one of model, python and panel; this has {given}")
        if (self.model or self.python) and not self.rubric:
            raise ValueError("add `rubric: <name>` to say what this judge is asked")
        return self

    @model_validator(mode="after")
    def _no_idle_key(self) -> Self:
        idle = {"model": set(), "python": _MODEL_KEYS}.get(self.kind, _MODEL_KEYS | _ASKING_KEYS)
        if given := sorted(idle & self.model_dump(exclude_defaults=True).keys()):
            raise ValueError(f"`{given[0]}` does nothing for a {self.kind} judge; remove it")
        if len(set(self.panel)) < len(self.panel):
            raise ValueError("the panel names a judge twice; each has one vote")
        return self

    @model_validator(mode="after")
    def _no_temperature_for_claude(self) -> Self:
        if self.provider == "anthropic" and self.temperature is not None:
            raise ValueError("Anthropic's models take no `temperature`; remove it")
        return self

    @field_validator(*_FORMS)
    @classmethod
    def _well_formed(cls, value: str | None, info: ValidationInfo) -> str | None:
        # The value is not quoted: it may be a key that was pasted in the wrong place.
        pattern, advice = _FORMS[str(info.field_name)]
        if value and not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value
