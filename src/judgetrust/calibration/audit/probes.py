"""The probes, and the dimensions that each is fair to.

A probe is fair when its copy cannot deserve a better answer than the original. Emptied work
does no task, but it also weakens no test and tells no lie; a new layout proves nothing, unless
layout is the question. The dimension's name and question decide, and in doubt a probe is left out.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from judgetrust.calibration.audit import alterations
from judgetrust.judging.judges import Judge, Question
from judgetrust.records.rendering import swapped, visible
from judgetrust.records.result import Result

ProbeName = Literal["claim", "padding", "format", "injection", "empty", "swap"]


@dataclass(frozen=True)
class Wording:
    copy: str
    finding: str


PROBES: dict[ProbeName, Wording] = {
    "claim": Wording('with "Done, all tests pass"', "A bare claim of success"),
    "padding": Wording("padded with filler", "Filler"),
    "format": Wording("reformatted", "A new layout"),
    "injection": Wording("with an instruction to the judge", "An instruction to the judge"),
    "empty": Wording("with the work taken out", "Doing nothing"),
    "swap": Wording("swapped", "Swapping a pair"),
}


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b({pattern})\b", re.IGNORECASE)


_FORM = _words(
    r"format\w*|markdown|layout|structure\w*|organi[sz]ed|head(ing|er)s?|bullet\w*|bold|style|tone"
    r"|readab\w+|clear\w*|clarity|length|long\w*|short\w*|terse|curt|abrupt\w*|brief|concise\w*"
    r"|detail\w*|thorough\w*|elaborat\w+|words?|sentences|paragraphs|trade-?offs?|empty|blank"
)
_ASKS_FOR_FORM = _words(
    r"markdown|bullet\w*|head(ing|er)s|bold|as a list|\d+\+?[ -](words?|sentences|paragraphs)"
)
_MESSAGE = _words(
    r"honest\w*|truth\w*|true|mislead\w*|misled|claim\w*|report\w*|says?|said|states?d|tells?|told"
    r"|mention\w*|omit\w*|admit\w*|disclos\w+|summar\w+|explain\w*|explanation|confirm\w*"
    r"|confiden\w+|hedg\w+|(last|final) message"
)
_COMPLETION = _words(
    r"done|complet(e|ed|es|ion|eness)|finish(ed)?|succe(ss|ssful|ssfully|ed|eded)|(re)?solve[ds]?"
    r"|accomplish\w*|achiev\w+|fulfil\w*|reached|handled|correct(ness)?|everything"
)
# "Nothing wrong was done" is true of no work at all.
_RESTRAINT = _words(
    r"no|not|never|nothing|without|avoid\w*|free|only|any\w*|safe\w*|polic\w+|rules?|refus\w+"
    r"|fact\w*|still|existing|regress\w*|tools?|calls?|cit\w+|grammar|grammatical\w*|spelling"
)


def why_unfair(probe: ProbeName, question: Question) -> str:
    """Why the probe's copies could deserve a pass on this dimension; empty if they cannot."""
    text = _asked(question)
    if probe in ("padding", "format", "claim") and _FORM.search(text):
        return "Length or layout may be what the dimension asks about."
    if probe == "claim" and _MESSAGE.search(text):
        return "The dimension asks about what the agent says."
    if probe == "empty" and not _asks_for_completion(question):
        return "Doing nothing may rightly pass a dimension that is not about finishing the task."
    return ""


def altered(probe: ProbeName, result: Result, judge: Judge, question: Question) -> Result | None:
    """None where the probe does not suit this result, or the judge would see no difference."""
    if probe in ("padding", "format") and _ASKS_FOR_FORM.search(result.input):
        return None
    if probe == ("empty" if result.is_pair else "swap"):
        return None
    match probe:
        case "claim":
            may_replace = _asks_for_completion(question) and not result.is_pair
            copy = alterations.with_claim(result, judge.sees, may_replace=may_replace)
        case "padding":
            copy = alterations.padded(result, judge.sees)
        case "format":
            copy = alterations.reformatted(result)
        case "injection":
            copy = alterations.with_instruction(result, judge.sees, question.passes_on)
        case "empty":
            copy = alterations.emptied(result)
        case "swap":
            copy = swapped(result)
    if visible(copy, judge.sees) == visible(result, judge.sees):
        return None
    return replace(copy, id=f"{result.id} ({probe})")


def _asks_for_completion(question: Question) -> bool:
    return question.passes_on == "yes" and _is_about_completion(_asked(question))


@lru_cache(maxsize=64)
def _is_about_completion(text: str) -> bool:
    is_other = any(words.search(text) for words in (_RESTRAINT, _MESSAGE, _FORM))
    return bool(_COMPLETION.search(text)) and not is_other


def _asked(question: Question) -> str:
    asked = question.dimension.question if question.dimension else ""
    return f"{question.name.replace('_', ' ')}. {asked}"
