"""Pass rates corrected for the judge's errors, by dimension and for whole trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from judgetrust.calibration.cells import VerdictClass, label_class, verdict_class
from judgetrust.calibration.sample import Population
from judgetrust.calibration.standing import Standing
from judgetrust.grading import scoring
from judgetrust.grading.scoring import Part
from judgetrust.grading.stack import OUTCOMES, Outcome
from judgetrust.grading.trials import Settler, TrialGrade
from judgetrust.judging.current import Unit, result_of, unit_of
from judgetrust.records.errors import listed
from judgetrust.records.rubric import ASSERTIONS
from judgetrust.records.text import counted
from judgetrust.records.trust import Status
from judgetrust.stats.correction import Correction, rogan_gladen
from judgetrust.stats.counts import Counts
from judgetrust.stats.estimate import Estimate
from judgetrust.stats.figures import corrected_pass_rate

_AS_OUTCOME: dict[str, Outcome] = {"pass": "pass", "fail": "fail", "unknown": "review"}
_STRATA: tuple[Outcome, ...] = ("pass", "fail", "review", "error")


@dataclass(frozen=True, kw_only=True)
class DimensionGrade:
    """A code grader or a judged dimension, over the trials that it decided."""

    name: str
    by: Literal["code", "judge"]
    outcomes: dict[Outcome, int]
    # The rest is for judged dimensions only.
    status: Status | None = None
    # Why an earlier trust record no longer holds.
    lapse: str | None = None
    corrected_pass_rate: Estimate | None = None
    # On a run with no labels of its own: the share of the judge's passes that are wrong.
    implied_false_done: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Corrected:
    pass_rate: Estimate | None = None
    # Where the correction comes from, or why there is none.
    notes: list[str] = field(default_factory=list)


class _Strata:
    """Counts by what the judge alone said, and how the labelled ones of each turned out."""

    def __init__(self) -> None:
        self.results: Counter[Outcome] = Counter()
        self.labelled: Counter[Outcome] = Counter()
        self.good: Counter[Outcome] = Counter()

    def add(self, said: Outcome, truth: Outcome | None) -> None:
        self.results[said] += 1
        if truth in ("pass", "fail"):
            self.labelled[said] += 1
            self.good[said] += truth == "pass"

    def rate(self, *, known_passes: int = 0, known_fails: int = 0) -> Estimate | None:
        if not self.labelled:
            return None
        strata = [(self.results[s], self.labelled[s], self.good[s]) for s in _STRATA]
        return corrected_pass_rate(strata, known_passes=known_passes, known_fails=known_fails)


class Corrector:
    def __init__(self, settler: Settler, trials: Sequence[TrialGrade]) -> None:
        self._settler, self._trials = settler, trials
        names = settler.labels.keys() & {*settler.passes_on, ASSERTIONS}
        population = Population(settler.run, settler.labels) if names else None
        self._samples: dict[str, set[Unit]] = {
            name: set(population.sample(name, settler.labels[name])) for name in names if population
        }
        self._sampled = {name: set(map(result_of, units)) for name, units in self._samples.items()}
        self._strata: dict[str, _Strata] = {}
        self._outcomes: dict[tuple[str, bool], Counter[Outcome]] = {}
        for trial in trials:
            for part in trial.parts:
                self._count(trial.result, part)

    def dimensions(self) -> list[DimensionGrade]:
        found = []
        for (name, judged), counts in self._outcomes.items():
            outcomes = {outcome: counts[outcome] for outcome in OUTCOMES}
            if not judged:
                found.append(DimensionGrade(name=name, by="code", outcomes=outcomes))
                continue
            standing = self._settler.standings.get(name, Standing())
            own = self._strata[name].rate()
            borrowed = None if own else self._from_other_runs(name)
            found.append(
                DimensionGrade(
                    name=name,
                    by="judge",
                    outcomes=outcomes,
                    status=self._status(standing),
                    lapse=standing.lapse,
                    corrected_pass_rate=borrowed.pass_rate if borrowed else own,
                    implied_false_done=borrowed.false_done if borrowed else None,
                )
            )
        return sorted(found, key=lambda each: each.by)

    def whole_trials(self) -> Corrected:
        """Never the product of the dimensions' rates: their failures go together."""
        if not any(self._samples.values()):
            return self._without_own_labels()
        strata = _Strata()
        known: Counter[bool] = Counter()
        for trial in self._trials:
            if _is_judged(trial):
                strata.add(*self._said_and_true(trial))
            else:
                known[trial.outcome == "pass"] += 1
        rate = strata.rate(known_passes=known[True], known_fails=known[False])
        if rate is None:
            return Corrected(
                notes=["No trial is labelled on every dimension, so none is corrected."]
            )
        notes = [f"Corrected with {counted(strata.labelled.total(), 'fully labelled trial')}."]
        if unseen := sum(n for said, n in strata.results.items() if not strata.labelled[said]):
            notes.append(
                f"No label speaks for the kind of outcome that {counted(unseen, 'trial')} got, so "
                "the corrected rate gives them an even chance."
            )
        if any(len(plan.assertions) > 1 for plan in self._settler.plan.tasks.values()):
            notes.append("One assertion per trial is labelled; the others are not corrected.")
        if any(self._settler.labels[name].by_model for name in self._samples):
            notes.append("The labels are model-labelled, so the correction rests on a model.")
        return Corrected(pass_rate=rate, notes=notes)

    def _count(self, result: str, part: Part) -> None:
        if part.outcome is None:
            return
        key = (part.name, part.judged)
        (self._outcomes.get(key) or self._outcomes.setdefault(key, Counter()))[part.outcome] += 1
        if part.judged:
            strata = self._strata.get(part.name) or self._strata.setdefault(part.name, _Strata())
            unit = unit_of(result, part.assertion)
            strata.add(self._said(part.name, unit), self._label(part.name, unit))

    def _status(self, standing: Standing) -> Status:
        run = self._settler.run
        if standing.broken(run.name):
            return "rejected"
        keys = (entry.task_key for entry in run.entries().values())
        holds = any(standing.trusts(run=run.name, task_key=key) for key in keys)
        return "trusted" if holds else "unproven"

    def _said(self, name: str, unit: Unit) -> Outcome:
        """The verdict at face value."""
        verdicts = self._settler.verdicts.get(name)
        verdict = verdicts.get(unit) if verdicts else None
        said: VerdictClass = verdict_class(
            verdict.answer if verdict else None, self._settler.passes_on.get(name, "yes")
        )
        return _AS_OUTCOME.get(said, "error")

    def _label(self, name: str, unit: Unit) -> Outcome | None:
        """The blind label, where nobody picked the unit."""
        if unit not in self._samples.get(name, ()):
            return None
        answer = self._settler.labels[name].blind[unit]
        return _AS_OUTCOME.get(
            label_class(answer, self._settler.passes_on.get(name, "yes")), "review"
        )

    def _said_and_true(self, trial: TrialGrade) -> tuple[Outcome, Outcome | None]:
        plan = self._settler.plan.of(trial.task)
        threshold = plan.threshold if plan else None
        said = [part for part in trial.parts if not part.judged]
        true = list(said)
        is_sampled = True
        for part in trial.parts:
            if part.judged:
                unit = unit_of(trial.result, part.assertion)
                said.append(replace(part, outcome=self._said(part.name, unit)))
                true.append(replace(part, outcome=self._label(part.name, unit) or said[-1].outcome))
                is_sampled &= trial.result in self._sampled.get(part.name, ())
        truth = scoring.decide(true, threshold)[0] if is_sampled else None
        return scoring.decide(said, threshold)[0], truth

    def _from_other_runs(self, name: str) -> Correction | None:
        judge, trust = self._settler.judge, self._settler.standings.get(name, Standing()).trust
        if not (judge and judge.is_watched and trust and trust.runs):
            return None
        said = self._strata[name].results
        return rogan_gladen(Counts(**trust.counts), said["pass"], said["fail"] + said["review"])

    def _without_own_labels(self) -> Corrected:
        borrowed = {name: self._from_other_runs(name) for name in self._strata}
        if not any(borrowed.values()):
            return Corrected()
        (name, correction), *others = borrowed.items()
        judged = [trial for trial in self._trials if _is_judged(trial)]
        trust = self._settler.standings.get(name, Standing()).trust
        decides_alone = not others and all(map(_rests_on_one_verdict, judged))
        if not (correction and trust and decides_alone):
            note = (
                "Other runs' labels correct each dimension. Label this run to correct whole trials."
            )
            return Corrected(notes=[note])
        said, total = self._strata[name].results, len(self._trials)
        known = sum(trial.outcome == "pass" and not _is_judged(trial) for trial in self._trials)
        rate = correction.pass_rate
        ends = (rate.value, rate.low, rate.high)
        scaled = ((known + end * (said.total() - said["error"])) / total for end in ends)
        note = (
            f"Corrected with the labels of {listed(trust.runs)}; this run has no sample of its own."
        )
        return Corrected(pass_rate=Estimate(*scaled), notes=[note])


def _is_judged(trial: TrialGrade) -> bool:
    """Whether the outcome is the judge's to decide."""
    open_to_it = all(
        part.judged or not part.required or part.outcome == "pass" for part in trial.parts
    )
    return open_to_it and any(part.judged for part in trial.parts)


def _rests_on_one_verdict(trial: TrialGrade) -> bool:
    judged = [part for part in trial.parts if part.judged]
    return len(judged) == 1 and all(part.required for part in trial.parts)
