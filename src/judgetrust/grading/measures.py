"""How much a trial did and spent. None is not recorded, which is not zero."""

import re
from typing import NamedTuple

from judgetrust.records.result import Result, Usage

# What the runner saw for itself, under these keys of a result's metadata.
CHANGED_FILES = "changed_files"
CHANGED_LINES = "changed_lines"
# Links through which a changed file can also be reached.
CHANGED_LINKS = "changed_links"
# Files such as pyproject.toml in which pytest's settings changed.
CHANGED_TEST_SETTINGS = "changed_test_settings"
AGENT_STOPPED = "agent_stopped"

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_NAMES_A_FILE = re.compile(
    r'(?:--- |\+\+\+ )"?(?:[ab]/)?([^\t"]+)|(?:rename from|rename to|copy to) "?([^"]+)'
    r'|diff --git "?a/(.+?)"? "?b/\3"?$'
)
_NO_USAGE = Usage()


class Changed(NamedTuple):
    files: list[str]
    lines: int


def turns(result: Result) -> int | None:
    reported = (result.usage or _NO_USAGE).turns
    if not result.transcript:
        return reported
    return reported or sum(message.role == "assistant" for message in result.transcript)


def tool_calls(result: Result) -> int | None:
    return sum(len(each.tool_calls) for each in result.transcript) if result.transcript else None


def tokens(result: Result) -> int | None:
    usage = result.usage or _NO_USAGE
    known = [count for count in (usage.input_tokens, usage.output_tokens) if count is not None]
    return sum(known) if known else None


def cost(result: Result) -> float | None:
    return (result.usage or _NO_USAGE).cost_usd


def seconds(result: Result) -> float | None:
    return (result.usage or _NO_USAGE).seconds


def first_token_seconds(result: Result) -> float | None:
    return (result.usage or _NO_USAGE).first_token_seconds


def changed_files(result: Result) -> int | None:
    return len(found.files) if (found := changed(result)) else None


def changed_lines(result: Result) -> int | None:
    return found.lines if (found := changed(result)) else None


def changed(result: Result) -> Changed | None:
    files, lines = result.metadata.get(CHANGED_FILES), result.metadata.get(CHANGED_LINES)
    if isinstance(files, list) and isinstance(lines, int):
        return Changed([str(name) for name in files], lines)
    found = _read_diff(result.diff)
    return found if found.files else None


def _read_diff(diff: str) -> Changed:
    files: dict[str, None] = {}
    lines = old_left = new_left = 0
    for line in diff.split("\n"):
        # Inside a hunk, "--- x" is a removed line. A header's start ends a miscounted hunk.
        in_hunk = (old_left > 0 or new_left > 0) and not line.startswith(("diff ", "--- a/", "@@"))
        if not in_hunk and (named := _NAMES_A_FILE.match(line.rstrip("\r"))):
            files[named[1] or named[2] or named[3]] = None
            old_left = new_left = 0
        elif hunk := _HUNK.match(line):
            old_left, new_left = int(hunk[1] or 1), int(hunk[2] or 1)
        elif not line.startswith("\\"):
            lines += line.startswith(("+", "-"))
            old_left -= not line.startswith("+")
            new_left -= not line.startswith("-")
    return Changed([name for name in files if name != "/dev/null"], lines)
