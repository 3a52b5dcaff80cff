"""What `run --reference` found."""

from dataclasses import dataclass
from typing import Literal

# "untested": there is no reference, or it takes a judge or a transcript to tell.
Tried = Literal["pass", "fail", "error", "untested"]


@dataclass(frozen=True, kw_only=True)
class TaskProof:
    task: str
    reference: Tried
    nothing: Tried
    problems: list[str]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class SuiteProof:
    suite: str
    passed: bool
    tasks: list[TaskProof]
