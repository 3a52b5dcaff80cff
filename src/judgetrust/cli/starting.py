"""judgetrust init."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from judgetrust.cli.common import AsJson, print_json

commands = typer.Typer()


@commands.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(),
    example: Annotated[
        bool, typer.Option("--example", help="Add a synthetic run, labels, judges and a suite.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a workspace with starter rubrics. Files that are already there are kept."""
    from judgetrust.reporting.blocks import Bullets, NextStep, Text
    from judgetrust.reporting.terminal import print_blocks
    from judgetrust.storage.scaffold import create_workspace

    added = create_workspace(folder, example=example)
    if as_json:
        print_json({"workspace": str(folder.resolve()), "added": added})
        return
    enter = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    step = "calibrate" if example else "import results FILE --run NAME"
    caution = "The example's results are synthetic, and its labels are model-labelled."
    print_blocks(
        [
            Text(f"The workspace in {folder.resolve()} is ready.", "good"),
            Bullets([name for name in added if not Path(name).name.startswith(".")]),
            *([Text(caution)] if example else []),
            NextStep(f"{enter}judgetrust {step}"),
        ]
    )
