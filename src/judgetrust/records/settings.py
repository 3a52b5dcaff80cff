"""The base of every YAML file that users write."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    # A misspelt key that was ignored would change verdicts with no sign of it.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
