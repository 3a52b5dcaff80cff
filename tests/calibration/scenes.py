"""A small workspace in which a judge's trust can be played out."""

from tests.builders import add_run, give_verdicts, label, write


def define_judge(workspace, name="j", *, question="Is it done?", extra="", rubric="r"):
    write(workspace, f"rubrics/{rubric}.yaml", f"dimensions:\n  done:\n    question: {question}\n")
    write(
        workspace, f"judges/{name}.yaml", f"rubric: {rubric}\nmodel: anthropic/some-model\n{extra}"
    )


def truth(run):
    """Two passes, then a failure, along the run's order."""
    return {id_: "no" if place % 3 == 2 else "yes" for place, id_ in enumerate(run.entries())}


def part(answers, start, stop):
    return dict(list(answers.items())[start:stop])


def flawless(workspace, *, name="r", results=90, labelled=30, judge="j"):
    """A run on which the judge is always right, and whose first results are labelled."""
    run = add_run(workspace, name, results)
    give_verdicts(workspace, run, judge, truth(run))
    label(workspace, run, part(truth(run), 0, labelled))
    return run


def calibration(workspace, run=None, judge="j"):
    (found,) = workspace.calibrate(run, judge=judge).calibrations
    return found
