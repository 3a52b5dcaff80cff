"""A grader that is a function in the user's own file."""

import inspect
import runpy
import sys
from collections.abc import Callable
from typing import Any

from judgetrust.grading.finding import Finding, Scene
from judgetrust.judging.keys import safe_to_keep
from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.result import Result
from judgetrust.records.stored import digest
from judgetrust.storage.suites import SuiteFile


class PythonGrader:
    def __init__(self, suite: SuiteFile, named: str) -> None:
        file, _, name = named.rpartition(":")
        path = suite.folder / file
        if not path.is_file():
            raise JudgetrustError(
                f"{suite.path}: `python: {named}` names no file. Write it as graders.py:check, "
                "with the path from the suite's folder."
            )
        self.source_hash = digest(path.read_text(encoding="utf-8-sig", errors="replace"))
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        try:
            defined = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise JudgetrustError(f"{path} cannot be loaded. {_describe(error)}") from None
        if not callable(defined.get(name)):
            known = [key for key, value in defined.items() if inspect.isfunction(value)]
            raise JudgetrustError(
                f"{path} has no function {quoted(name)}. {choices(name, known, 'functions')}"
            )
        self._function: Callable[..., Any] = defined[name]
        parameters = inspect.signature(self._function).parameters.values()
        needed = sum(each.default is each.empty for each in parameters)
        if needed not in (1, 2) or inspect.iscoroutinefunction(self._function):
            raise JudgetrustError(
                f"{path}: write the function as `def {name}(result):`, or, to look at the trial's "
                f"files, `def {name}(result, folder):`."
            )
        self.takes_folder = needed == 2

    def __call__(self, result: Result, scene: Scene | None = None) -> Finding:
        try:
            value = self._function(result, scene.folder) if scene else self._function(result)
        except AssertionError as error:
            return Finding(False, safe_to_keep(str(error)) or "An assertion failed.")
        except (Exception, SystemExit) as error:
            return Finding(None, _describe(error))
        passed, why = value if isinstance(value, tuple) and len(value) == 2 else (value, "")
        # "no" and 0.1 are true to Python, so nothing but a bool will do. numpy's has this name too.
        if type(passed).__name__ not in ("bool", "bool_"):
            wrong = safe_to_keep(quoted(repr(value)))
            return Finding(None, f"It returned {wrong}. Return True, False or (False, reason).")
        reason = safe_to_keep(str(why)) if why else ""
        return Finding(bool(passed), reason or ("" if passed else "It returned False."))


def _describe(error: BaseException) -> str:
    return safe_to_keep(f"{type(error).__name__}: {error}")
