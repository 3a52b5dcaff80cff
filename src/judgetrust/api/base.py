"""What the parts of the Workspace share."""

from os import PathLike
from pathlib import Path

from judgetrust.storage.store import Store, find_root

AnyPath = str | PathLike[str]


class WorkspacePart:
    def __init__(self, path: AnyPath = ".") -> None:
        """Open the workspace that holds `path`."""
        self.store = Store(find_root(Path(path)))

    @property
    def root(self) -> Path:
        return self.store.root

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"
