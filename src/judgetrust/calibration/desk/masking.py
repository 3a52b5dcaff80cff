"""A revision as one labeller may see it: its figures whole, and only their own results named."""

from collections.abc import Collection
from dataclasses import replace

from judgetrust.calibration.revision.changes import Moved
from judgetrust.calibration.revision.revise import DimensionRevision, Revision


def masked(revision: Revision, own: Collection[str]) -> Revision:
    aliases: dict[str, str] = {}

    def alias(result: str) -> str:
        return aliases.setdefault(result, f"(hidden {len(aliases) + 1})")

    def moved(results: list[Moved]) -> list[Moved]:
        return [m if m.result in own else replace(m, result=alias(m.result)) for m in results]

    def dimension(found: DimensionRevision) -> DimensionRevision:
        disagreements = [
            each
            if each.result in own
            else replace(
                each, result=alias(each.result), assertion="", explanation="", evidence=(), notes=()
            )
            for each in found.disagreements
        ]
        if change := found.change:
            change = replace(
                change,
                fixed=moved(change.fixed),
                broken=moved(change.broken),
                new_false_done=moved(change.new_false_done),
            )
        return replace(found, disagreements=disagreements, change=change)

    dimensions = [dimension(each) for each in revision.dimensions]
    note = ("Results that you have not labelled are counted, and hidden.",) if aliases else ()
    return replace(revision, dimensions=dimensions, notes=(*revision.notes, *note))
