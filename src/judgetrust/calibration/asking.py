"""Fresh verdicts for probes and drift checks: priced first, and asked for a few at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from judgetrust.judging.engine import Cost, ask, cost_of, estimate
from judgetrust.judging.judges import Judge
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.progress import Progress, no_progress
from judgetrust.records.result import Result
from judgetrust.records.verdict import Verdict
from judgetrust.storage.store import Store

# How many results go out before verdicts are kept and the spending is looked at.
_AT_A_TIME, _AT_A_TIME_ON_A_BUDGET = 100, 8
_ERRORS_IN_AN_OUTAGE = 20


@dataclass(frozen=True)
class Request:
    dimensions: Sequence[str]
    results: Sequence[Result]
    repeats: int = 1
    # By task.
    assertions: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def verdicts(self) -> int:
        return len(self.dimensions) * len(self.results) * self.repeats


@dataclass(frozen=True, kw_only=True)
class Quote:
    """What some fresh verdicts would cost."""

    judge: str
    verdicts: int
    estimate: Cost

    @property
    def is_free(self) -> bool:
        return self.estimate.usd == 0


@dataclass
class Asker:
    store: Store
    judge: Judge
    max_cost: float | None = None
    progress: Progress = no_progress
    spent: Cost = field(default_factory=Cost)
    # Why verdicts did not come, each reason once.
    errors: dict[str, None] = field(default_factory=dict)

    def quote(self, requests: Sequence[Request]) -> Quote:
        return Quote(
            judge=self.judge.name,
            verdicts=sum(request.verdicts for request in requests),
            estimate=sum(map(self._estimate, requests), Cost()),
        )

    def check_budget(self, requests: Sequence[Request]) -> None:
        """Half of a test shows nothing, so one that does not fit is not begun."""
        if self.max_cost is None:
            return
        usd = self.quote(requests).estimate.usd
        if usd is None:
            raise JudgetrustError(
                f"--max-cost cannot be kept, since the price of {quoted(self.judge.name)}'s model "
                "is not known. Add `price` to the judge's file, or leave out --max-cost."
            )
        if not usd <= self.max_cost:
            raise JudgetrustError(
                f"This would cost about ${usd:,.2f}, and --max-cost is ${self.max_cost:g}. "
                "Nothing was asked. Raise the limit, or ask about fewer results."
            )

    def ask(self, requests: Sequence[Request]) -> Iterator[list[Verdict]]:
        """Ends early in an outage, and before the limit. What was not asked has no verdict."""
        size = _AT_A_TIME if self.max_cost is None else _AT_A_TIME_ON_A_BUDGET
        done, total = 0, sum(request.verdicts for request in requests)
        # How many times its estimate the last part cost.
        overrun = 1.0
        for request in requests:
            for start in range(0, len(request.results), size):
                part = replace(request, results=request.results[start : start + size])
                guess = 0.0 if self.max_cost is None else self._estimate(part).usd or 0.0
                if guess and (self.spent.usd or 0.0) + guess * overrun > (self.max_cost or 0.0):
                    self.errors[f"Stopped to keep under --max-cost ${self.max_cost:g}."] = None
                    return
                verdicts = self._ask(part, done, total)
                cost = cost_of(verdict.tokens for verdict in verdicts)
                overrun = (cost.usd or 0.0) / guess if guess else 1.0
                self.spent += cost
                done += part.verdicts
                errors = [verdict.error for verdict in verdicts if verdict.answer is None]
                self.errors |= dict.fromkeys(errors)
                yield verdicts
                if len(errors) == len(verdicts) >= _ERRORS_IN_AN_OUTAGE:
                    return

    def _ask(self, request: Request, done: int, total: int) -> list[Verdict]:
        return ask(
            self.store,
            self.judge,
            request.results,
            dimensions=request.dimensions,
            repeats=request.repeats,
            assertions=request.assertions,
            progress=lambda step, of: self.progress(done + request.verdicts * step // of, total),
        )

    def _estimate(self, request: Request) -> Cost:
        return estimate(
            self.store,
            self.judge,
            request.results,
            dimensions=request.dimensions,
            repeats=request.repeats,
            assertions=request.assertions,
        )
