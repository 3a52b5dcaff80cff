"""Workspace.import_results, import_labels and import_verdicts."""

from judgetrust.api.base import WorkspacePart


class Importing(WorkspacePart):
    pass
