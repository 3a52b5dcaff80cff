"""Each task's starting state, made once and copied for every trial."""

import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from judgetrust.grading.paths import content_hash
from judgetrust.records.errors import quoted
from judgetrust.records.suite import Start, Task
from judgetrust.running import git
from judgetrust.running.files import copy_over, remove
from judgetrust.storage.suites import SuiteFile

# Should a start hold the workspace, these would show an agent other trials and how they are graded.
_OUR_RECORDS = ("runs", "labels", "judges", "rubrics", "reports", "failures.jsonl", ".judgetrust")


@dataclass(frozen=True)
class _Source:
    path: Path | None = None
    # A hash of the folder, or the commit.
    version: str = ""
    is_repository: bool = False


class Starts:
    def __init__(self, root: Path, suite: SuiteFile, tasks: Iterable[Task], scratch: Path) -> None:
        """Refuses a start that is not there, before any agent is paid for."""
        self._suite, self._scratch = suite, scratch
        self._secret = {*(root / name for name in _OUR_RECORDS), *_answers(suite)}
        self._hash = cache(lambda folder: content_hash(folder, leave_out=self._secret))
        self._clone = cache(self._clone_once)
        self._sources = {task.id: self._find(task) for task in tasks}
        self._made: dict[_Source, Path] = {}
        self._wanted: Counter[_Source] = Counter()
        self._locks = {source: threading.Lock() for source in self._sources.values()}

    def version(self, task: Task) -> str:
        return self._sources[task.id].version

    def place_of(self, task: Task, path: Path) -> Path:
        """Where in the trial's folder a hidden file or folder belongs."""
        start = self._sources[task.id].path
        home = self._suite.folder.resolve()
        # A start that holds the whole suite does not make the suite's own files part of it.
        is_the_suites = start and home.is_relative_to(start) and path.is_relative_to(home)
        if start and path.is_relative_to(start) and not is_the_suites:
            return path.relative_to(start)
        if path.is_dir():
            return Path()
        return path.relative_to(home if path.is_relative_to(home) else path.parent)

    def expect(self, task: Task) -> None:
        """Once for each trial to come, so that a start is deleted after its last."""
        self._wanted[self._sources[task.id]] += 1

    @contextmanager
    def pristine(self, task: Task) -> Iterator[Path]:
        source = self._sources[task.id]
        with self._locks[source]:
            if source not in self._made:
                self._made[source] = self._make(source)
            folder = self._made[source]
        try:
            yield folder
        finally:
            with self._locks[source]:
                self._wanted[source] -= 1
                if not self._wanted[source]:
                    remove(self._made.pop(source))

    def _find(self, task: Task) -> _Source:
        if task.start is None:
            return _Source()
        if task.start.repo:
            return self._find_commit(task, task.start)
        folder = self._suite.existing(task, "start", task.start.folder or "")
        if not folder.is_dir():
            raise self._suite.fault(task, f"`start` is the file {folder}. Name a folder.")
        return _Source(folder, self._hash(folder))

    def _find_commit(self, task: Task, start: Start) -> _Source:
        name = start.repo or ""
        try:
            is_url = ":" in name and not (self._suite.folder / name).exists()
            path = self._clone(name) if is_url else self._suite.existing(task, "repo", name)
            return _Source(path, git.commit_of(path, start.ref), is_repository=True)
        except git.GitError as error:
            raise self._suite.fault(
                task,
                f"cannot read {quoted(start.ref)} of its repository ({error}). Check `repo` "
                "and `ref`.",
            ) from None

    def _clone_once(self, url: str) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        git.git(folder, "clone", "--quiet", "--bare", "--", url, ".")
        return folder

    def _make(self, source: _Source) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        if source.path is None:
            return folder
        if not source.is_repository:
            copy_over(source.path, folder, leave_out=self._secret)
            if (source.path / ".git").exists():
                git.begin_history(folder)
            return folder
        git.check_out(source.path, source.version, folder)
        inside = (path for path in self._secret if source.path in path.parents)
        places = (folder / path.relative_to(source.path) for path in inside)
        # History would still hold what is taken out here, so it goes too.
        if leaks := [path for path in places if path.exists() and path.resolve() == path]:
            for path in (*leaks, folder / ".git"):
                remove(path)
            git.begin_history(folder)
        return folder


def _answers(suite: SuiteFile) -> Iterator[Path]:
    """What no agent may find in its copy: the suite, hidden checks and reference solutions."""
    yield suite.path.resolve()
    if suite.folder.parent.name == "suites":
        yield suite.folder.resolve()
    for task in suite.tasks.values():
        solutions = (task.reference.files, task.reference.patch) if task.reference else ()
        yield from ((suite.folder / path).resolve() for path in (*task.hidden, *solutions) if path)
