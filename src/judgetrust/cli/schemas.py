"""judgetrust schema."""

from pathlib import Path
from typing import Annotated

import typer

from judgetrust.cli.common import AsJson, print_json

commands = typer.Typer()


@commands.command()
def schema(
    kind: Annotated[
        str | None,
        typer.Argument(metavar="[KIND]", help="rubric, judge or suite: print that one instead."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the JSON Schemas that editors use for the YAML files."""
    from judgetrust.reporting.blocks import Bullets, NextStep, Text
    from judgetrust.reporting.terminal import print_blocks
    from judgetrust.storage.schemas import save_schemas, schema_json, schema_path
    from judgetrust.storage.store import Store, find_root

    if kind is not None:
        typer.echo(schema_json(kind), nl=False)
        return
    paths = save_schemas(Store(find_root(Path())))
    if as_json:
        print_json({"schemas": paths})
        return
    line = f"# yaml-language-server: $schema=../{schema_path('rubric')}"
    print_blocks(
        [
            Text("The schemas are up to date.", "good"),
            Bullets(paths),
            NextStep(f"start a YAML file with a line such as: {line}"),
        ]
    )
