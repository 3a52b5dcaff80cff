"""Workspace.export, and a run's records as DataFrames."""

from judgetrust.api.base import WorkspacePart


class Exporting(WorkspacePart):
    pass
