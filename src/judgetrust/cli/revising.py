"""judgetrust revise."""

from typing import Annotated

import typer

from judgetrust.cli.common import (
    AsJson,
    JudgeOption,
    LabelledRunArgument,
    print_json,
    progress_bar,
    workspace,
)

commands = typer.Typer()


@commands.command()
def revise(
    judge: JudgeOption,
    run: LabelledRunArgument = None,
    dimension: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: every dimension.")
    ] = None,
    suggest: Annotated[
        bool,
        typer.Option("--suggest", help="Have the judge's model propose wording, and test it."),
    ] = False,
    apply: Annotated[
        bool, typer.Option("--apply", help="Save the last suggestion to the rubric's file.")
    ] = False,
    most: Annotated[
        int, typer.Option("--show", metavar="N", min=0, help="How many results to list.")
    ] = 8,
    as_json: AsJson = False,
) -> None:
    """See what a rubric edit fixed and broke, without spending fresh labels."""
    from judgetrust.reporting.terminal import print_blocks

    with progress_bar("Judging") as progress:
        found = workspace().revise(
            run, judge=judge, dimension=dimension, suggest=suggest, apply=apply, progress=progress
        )
    if as_json:
        print_json(found)
    else:
        print_blocks(found.blocks(most))
    if found.errors:
        raise typer.Exit(1)
