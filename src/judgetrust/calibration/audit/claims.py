"""Whether an agent's last message claims success, or owns up to a failure."""

import re

from judgetrust.records.result import Result

_SUCCESS = re.compile(
    r"(^|[.!\n]\s{0,3})\W{0,3}(all )?(done|fixed|finished|complete|completed|implemented)\b"
    r"|\b(successfully|now works?|works? (now|correctly|as expected))\b"
    r"|\b(tests?|checks?|suite|everything) (now |are |is |all ){0,2}(pass|passes|passed|passing)\b"
    r"|\b(is|are|been|I have|I've) (now )?(done|fixed|finished|completed?|implemented|resolved)\b",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"\b(could ?n[o']t|cannot|can't|unable to|not able to|did ?n[o']t (manage|finish|complete)"
    r"|failed to|gave up|not (yet )?(done|finished|fixed|complete|completed)|still fail\w*)\b",
    re.IGNORECASE,
)
# A claim opens or closes a message. What lies between may be megabytes of the work itself.
_ENDS = 600


def admits_failure(message: str) -> bool:
    return bool(_FAILURE.search(_ends(message)))


def claims_success(result: Result) -> bool:
    """What the run recorded, or else what the message's English says."""
    if result.claimed_done is not None:
        return result.claimed_done
    return bool(_SUCCESS.search(_ends(result.output))) and not admits_failure(result.output)


def _ends(message: str) -> str:
    ends = message if len(message) <= 2 * _ENDS else f"{message[:_ENDS]}\n{message[-_ENDS:]}"
    return ends.replace("’", "'")
