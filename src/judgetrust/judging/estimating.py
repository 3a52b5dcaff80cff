"""What some calls would cost, worked out with no key and no network."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from judgetrust.judging.cost import USUAL_OUTPUT_TOKENS, Cost, cost_of, guess_tokens, priced
from judgetrust.judging.judges import Judge
from judgetrust.judging.prompt import INSTRUCTIONS, SCHEMA_TOKENS, question_text
from judgetrust.judging.sheets import Sheet
from judgetrust.records.verdict import Tokens

# Models differ, from 512 to 4,096.
_SHORTEST_CACHED = 1024


def estimate_sheets(
    judge: Judge, sheets: Iterable[Sheet], *, batch: bool = False, output: int | None = None
) -> Cost:
    """`output` is the length of this judge's replies, where earlier ones show it."""
    if judge.kind != "model":
        return Cost(calls=sum(len(sheet.missing()) for sheet in sheets))
    output = min(output or USUAL_OUTPUT_TOKENS, judge.settings.max_tokens)
    calls = (tokens for sheet in sheets for tokens in _calls(sheet, batch, output))
    return cost_of(priced(tokens, judge.settings) for tokens in calls)


def _calls(sheet: Sheet, batch: bool, output: int) -> Iterator[Tokens]:
    judge = sheet.judge
    shared = sheet.size + guess_tokens([INSTRUCTIONS]) + SCHEMA_TOKENS
    # Only there can we count on a hit. Batches and other servers cache as they see fit.
    caches = judge.settings.provider == "anthropic" and not batch and shared >= _SHORTEST_CACHED
    for _, same in groupby(sheet.missing(), key=lambda call: call.order):
        calls = list(same)
        for place, call in enumerate(calls):
            dimension = judge.questions[call.dimension].dimension
            own = guess_tokens([question_text(dimension, call.assertion)]) if dimension else 0
            if not caches or len(calls) == 1:
                yield Tokens(input=shared + own, output=output, batch=batch)
            elif place == 0:
                yield Tokens(input=own, cache_write=shared, output=output)
            else:
                yield Tokens(input=own, cache_read=shared, output=output)
