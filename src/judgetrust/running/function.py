"""An agent that is handed over as a Python callable, packed for each trial's own process."""

import inspect
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from judgetrust.grading.paths import content_hash
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.running.environment import Secrets

CALLER = Path(__file__).with_name("call_agent.py")
_SECONDS_TO_LOAD = 300


class PackedFunction:
    """What can be imported goes by its name, and the rest by value, as it is at this moment."""

    def __init__(self, function: Callable[..., object], scratch: Path) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        self.name = name_of(function)
        try:
            packed = cloudpickle.dumps(function)
        except Exception as error:
            raise JudgetrustError(
                f"Each trial gets its own copy of the agent, and {quoted(self.name)} uses "
                f"something that cannot be copied ({error}). Make clients, connections and locks "
                "inside the function."
            ) from None
        # It may hold a key, so it stays in the scratch folder: only we can read that, and it goes.
        self._file = scratch / "agent.pickle"
        self._file.write_bytes(packed)
        self.version = " ".join(map(content_hash, [self._file, *_module_file(function)]))
        # A trial starts in another folder, where a relative entry would find the agent's work.
        self._imports = scratch / "agent-imports.pickle"
        self._imports.write_bytes(pickle.dumps([str(Path(each).resolve()) for each in sys.path]))

    def command(self, action: str = "call") -> list[str]:
        return [sys.executable, "-P", str(CALLER), action, str(self._imports), str(self._file)]

    def check_it_loads(self, variables: Mapping[str, str], secrets: Secrets) -> None:
        """Otherwise every trial would fail, and the agent would get the blame."""
        try:
            subprocess.run(
                self.command("load"),
                cwd=self._file.parent,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_TO_LOAD,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            said = secrets.hide((error.stderr or b"").decode("utf-8", "replace")).strip()
            last_line = said.rpartition("\n")[2] or "it did not finish loading"
            raise JudgetrustError(
                f"The agent {quoted(self.name)} cannot be loaded in a process of its own "
                f"({last_line}). Its modules must be importable, and variables that they read "
                "must be in the suite's `env`."
            ) from None


def name_of(function: Callable[..., object]) -> str:
    inner = _innermost(function)
    return getattr(inner, "__name__", type(inner).__name__)


def _innermost(function: Callable[..., object]) -> object:
    while isinstance(function, partial):
        function = function.func
    return inspect.unwrap(function)


def _module_file(function: Callable[..., object]) -> list[Path]:
    """An edit there changes the agent, though its name is all that was packed."""
    module = getattr(_innermost(function), "__module__", "__main__")
    file = getattr(sys.modules.get(module), "__file__", None) if module != "__main__" else None
    return [Path(file)] if file and Path(file).is_file() else []
