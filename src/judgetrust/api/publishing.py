"""Workspace.report."""

from judgetrust.api.base import WorkspacePart


class Publishing(WorkspacePart):
    pass
