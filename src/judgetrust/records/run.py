"""A named, immutable set of results."""

from typing import Any

from judgetrust.records.stored import Stored


class RunInfo(Stored, frozen=True, kw_only=True):
    """runs/<run>/run.json"""

    name: str
    created: str
    # A caution that goes with every figure on this run, such as that it is synthetic.
    note: str = ""
    # The suite that was run, and what is known of the agent and the tasks.
    suite: str = ""
    details: dict[str, Any] = {}
    # False while a suite's trials are still coming in.
    finished: bool = True


class RunChecks(Stored, frozen=True, kw_only=True):
    """runs/<run>/checks.json: what grading leaves for judges, labellers and calibration."""

    # Ids of the results that failed a required code check. No judge decides those.
    failed: tuple[str, ...] = ()
    # The plain-language assertions of each task.
    assertions: dict[str, tuple[str, ...]] = {}
    # The suite and the judge that the run was last graded with.
    suite: str = ""
    judge: str = ""
