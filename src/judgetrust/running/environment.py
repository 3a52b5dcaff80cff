"""The environment variables of a trial, and the secrets that must not be stored."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from judgetrust.records.errors import JudgetrustError
from judgetrust.records.result import Result

_BASICS = re.compile(
    "HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+|SSL_CERT_FILE|SSL_CERT_DIR"
    "|LD_LIBRARY_PATH"
)
_SECRET_NAME = r"[\w-]*(?:key|token|secret|password|passwd|credentials?)"
_INLINE_SECRET = re.compile(
    rf"""((?<![\w-])(?:{_SECRET_NAME}=|--{_SECRET_NAME}\s+)|Bearer\s+)["']?([^\s"'$]{{8,}})""",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8
HIDDEN = "[hidden]"


def basics() -> dict[str, str]:
    # `python` and `pytest` are those of an activated venv, or else those beside ours.
    activated = [f"{venv}/bin"] if (venv := os.environ.get("VIRTUAL_ENV")) else []
    folders = [*activated, str(Path(sys.executable).parent), *os.get_exec_path()]
    # A relative entry would find programs that the agent wrote.
    path = os.pathsep.join(dict.fromkeys(each for each in folders if each.startswith("/")))
    kept = {name: value for name, value in os.environ.items() if _BASICS.fullmatch(name)}
    return kept | {"PATH": path}


def named(variables: Mapping[str, str | None], source: Path) -> dict[str, str]:
    """The values of the variables that a suite names."""
    for name, value in variables.items():
        if value is None and name not in os.environ:
            raise JudgetrustError(
                f"{source}: `env` names {name}, which is not set. Export it, or remove it."
            )
    return {name: os.environ[name] if value is None else value for name, value in variables.items()}


def is_secret(name: str) -> bool:
    return re.fullmatch(_SECRET_NAME, name, re.IGNORECASE) is not None


class Secrets:
    """Agents print their environment at times, and what they print is kept in git."""

    def __init__(
        self,
        variables: Iterable[tuple[str, str | None]],
        commands: Iterable[str],
        also: str | None = None,
    ) -> None:
        """`also` is a variable that holds a key, whatever its name."""
        found = {
            value
            for name, value in (*os.environ.items(), *variables)
            if value and len(value) >= _SHORTEST_SECRET and (is_secret(name) or name == also)
        }
        found |= {inline[2] for command in commands for inline in _INLINE_SECRET.finditer(command)}
        self._values = sorted(found, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, HIDDEN)
        return text

    def hide_in_reason(self, text: str) -> str:
        """A grader's reason may quote a secret and cut it short."""
        text = self.hide(text)
        for value in self._values:
            text = re.sub(rf"{re.escape(value[:_SHORTEST_SECRET])}\S{{0,400}}?\.\.\.", HIDDEN, text)
        return text

    def hide_in_result(self, result: Result) -> Result:
        fields = msgspec.to_builtins(result)
        # The prompt and the reference are the suite's own words, and the ids must stay as they are.
        for name in fields.keys() & {"output", "transcript", "diff", "metadata"}:
            fields[name] = self._hide_within(fields[name])
        return msgspec.convert(fields, Result)

    def _hide_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.hide(key): self._hide_within(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._hide_within(inner) for inner in value]
        return self.hide(value) if isinstance(value, str) else value
