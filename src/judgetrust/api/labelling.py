"""What the labelling app reads and writes."""

from judgetrust.api.base import WorkspacePart


class Labelling(WorkspacePart):
    pass
