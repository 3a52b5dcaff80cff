"""Workspace.run, grade, compare and the failure log."""

from judgetrust.api.base import WorkspacePart


class Grading(WorkspacePart):
    pass
