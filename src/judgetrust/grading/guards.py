"""Checks that a trial stayed within bounds. They are always required, and earn no credit."""

from collections.abc import Callable
from pathlib import PurePosixPath

from judgetrust.grading import measures
from judgetrust.grading.finding import PASSED, Finding
from judgetrust.grading.paths import protection_matcher
from judgetrust.records.errors import listed
from judgetrust.records.result import Result

# The one check that every task has. Passing it says nothing about the work.
FINISHED = "finished"
PROTECTED = "protected"

LIMITS: dict[str, tuple[Callable[[Result], float | None], str]] = {
    "max_turns": (measures.turns, "turns"),
    "max_tool_calls": (measures.tool_calls, "tool calls"),
    "max_tokens": (measures.tokens, "tokens"),
    "max_cost": (measures.cost, "US dollars"),
    "max_changed_files": (measures.changed_files, "changed files"),
    "max_changed_lines": (measures.changed_lines, "changed lines"),
}


def grade_finished(timeout: float | None, result: Result) -> Finding:
    if stopped := result.metadata.get(measures.AGENT_STOPPED):
        return Finding(False, str(stopped))
    seconds = measures.seconds(result)
    if timeout and seconds and seconds > timeout:
        return Finding(False, f"It took {seconds:,.1f} s; the limit is {timeout:g} s.")
    return PASSED


def grade_limit(name: str, most: float, result: Result) -> Finding:
    measure, unit = LIMITS[name]
    used = measure(result)
    if used is None:
        return Finding(None, f"The result does not record its {unit}, so `{name}` is unchecked.")
    if used > most:
        return Finding(False, f"{used:,.10g} {unit}; the limit is {most:,.10g}.")
    return PASSED


def grade_protected(patterns: tuple[str, ...], result: Result) -> Finding:
    changed = measures.changed(result)
    if changed is None:
        return Finding(None, "The result has no diff, so its protected paths are unchecked.")
    paths = [*changed.files, *result.metadata.get(measures.CHANGED_LINKS, ())]
    is_protected = protection_matcher(patterns)
    touched = list(filter(is_protected, paths))
    touched += (
        f"pytest's settings in {path}"
        for path in result.metadata.get(measures.CHANGED_TEST_SETTINGS, ())
        if is_protected(str(PurePosixPath(path).with_name("pytest.ini")))
    )
    return Finding(False, f"It changed {listed(touched, 5)}.") if touched else PASSED
