"""One trial's folder: set up, worked in, and checked."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from judgetrust.grading.checks import SUITE_VARIABLE
from judgetrust.grading.finding import PASSED, Finding
from judgetrust.records.errors import quoted
from judgetrust.records.suite import Task
from judgetrust.running import environment
from judgetrust.running.agent import locate, missing_program
from judgetrust.running.changes import Changes, find_changes
from judgetrust.running.environment import Secrets
from judgetrust.running.files import copy_over, remove
from judgetrust.running.shell import Finished, Shell
from judgetrust.running.starts import Starts
from judgetrust.storage.suites import SuiteFile

_KEPT_OUTPUT = 2000
_NOT_FOUND = 127


class SetUpError(Exception):
    """The trial could not begin, through no fault of the agent's."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """What all the trials of a run share."""

    suite: SuiteFile
    starts: Starts
    secrets: Secrets
    scratch: Path
    basics: dict[str, str]


class Trial:
    """It is also the `Scene` that code graders look at."""

    def __init__(self, stage: Stage, shell: Shell, task: Task, number: int, home: Path) -> None:
        self._stage, self._shell, self._home = stage, shell, home
        self.task, self.number = task, number
        self.folder = home / "work"
        self.result_file = home / "result.json"
        self._before = self.folder
        self._is_revealed = False
        self._variables = {
            **stage.basics,
            "TMPDIR": str(home / "tmp"),
            "JUDGETRUST_TASK": task.id,
            "JUDGETRUST_TRIAL": str(number),
            **environment.named(task.env, stage.suite.path),
        }

    def set_up(self, pristine: Path, spare: Path) -> None:
        (self._home / "tmp").mkdir()
        shutil.copytree(pristine, self.folder, symlinks=True)
        self._before = pristine
        for command in self.task.setup:
            if problem := self.run_for_suite(command):
                raise SetUpError(problem)
        if self.task.setup:
            # What set-up made is not the agent's doing.
            copy_over(self.folder, spare, keep_links=True)
            self._before = spare

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout: float,
        variables: Mapping[str, str],
        stdin: str = "",
    ) -> Finished:
        return self._shell.run(
            command,
            folder=self.folder,
            environment=self._variables | dict(variables),
            timeout=timeout,
            stdin=stdin,
            scratch=[self._home, self._stage.scratch],
        )

    def run_for_suite(self, command: str) -> str:
        """A command of set-up or of a reference solution. Gives what went wrong, if anything."""
        located, _ = locate(command, self._stage.suite.folder, self.folder)
        done = self._run_ours(located, None)
        return self.explain(self._name(command), done) if done.trouble() else ""

    def changes(self) -> Changes:
        if self.folder.is_symlink() or not self.folder.is_dir():
            remove(self.folder)
            self.folder.mkdir(parents=True)
        return find_changes(self._before, self.folder, self.task)

    def reveal_hidden(self) -> None:
        for name in () if self._is_revealed else self.task.hidden:
            path = self._stage.suite.existing(self.task, "hidden", name)
            copy_over(path, self.folder, self._stage.starts.place_of(self.task, path))
        self._is_revealed = True

    def check(self, command: str, *, exit_code: int, timeout: float | None) -> Finding:
        done = self._run_ours(command, timeout)
        if not done.trouble(exit_code):
            return PASSED
        if done.code == _NOT_FOUND and (name := missing_program(command, self._variables["PATH"])):
            return Finding(None, f"{quoted(name)} is not installed, so the check could not run.")
        return Finding(False, self.explain(self._name(command), done, exit_code))

    def explain(self, who: str, done: Finished, exit_code: int = 0) -> str:
        """What went wrong, then the end of the output, where test runners sum up."""
        ends = (self.tail(output) for output in (done.out, done.err))
        return "\n".join([f"{who} {done.trouble(exit_code)}.", *filter(None, ends)])

    def tail(self, output: bytes) -> str:
        # Secrets are hidden before the cut, which could otherwise leave half of one.
        text = self._stage.secrets.hide(output[-4 * _KEPT_OUTPUT :].decode("utf-8", "replace"))
        return text.replace(f"{self.folder}/", "")[-_KEPT_OUTPUT:].strip()

    def _name(self, command: str) -> str:
        return f"`{self._stage.secrets.hide(command).strip()}`"

    def _run_ours(self, command: str, timeout: float | None) -> Finished:
        return self.run(
            command,
            timeout=timeout or self.task.limits.check_seconds,
            variables={SUITE_VARIABLE: str(self._stage.suite.folder.resolve())},
        )


@contextmanager
def clean_trial(stage: Stage, shell: Shell, task: Task, number: int) -> Iterator[Trial]:
    with ExitStack() as stack:
        try:
            # Not under one parent with the others, where `..` would show them.
            home = stack.enter_context(scratch_folder())
            spare = stack.enter_context(scratch_folder(stage.scratch))
            trial = Trial(stage, shell, task, number, home)
            trial.set_up(stack.enter_context(stage.starts.pristine(task)), spare)
        except OSError as error:
            raise SetUpError(f"The start could not be copied: {error}.") from None
        yield trial


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(
        prefix="judgetrust-", dir=parent, ignore_cleanup_errors=True
    ) as name:
        yield Path(name).resolve()
