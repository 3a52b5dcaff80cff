"""What the layers above call. SDKs load with the first request, not with this module."""

from judgetrust.judging.asking import ask, ask_async, calls_at_once, check_keys, complete, estimate
from judgetrust.judging.cost import Cost, cost_of
from judgetrust.judging.outcome import Judged, run_cost
from judgetrust.judging.runs import judge_run

__all__ = [
    "Cost",
    "Judged",
    "ask",
    "ask_async",
    "calls_at_once",
    "check_keys",
    "complete",
    "cost_of",
    "estimate",
    "judge_run",
    "run_cost",
]
