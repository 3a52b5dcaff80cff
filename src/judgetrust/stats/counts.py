"""The two tables that every figure starts from."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Counts:
    """Labelled results, by verdict and label. Judge errors belong in no cell.

                    labeller passes   labeller fails
    judge passes    true_pass         false_done
    judge fails     missed_done       true_fail
    unknown         unknown_pass      unknown_fail
    """

    true_pass: int = 0
    false_done: int = 0
    missed_done: int = 0
    true_fail: int = 0
    unknown_pass: int = 0
    unknown_fail: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.true_pass + other.true_pass,
            self.false_done + other.false_done,
            self.missed_done + other.missed_done,
            self.true_fail + other.true_fail,
            self.unknown_pass + other.unknown_pass,
            self.unknown_fail + other.unknown_fail,
        )

    @property
    def total(self) -> int:
        decided = self.true_pass + self.false_done + self.missed_done + self.true_fail
        return decided + self.unknown_pass + self.unknown_fail


@dataclass(frozen=True, slots=True)
class VerdictMix:
    """All results, labelled or not, by verdict.

    `no_verdict` holds the judge errors and the results that were never judged.
    """

    passed: int = 0
    failed: int = 0
    unknown: int = 0
    no_verdict: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.unknown + self.no_verdict
