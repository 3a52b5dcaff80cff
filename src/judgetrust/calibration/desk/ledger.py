"""A run's labels by result, kept in memory so that a key press reads no file twice."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from judgetrust.calibration.desk.stamps import Kept, stamp
from judgetrust.calibration.labelling import NewLabel, add_labels
from judgetrust.calibration.labels import labels_of, standing_labels
from judgetrust.calibration.sample import Population
from judgetrust.records.label import Label
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

# One question about a result: a dimension, and the assertion where it has one.
Key = tuple[str, str]


class Order:
    """The run's fixed order, with each result's place in it."""

    def __init__(self, population: Population) -> None:
        self.population = population
        self.ids = population.order
        self.places = {id_: place for place, id_ in enumerate(self.ids)}


@dataclass(eq=False)
class Ledger:
    order: Order
    # By result, in the order in which they were first labelled.
    history: dict[str, dict[Key, list[Label]]] = field(default_factory=dict)
    # Each labeller's labels, oldest first.
    given: dict[str, list[Label]] = field(default_factory=dict)
    dimensions: set[str] = field(default_factory=set)

    def take_in(self, labels: Iterable[Label]) -> None:
        for label in labels:
            questions = self.history.setdefault(label.result, {})
            questions.setdefault((label.dimension, label.assertion), []).append(label)
            self.given.setdefault(label.labeler, []).append(label)
            self.dimensions.add(label.dimension)

    def standing(self, result: str, key: Key) -> list[Label]:
        return standing_labels(self.history.get(result, {}).get(key, ()))

    def label_by(
        self, labeler: str, result: str, key: Key, *, adjudicated: bool = False
    ) -> Label | None:
        voices = {(each.labeler, each.adjudicated): each for each in self.standing(result, key)}
        return voices.get((labeler, adjudicated))


class LedgerFiles:
    """Gives the same Ledger until something other than `add` changes the files."""

    def __init__(self, store: Store, run: StoredRun) -> None:
        self._store, self._run = store, run
        self._order: Kept[Order] = Kept()
        self._held: tuple[object, Ledger] | None = None

    def read(self) -> Ledger:
        current = self.stamp()
        if self._held is None or self._held[0] != current:
            self._held = (current, self._load())
        return self._held[1]

    def add(self, new: Iterable[NewLabel]) -> list[Label]:
        # Under the lock, so that no other process's label hides behind the new stamp.
        with self._store.disk.locked():
            ledger = self.read()
            labels = add_labels(self._store, self._run, new)
            ledger.take_in(labels)
            self._held = (self.stamp(), ledger)
        return labels

    def stamp(self) -> object:
        return self._results_stamp(), stamp(self._store.label_paths())

    def _results_stamp(self) -> object:
        return self._run.index.stamp(), stamp([self._run.folder / "checks.json"])

    def _load(self) -> Ledger:
        run, everything = self._run, self._store.labels()
        labels = labels_of(run, everything)
        leading = [dimension.random for dimension in labels.values() if dimension.random]
        key = (self._results_stamp(), leading)
        ledger = Ledger(self._order.get(key, lambda: Order(Population(run, labels))))
        current = {id(label) for d in labels.values() for h in d.history.values() for label in h}
        ledger.take_in(label for label in everything if id(label) in current)
        return ledger
