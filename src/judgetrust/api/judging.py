"""Workspace.judge."""

from judgetrust.api.base import WorkspacePart


class Judging(WorkspacePart):
    pass
