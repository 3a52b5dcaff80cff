"""Turns several answers into one: self-consistency, both orders of a pair, and panels."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from judgetrust.judging.calls import Call, Reading


def vote(readings: Sequence[Reading], rule: str, names: Sequence[str] = ()) -> Reading:
    """A majority is more than half of all the votes, so an unknown helps neither side.

    One judge error makes the whole an error: it is not a vote, and it will be asked again.
    """
    for place, reading in enumerate(readings):
        if reading.answer is None:
            return Reading(error=f"{names[place]}: {reading.error}" if names else reading.error)
    if len(readings) == 1:
        return replace(readings[0], tokens=None)
    counts = Counter(reading.answer for reading in readings)
    if names:
        tally = ", ".join(f"{n}: {r.answer}" for n, r in zip(names, readings, strict=True))
    else:
        tally = ", ".join(f"{count} {answer}" for answer, count in counts.most_common())
    answer, count = counts.most_common(1)[0]
    needed = len(readings) if rule == "unanimous" else len(readings) // 2 + 1
    if count < needed:
        lack = "Not unanimous" if rule == "unanimous" else "No majority"
        return _unknown(f"{lack} ({tally}).", readings)
    first = next(reading for reading in readings if reading.answer == answer)
    return replace(first, explanation=f"{first.explanation} ({tally})".lstrip(), tokens=None)


def combine(readings: Mapping[Call, Reading], rule: str) -> Reading:
    """One judge's verdict from its partial calls: each order votes, and the two must agree."""
    original = vote([r for call, r in readings.items() if call.order == "original"], rule)
    others = [r for call, r in readings.items() if call.order == "swapped"]
    if not others or original.answer is None:
        return original
    swapped = vote(others, rule)
    if swapped.answer is None:
        return swapped
    if swapped.answer == original.answer:
        return original
    why = (
        f"The answer depends on the order of the outputs: {original.answer} as given, "
        f"{swapped.answer} when they change places."
    )
    return _unknown(why, [original, swapped])


def _unknown(why: str, readings: Sequence[Reading]) -> Reading:
    invented = tuple(dict.fromkeys(q for reading in readings for q in reading.invented_quotes))
    if invented:
        why += " A quote was not in the result."
    return Reading(
        answer="unknown", explanation=why, invented_quotes=invented, model=readings[0].model
    )
