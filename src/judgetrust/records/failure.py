"""An entry in failures.jsonl: something that went wrong, and where the fix belongs."""

from typing import Literal

from judgetrust.records.stored import Stored

Layer = Literal["specification", "context", "environment", "verification", "state"]
LAYERS: dict[Layer, str] = {
    "specification": "The task was unclear, or left something out",
    "context": "The agent lacked knowledge that it needed",
    "environment": "Tools, dependencies or set-up were broken",
    "verification": "Nothing checked the work, or the check was wrong",
    "state": "Progress or decisions were lost along the way",
}


class Failure(Stored, frozen=True, kw_only=True):
    """A later line with the same id takes the place of an earlier one."""

    id: str
    layer: Layer
    what: str
    at: str
    run: str = ""
    result: str = ""
    # The task that it was turned into.
    suite: str = ""
    task: str = ""
