"""How a suite's agent is started, and the facts that say which agent it was."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path

from judgetrust.grading.paths import content_hash
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.stored import digest
from judgetrust.records.suite import Agent
from judgetrust.records.text import one_line
from judgetrust.running import environment
from judgetrust.running.environment import Secrets
from judgetrust.running.function import CALLER, PackedFunction, name_of
from judgetrust.storage.suites import SuiteFile

_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+""", re.DOTALL)
_BEFORE_A_PROGRAM = re.compile(r"(^|[;&|(\n])\s*((\w+=\S*|exec|env|time|timeout \S+)\s+)*\Z")
_BEFORE_A_SCRIPT = re.compile(
    r"(?<![\w.-])(python[\d.]*|node|bun|tsx|ts-node|ruby|perl|php|Rscript|(ba|da|z)?sh|run)"
    r"(\s+-\S+)*\s+\Z"
)
_BEFORE_AN_INPUT = re.compile(r"(<|\s--[\w-]*(config|file|prompt|settings?))\s*\Z")
_BEFORE_AN_ARGUMENT = re.compile(r"\.(py|[cm]?[jt]s|rb|pl|php|R|sh)['\"]?\s[^;&|>\n]*\Z")
_PLAIN_PATH = re.compile(r"""(?P<quote>['"]?)(?P<path>[\w.][\w ./+@-]{0,200})(?P=quote)""")
_MODULE = re.compile(r"\bpython[\d.]*\s+-m\s+(\w+)")
_CLAUDE_JSON = re.compile(r"\bclaude\b.*--output-format[ =][\"']?(stream-)?json", re.DOTALL)
_FLAG = re.compile(r"(?<!\S)(--\w[\w-]*)(?:[= ]((?!-)(?:'[^']*'|\"[^\"]*\"|\S+)))?")
_SHELL_WORDS = re.compile(
    r"\.|cd|if|for|while|until|case|exec|exit|read|set|export|unset|eval|trap|umask|ulimit|command"
    r"|wait|type|echo|printf|test|true|false"
)


def locate(command: str, home: Path, folder: Path | None = None) -> tuple[str, list[Path]]:
    """The command with full paths for the files beside the suite, and those files.

    A script is always the suite's. What a program is given to read is the suite's unless the
    trial's `folder` has it. Any other word is left alone: `rm notes.txt` must not reach the suite.
    """
    files: list[Path] = []

    def full_path(word: re.Match[str]) -> str:
        plain = _PLAIN_PATH.fullmatch(word[0])
        if not plain or not (path := home / plain["path"]).is_file():
            return word[0]
        before = command[: word.start()]
        is_program = _BEFORE_A_PROGRAM.search(before) and (
            "." in word[0] or os.access(path, os.X_OK)
        )
        is_given = _BEFORE_AN_INPUT.search(before) or (files and _BEFORE_AN_ARGUMENT.search(before))
        is_shadowed = folder and (folder / plain["path"]).exists()
        if not (is_program or _BEFORE_A_SCRIPT.search(before) or (is_given and not is_shadowed)):
            return word[0]
        files.append(path.resolve())
        return shlex.quote(str(files[-1]))

    return _WORD.sub(full_path, command), files


def missing_program(command: str, path: str) -> str | None:
    """The command's program, if it is a plain name that is not installed."""
    program = re.match(r"\s*([\w.+-]+)(\s|$)", command)
    if program is None or _SHELL_WORDS.fullmatch(program[1]):
        return None
    return None if shutil.which(program[1], path=path) else program[1]


def as_agent(agent: str | Callable[..., object], like: Agent | None) -> Agent:
    """A command or a function that takes the place of a suite's agent, with its settings."""
    env = like.env if like else {}
    if isinstance(agent, str):
        if not agent.strip():
            raise JudgetrustError("--agent is empty. Give a command, such as 'python agent.py'.")
        output = like.output if like and not _CLAUDE_JSON.search(agent) else None
        return Agent(command=agent, env=env, output=output)
    if not callable(agent):
        raise JudgetrustError("`agent` is a command, or a function that takes the prompt.")
    return Agent(python=name_of(agent), env=env)


class Launcher:
    def __init__(
        self, suite: SuiteFile, agent: Agent, secrets: Secrets, function: PackedFunction | None
    ) -> None:
        """With a `function`, the agent's `python` is only its name."""
        self._agent, self._home, self._secrets = agent, suite.folder.resolve(), secrets
        self._function = function
        self.variables = environment.named(agent.env, suite.path)
        self._text = secrets.hide(agent.command or agent.python or "")
        self.name = agent.name or one_line(self._text, 80)
        is_claude = _CLAUDE_JSON.search(agent.command or "")
        self.output = agent.output or ("claude-code" if is_claude else "text")
        self._files = [] if function else self._own_files(suite.path)

    def command(self, folder: Path) -> str | list[str]:
        if self._function:
            return self._function.command()
        if self._agent.command:
            return locate(self._agent.command, self._home, folder)[0]
        module, _, function = (self._agent.python or "").rpartition(":")
        module = str(self._home / module) if module.endswith(".py") else module
        return [sys.executable, "-P", str(CALLER), "import", str(self._home), module, function]

    def facts(self) -> dict[str, str]:
        """One entry for each thing that someone might change between two runs."""
        flags: dict[str, str] = {}
        for name, value in _FLAG.findall(self._text):
            flags[name] = f"{flags.get(name, '')} {value or 'on'}".strip()
        return {
            "command": " ".join(_FLAG.sub("", self._text).split()),
            **flags,
            **({f"function {self.name}": digest(self._function.version)} if self._function else {}),
            **{f"file {path.name}": content_hash(path) for path in self._files},
            **{
                f"${name}": "set" if environment.is_secret(name) else digest(value)
                for name, value in self.variables.items()
            },
            **{name: self._secrets.hide(value) for name, value in self._agent.about.items()},
        }

    def _own_files(self, source: Path) -> list[Path]:
        if self._agent.python:
            module, _, function = self._agent.python.rpartition(":")
            is_file = module.endswith(".py")
            if not (module and function.isidentifier()) or (
                is_file and not (self._home / module).is_file()
            ):
                raise JudgetrustError(
                    f"{source}: the agent {quoted(self._agent.python)} names no function in a "
                    "file. Write it as agent.py:solve, with the path from the suite's folder."
                )
            return [self._home / module] if is_file else self._module(module.partition(".")[0])
        command, files = locate(self._agent.command or "", self._home)
        if program := missing_program(command, (environment.basics() | self.variables)["PATH"]):
            raise JudgetrustError(
                f"{source}: the agent's program {quoted(program)} is neither installed nor beside "
                "the suite. Install it, or give its full path."
            )
        if (module_run := _MODULE.search(command)) and (found := self._module(module_run[1])):
            self.variables.setdefault("PYTHONPATH", str(self._home))
            return [*files, *found]
        return files

    def _module(self, name: str) -> list[Path]:
        if PathFinder.find_spec(name, [str(self._home)]) is None:
            return []
        return [path for path in (self._home / name, self._home / f"{name}.py") if path.exists()]
