"""What must hold of any workspace and of any answer, however they came about."""

import math
import re

import msgspec

_GATE_ONLY = ("drift", "probe", "recorded")


def files(root):
    kept = (p for p in root.rglob("*") if {".judgetrust", "__pycache__"}.isdisjoint(p.parts))
    return {path: path.read_bytes() for path in kept if path.is_file()}


def has_judge_errors(root):
    return any(b'"error":' in path.read_bytes() for path in root.glob("runs/*/*/*.jsonl"))


def figures_are_sound(view):
    # Not `to_dict`, which would hide a NaN as null.
    _check_figures(msgspec.to_builtins(view, enc_hook=str))
    assert not re.search(r"\b(nan|inf)\b|None%", str(view)), str(view)
    for each in view.to_dict().get("calibrations", ()):
        assert sum(each["counts"].values()) <= each["labelled"] <= each["results"], each
        assert each["unknown"] + each["errors"] <= each["results"], each


def _check_figures(value):
    if isinstance(value, float):
        assert math.isfinite(value)
    elif isinstance(value, dict):
        if value.keys() == {"value", "low", "high"}:
            assert value["low"] <= value["value"] <= value["high"], value
        _check_figures(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            _check_figures(each)


def grade_is_sound(workspace, grade, results):
    assert sum(grade.outcomes.values()) == sum(task.trials for task in grade.tasks) == len(results)
    if grade.corrected_pass_rate:
        assert 0 <= grade.corrected_pass_rate.low <= grade.corrected_pass_rate.high <= 1
    trust = workspace.store.trust(grade.judge) if grade.judge else None
    labels = workspace.labels(grade.run)
    labelled = {(r.item, r.dimension) for r in labels.itertuples() if r.label in ("yes", "no")}
    for trial in (each for each in grade.trials if each.outcome == "pass"):
        assert trial.parts, trial
        assert all(part.outcome == "pass" for part in trial.parts if part.required), trial
        for part in trial.parts:
            if part.judged and part.outcome == "pass" and (trial.result, part.name) not in labelled:
                assert trust.dimensions[part.name].status == "trusted", trial


def statuses_agree(calibration, grade, report, gate):
    found = {each.dimension: each for each in calibration.calibrations}
    for each in grade.dimensions if grade else ():
        if each.by == "judge" and each.name in found and not found[each.name].failed_probes:
            assert each.status == found[each.name].status, ("grade", each, found[each.name])
    for each in report.recommendations if report else ():
        if each.dimension in found:
            assert each.status == found[each.dimension].status, (
                "report",
                each,
                found[each.dimension],
            )
    for each in gate.checks if gate else ():
        own = found.get(each.dimension)
        # The gate speaks of new work, and so of the newest labelled run.
        if own and own.runs == (calibration.run,) and each.status not in _GATE_ONLY:
            # A suite may use the judge on tasks that its trust leaves out.
            allowed = (own.status, "unproven") if own.scope == "tasks" else (own.status,)
            assert each.status in allowed, ("gate", each, own)


def labels_are_kept(workspace, confirmed, runs):
    stored = {
        (run, row.item, row.dimension, row.labeler): row.label
        for run in runs
        for row in workspace.labels(run).itertuples()
    }
    for key, answer in confirmed.items():
        assert key in stored, key
        assert answer in (None, stored[key]), (key, answer)
