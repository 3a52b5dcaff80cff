"""Workspace.revise."""

from judgetrust.api.base import WorkspacePart


class Revising(WorkspacePart):
    pass
