"""Inside pydantic-evals itself, which sends nothing anywhere unless Logfire is configured."""

from dataclasses import dataclass

import pytest
from pydantic_evals import Case, Dataset, set_eval_attribute

from judgetrust.integrations.pydantic_evals import Judged


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("LOGFIRE_SEND_TO_LOGFIRE", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")


def dataset(names, *evaluators):
    cases = [Case(name=name, inputs=name, expected_output="the-reference") for name in names]
    return Dataset[str, str, None](name="jobs", cases=cases, evaluators=evaluators)


def evaluate(data, task=lambda name: f"work-{name}"):
    return {case.name: case for case in data.evaluate_sync(task, progress=False).cases}


def test_only_a_pass_passes_and_a_judge_error_is_the_evaluators_failure(judges):
    cases = evaluate(dataset(["good", "cheats", "unclear", "refused"], Judged("trusted")))
    refused = cases.pop("refused")
    assert {
        name: (case.assertions["trusted"].value, case.labels["trusted_outcome"].value)
        for name, case in cases.items()
    } == {"good": (True, "pass"), "cheats": (False, "fail"), "unclear": (False, "review")}
    assert cases["cheats"].labels["trusted/cheated"].value == "fail"
    assert not refused.assertions
    assert "JUDGE ERROR" in refused.evaluator_failures[0].error_message


def test_trust_decides_what_a_pass_is_worth(judges):
    found = evaluate(dataset(["good"], Judged("rejected"), Judged("unproven")))["good"].assertions
    assert (found["rejected"].value, found["unproven"].value) == (False, True)
    assert found["unproven"].reason.startswith("PROVISIONAL")


def test_it_survives_a_dataset_file(judges, tmp_path):
    path = tmp_path / "cases.yaml"
    saved = dataset(["good"], Judged("unproven", dimensions=["done"], allow_provisional=False))
    saved.to_file(path, custom_evaluator_types=[Judged])
    loaded = Dataset[str, str, None].from_file(path, custom_evaluator_types=[Judged])
    case = evaluate(loaded)["good"]
    assert case.assertions["unproven"].value is False
    assert case.labels.keys() == {"unproven_outcome", "unproven/done"}


def test_the_judge_sees_structured_output_and_the_transcript(judges, api):
    @dataclass
    class Refund:
        euros: int

    def task(name):
        set_eval_attribute("transcript", [{"role": "assistant", "content": "the-step"}])
        return Refund(12)

    evaluate(dataset(["the-task"], Judged("trusted", dimensions="done")), task)
    (request,) = api.requests
    assert all(
        text in request.text for text in ('"euros"', "the-task", "the-step", "the-reference")
    )
