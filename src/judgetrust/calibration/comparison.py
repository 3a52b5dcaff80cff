"""One judge's verdicts on one run, lined up with the labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from judgetrust.calibration.cells import (
    Cells,
    LabelClass,
    VerdictClass,
    label_class,
    verdict_class,
)
from judgetrust.calibration.exposure import Exposure
from judgetrust.calibration.labels import DimensionLabels, RunLabels, labels_of
from judgetrust.calibration.sample import Population
from judgetrust.judging.current import Unit, current_verdicts, result_of
from judgetrust.judging.judges import Judge, Question, question_for
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.verdict import BareVerdict
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


class Row(NamedTuple):
    """A blind label and the verdict on the same unit."""

    unit: Unit
    task: str
    verdict: VerdictClass
    label: LabelClass
    tuning: bool

    @property
    def result(self) -> str:
        return result_of(self.unit)

    @property
    def is_compared(self) -> bool:
        """Whether both sides answered, so that showing the row gives the verdict away."""
        return self.label != "unsure" and self.verdict not in ("error", "missing")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    run: StoredRun
    question: Question
    # Over every result that the judge decides, labelled or not.
    verdicts: Counter[VerdictClass]
    # In the run's order.
    sample: list[Row]
    hand_picked: list[Row]
    labels: DimensionLabels
    # Results left out because the rubric shows them to the judge as examples.
    examples: int

    @property
    def rows(self) -> list[Row]:
        return self.sample + self.hand_picked

    @property
    def is_judged(self) -> bool:
        return self.verdicts.total() > self.verdicts["missing"]


def cells_of(rows: Iterable[Row]) -> Cells:
    return Counter((row.verdict, row.label) for row in rows)


class Evidence:
    """A workspace's labels and history, read once and lined up with any judge."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.history = store.history()
        self.exposure = Exposure(self.history)
        self._all_labels = store.labels()
        self._labels: dict[str, RunLabels] = {}
        self._populations: dict[tuple[str, bool], Population] = {}

    def labels(self, run: StoredRun) -> RunLabels:
        if run.name not in self._labels:
            self._labels[run.name] = labels_of(run, self._all_labels)
        return self._labels[run.name]

    def outdated_labels(self, run: StoredRun) -> int:
        """How many labels are on results that have been edited or removed since."""
        kept = sum(len(h) for each in self.labels(run).values() for h in each.history.values())
        return sum(label.run == run.name for label in self._all_labels) - kept

    def labelled_runs(self) -> list[StoredRun]:
        """Oldest first."""
        return [
            run for run in self.store.runs() if any(d.latest for d in self.labels(run).values())
        ]

    def run_or_newest(self, name: str | None) -> StoredRun:
        """The named run, or the newest that has labels, or the newest."""
        labelled = self.labelled_runs() if name is None else []
        return labelled[-1] if labelled else self.store.run(name)

    def population(self, run: StoredRun, *, with_failed: bool = False) -> Population:
        key = (run.name, with_failed)
        if key not in self._populations:
            self._populations[key] = Population(run, self.labels(run), with_failed=with_failed)
        return self._populations[key]

    def compare(self, run: StoredRun, judge: Judge) -> dict[str, Comparison]:
        """A comparison for each dimension that the judge is asked on this run."""
        verdicts = current_verdicts(run, judge, BareVerdict)
        names = [name for name in judge.questions if name != ASSERTIONS]
        names += [name for name in verdicts if name not in names]
        questions = (question_for(self.store, judge, name) for name in names)
        population = self.population(run, with_failed=judge.kind == "code")
        return {
            question.name: self._line_up(run, question, verdicts.get(question.name, {}), population)
            for question in questions
            if question
        }

    def _line_up(
        self,
        run: StoredRun,
        question: Question,
        verdicts: Mapping[Unit, BareVerdict],
        population: Population,
    ) -> Comparison:
        labels = self.labels(run).get(question.name) or DimensionLabels()
        entries, passes_on = run.entries(), question.passes_on
        tuning = self.exposure.tuning(run.name, question)
        examples = _example_results(run, question)
        units = population.units(question.name)
        kept = [unit for unit in units if result_of(unit) not in examples] if examples else units

        def row(unit: Unit) -> Row:
            id_, verdict = result_of(unit), verdicts.get(unit)
            return Row(
                unit,
                entries[id_].task_key,
                verdict_class(verdict.answer, passes_on) if verdict else "missing",
                label_class(labels.blind[unit], passes_on),
                id_ in tuning,
            )

        answers = Counter(verdict.answer for verdict in map(verdicts.get, kept) if verdict)
        classes = Counter({verdict_class(answer, passes_on): n for answer, n in answers.items()})
        classes["missing"] = len(kept) - answers.total()
        sample = population.sample(question.name, labels)
        picked = labels.blind.keys() - sample
        decided = set(population.order) - examples if picked else set()
        return Comparison(
            run=run,
            question=question,
            verdicts=classes,
            sample=[row(unit) for unit in sample if result_of(unit) not in examples],
            hand_picked=[row(u) for u in labels.blind if u in picked and result_of(u) in decided],
            labels=labels,
            examples=len(units) - len(kept),
        )


def _example_results(run: StoredRun, question: Question) -> set[str]:
    found: set[str] = set()
    for example in question.dimension.examples if question.dimension else ():
        found.add(example.result)
        found.update(run.index.ids_with_text(output=example.output, input=example.input))
    return found - {""}
