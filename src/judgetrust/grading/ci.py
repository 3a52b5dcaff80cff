"""Whether a grade is good enough for CI."""

from judgetrust.grading.grade import Grade
from judgetrust.records.errors import JudgetrustError, listed
from judgetrust.records.text import counted


def check_min_pass_rate(share: float | None) -> None:
    if share is not None and not 0 <= share <= 1:
        raise JudgetrustError(
            f"--min-pass-rate is a share from 0 to 1, such as 0.8, not {share:g}."
        )


def problems(grade: Grade, *, min_pass_rate: float | None, allow_provisional: bool) -> list[str]:
    """Each reason to exit 1."""
    found = []
    if grade.missing_trials:
        found.append(f"The run is unfinished: {counted(grade.missing_trials, 'trial')} to go.")
    if errors := grade.outcomes["error"]:
        found.append(f"{counted(errors, 'trial')} could not be graded.")
    regressed = [t.task for t in grade.tasks if t.kind == "regression" and t.passes < t.trials]
    if regressed:
        tasks = counted(len(regressed), "regression task")
        found.append(f"{tasks} did not pass every trial: {listed(regressed, 5)}.")
    if min_pass_rate is not None:
        found += _shortfall(grade, min_pass_rate, allow_provisional)
    return found


def _shortfall(grade: Grade, least: float, allow_provisional: bool) -> list[str]:
    total, provisional = len(grade.trials), grade.outcomes["provisional"]
    passes = grade.outcomes["pass"] + (provisional if allow_provisional else 0)
    minimum = f"the minimum of {least * 100:g}%"
    if not total or passes / total < least:
        problem = f"{passes:,} of {counted(total, 'trial')} count as passes, under {minimum}."
        if provisional and not allow_provisional:
            problem += f" Provisional passes ({provisional:,}) count only with --allow-provisional."
        return [problem]
    corrected = grade.corrected_pass_rate
    if corrected and corrected.value < least:
        return [
            f"Corrected for judge error, the pass rate is {corrected.value:.1%}, under {minimum}."
        ]
    return []
