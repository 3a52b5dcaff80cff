"""Who answers: judges/<name>.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from judgetrust.records.settings import Settings

# Code graders store their verdicts under this name, so that they calibrate like any judge.
CODE_JUDGE = "code"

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
    """How a panel's votes combine."""
    trust: TrustSettings = Field(default_factory=TrustSettings)

    @property
    def kind(self) -> JudgeKind:
        if self.model:
            return "model"
        if self.python:
            return "python"
        return "panel" if self.panel else "recorded"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [key for key in ("model", "python", "panel") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"a judge has one of model, python and panel; this has {given}")
        if (self.model or self.python) and not self.rubric:
            raise ValueError("add `rubric: <name>` to say what this judge is asked")
        return self
