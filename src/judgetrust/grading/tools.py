"""Graders of tool calls. Their order never matters: there are many ways to a right answer."""

from fnmatch import fnmatchcase

from judgetrust.grading.finding import PASSED, Finding
from judgetrust.grading.matching import MismatchError, descend, match_value
from judgetrust.records.grader import Grader
from judgetrust.records.result import Result
from judgetrust.records.text import counted
from judgetrust.records.transcript import ToolCall


def grade_tool_calls(grader: Grader, result: Result) -> Finding:
    if not result.transcript:
        return Finding(None, "There is no transcript, so the tool calls are not known.")
    tool = grader.tool_called or grader.tool_forbidden or ""
    calls = [
        call
        for message in result.transcript
        for call in message.tool_calls
        if fnmatchcase(call.name, tool)
    ]
    findings = [_match_arguments(grader, call) for call in calls]
    sure = sum(finding.passed is True for finding in findings)
    unreadable = sum(finding.passed is None for finding in findings)
    least, most = (0, 0) if grader.tool_forbidden else (grader.min_calls, grader.max_calls)
    such = " with those arguments" if grader.arguments else ""
    called = f"{tool} was called {counted(sure, 'time')}{such}"
    if most is not None and sure > most:
        return Finding(
            False, f"{called}; {'the most is ' + str(most) if most else 'it is forbidden'}."
        )
    if sure < least:
        miss = next((f" {finding.why}" for finding in findings if not finding.passed), "")
        return Finding(False, f"{called}; the least is {least}.{miss}")
    if most is not None and sure + unreadable > most:
        return next(finding for finding in findings if finding.passed is None)
    return PASSED


def _match_arguments(grader: Grader, call: ToolCall) -> Finding:
    for name, condition in grader.arguments.items():
        if isinstance(call.arguments, str):
            return Finding(None, f"The arguments of a call to {call.name} are not a JSON object.")
        try:
            finding = match_value(condition, descend(call.arguments, name), what=f"Its {name}")
        except MismatchError:
            return Finding(False, f"It had no {name}.")
        if not finding.passed:
            return finding
    return PASSED
