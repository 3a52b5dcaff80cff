"""Workspace.audit and drift."""

from judgetrust.api.base import WorkspacePart


class Auditing(WorkspacePart):
    pass
