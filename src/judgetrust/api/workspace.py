"""The Workspace: everything that the commands do, from Python."""

from pathlib import Path
from typing import Self

from judgetrust.api.auditing import Auditing
from judgetrust.api.base import AnyPath
from judgetrust.api.calibrating import Calibrating
from judgetrust.api.checking import Checking
from judgetrust.api.exporting import Exporting
from judgetrust.api.gating import Gating
from judgetrust.api.grading import Grading
from judgetrust.api.importing import Importing
from judgetrust.api.judging import Judging
from judgetrust.api.labelling import Labelling
from judgetrust.api.publishing import Publishing
from judgetrust.api.revising import Revising
from judgetrust.storage.scaffold import create_workspace


class Workspace(
    Importing,
    Judging,
    Labelling,
    Calibrating,
    Gating,
    Grading,
    Checking,
    Auditing,
    Revising,
    Publishing,
    Exporting,
):
    """A folder of rubrics, judges, runs and labels.

    What its methods return prints as the command does, draws itself in a notebook, and has
    `to_dict()` and `to_frame()`.
    """

    @classmethod
    def init(cls, path: AnyPath = ".", *, example: bool = False) -> Self:
        """Make a workspace with starter rubrics. Files that are already there are kept."""
        create_workspace(Path(path), example=example)
        return cls(path)
