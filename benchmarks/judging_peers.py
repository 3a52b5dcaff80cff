"""Judges results.jsonl with a peer's own LLM judge, one call to a result and question.

Each peer keeps its defaults, but for the concurrency and what only slows it: its live display.
"""

import json
import sys
from pathlib import Path

from benchmarks.judging_work import INSPECT, MODEL, QUESTIONS


def with_inspect(rows: list[dict[str, str]], in_flight: int) -> int:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.scorer._model import DEFAULT_MODEL_GRADED_QA_TEMPLATE
    from inspect_ai.solver import solver

    outputs = {row["id"]: row["output"] for row in rows}

    @solver
    def recorded():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("recorded", outputs[state.sample_id])
            return state

        return solve

    scorers = [
        model_graded_qa(template=DEFAULT_MODEL_GRADED_QA_TEMPLATE.replace("{criterion}", question))
        for question in QUESTIONS.values()
    ]
    samples = [Sample(id=row["id"], input=row["input"]) for row in rows]
    (log,) = eval(
        Task(dataset=samples, solver=recorded(), scorer=scorers),
        model=f"anthropic/{MODEL}",
        max_connections=in_flight,
        display="none",
        log_realtime=False,
    )
    return sum(s.scored_samples * (s.metrics["accuracy"].value == 1) for s in log.results.scores)


def with_pydantic_evals(rows: list[dict[str, str]], in_flight: int) -> int:
    from pydantic_ai.models import infer_model
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import LLMJudge

    outputs = {row["input"]: row["output"] for row in rows}
    # One client for all calls. Given only the model's name, it would make one for each.
    model = infer_model(f"anthropic:{MODEL}")
    judges = [LLMJudge(rubric=text, model=model, include_input=True) for text in QUESTIONS.values()]
    cases = [Case(name=row["id"], inputs=row["input"]) for row in rows]

    async def recorded(task: str) -> str:
        return outputs[task]

    # Its limit counts cases, and a case's judges all run at once.
    report = Dataset(name="results", cases=cases, evaluators=judges).evaluate_sync(
        recorded, max_concurrency=-(-in_flight // len(judges)), progress=False
    )
    return sum(each.value for case in report.cases for each in case.assertions.values())


def main() -> None:
    tool, in_flight = sys.argv[1:]
    with Path("results.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    passes = (with_inspect if tool == INSPECT else with_pydantic_evals)(rows, int(in_flight))
    if passes != len(rows) * len(QUESTIONS):
        sys.exit(f"The fake passes everything, but {tool} read {passes} passes.")


if __name__ == "__main__":
    main()
