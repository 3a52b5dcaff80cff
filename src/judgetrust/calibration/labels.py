"""What the labellers, taken together, say about each result of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from judgetrust.judging.current import Unit, unit_of
from judgetrust.records.answers import LabelAnswer
from judgetrust.records.label import Label
from judgetrust.storage.runs import StoredRun


@dataclass
class DimensionLabels:
    # Every label ever given, oldest first.
    history: dict[Unit, list[Label]] = field(default_factory=dict)
    # From the labels given before the verdict was shown: for figures and trust.
    blind: dict[Unit, LabelAnswer] = field(default_factory=dict)
    # From everyone's latest label: for grades.
    latest: dict[Unit, LabelAnswer] = field(default_factory=dict)
    # Imported as part of a random sample.
    random: set[Unit] = field(default_factory=set)
    # Whether any of them is a model's.
    by_model: bool = False


RunLabels = dict[str, DimensionLabels]


def labels_of(run: StoredRun, labels: Iterable[Label]) -> RunLabels:
    """The labels, by dimension, that are about this run's results as they are today."""
    own = [label for label in labels if label.run == run.name]
    entries = run.entries() if own else {}
    found: RunLabels = {}
    for label in own:
        entry = entries.get(label.result)
        if entry is None or entry.hash != label.result_hash:
            continue
        dimension = found.get(label.dimension) or found.setdefault(
            label.dimension, DimensionLabels()
        )
        # The entry's id is one string for all dimensions, which later look-ups find fastest.
        unit = unit_of(entry.id, label.assertion)
        dimension.history.setdefault(unit, []).append(label)
        if label.made_by == "model":
            dimension.by_model = True
        if label.random and label.blind:
            dimension.random.add(unit)
    for dimension in found.values():
        for unit, history in dimension.history.items():
            if latest := settle(history):
                dimension.latest[unit] = latest
            is_simple = len(history) == 1 and history[0].blind
            if blind := latest if is_simple else settle([each for each in history if each.blind]):
                dimension.blind[unit] = blind
    return found


def standing_labels(history: Sequence[Label]) -> list[Label]:
    """Each labeller's last label on one unit, unless they took it back. Oldest first."""
    last: dict[tuple[str, bool], Label] = {}
    for label in history:
        voice = (label.labeler, label.adjudicated)
        last.pop(voice, None)
        last[voice] = label
    return [label for label in last.values() if label.answer]


def settle(history: Sequence[Label]) -> LabelAnswer | None:
    """An adjudicated label wins, then the majority, of people before models. A tie is unsure."""
    if len(history) == 1:
        return history[0].answer
    labels = standing_labels(history)
    for label in reversed(labels):
        if label.adjudicated and label.answer != "unsure":
            return label.answer
    if not labels:
        return None
    by_people = [each for each in labels if each.made_by == "person" and each.answer != "unsure"]
    labels = by_people or labels
    lead = sum((label.answer == "yes") - (label.answer == "no") for label in labels)
    return "unsure" if lead == 0 else "yes" if lead > 0 else "no"
