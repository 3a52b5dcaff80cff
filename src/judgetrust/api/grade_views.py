"""What the Workspace's grading methods return."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from judgetrust.api.base import AnyPath
from judgetrust.api.view import View
from judgetrust.grading import ci
from judgetrust.grading.compare import RunComparison
from judgetrust.grading.failures import FailureLog
from judgetrust.grading.grade import Grade
from judgetrust.records.failure import Failure
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.compare import describe_comparison
from judgetrust.reporting.failures import describe_failure, describe_failures
from judgetrust.reporting.grade import describe_grade
from judgetrust.reporting.junit import junit_xml
from judgetrust.reporting.markdown import markdown_text
from judgetrust.reporting.reference import describe_proof
from judgetrust.running.proof import SuiteProof


class _Summary(View):
    def write_markdown(self, path: AnyPath) -> None:
        """What the command prints, for a pull request or a CI job's summary."""
        _write(path, markdown_text(self.blocks()).encode("utf-8"))


@dataclass(frozen=True, kw_only=True)
class GradeView(_Summary, Grade):
    # False where the command exits 1, for the reasons in `problems`.
    passed: bool
    problems: list[str]
    allow_provisional: bool

    @classmethod
    def against(cls, grade: Grade, min_pass_rate: float | None, allow_provisional: bool) -> Self:
        found = ci.problems(grade, min_pass_rate=min_pass_rate, allow_provisional=allow_provisional)
        return cls(
            **vars(grade), passed=not found, problems=found, allow_provisional=allow_provisional
        )

    def blocks(self) -> Sequence[Block]:
        return describe_grade(self, self.problems)

    def rows(self) -> Sequence[object]:
        columns = ("result", "task", "trial", "outcome", "score", "why")
        return [{name: getattr(trial, name) for name in columns} for trial in self.trials]

    def write_junit(self, path: AnyPath) -> None:
        _write(path, junit_xml(self, self.problems, allow_provisional=self.allow_provisional))

    def __repr__(self) -> str:
        return f"<Grade of {self.run!r}: {self.outcomes}>"


class ProofView(_Summary, SuiteProof):
    def blocks(self) -> Sequence[Block]:
        return describe_proof(self)

    def rows(self) -> Sequence[object]:
        return self.tasks


class ComparisonView(_Summary, RunComparison):
    def blocks(self) -> Sequence[Block]:
        return describe_comparison(self)

    def rows(self) -> Sequence[object]:
        return self.tasks


class FailureLogView(View, FailureLog):
    def blocks(self) -> Sequence[Block]:
        return describe_failures(self)

    def rows(self) -> Sequence[object]:
        return self.failures


@dataclass(frozen=True)
class FailureView(View):
    failure: Failure

    def blocks(self) -> Sequence[Block]:
        return describe_failure(self.failure)


def _write(path: AnyPath, content: bytes) -> None:
    # In place, not by a rename: CI systems hand over a file of their own, or a pipe.
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
