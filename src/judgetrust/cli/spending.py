"""What audit, drift and revise share: the options and the question that come before spending."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from judgetrust.records.text import printable

if TYPE_CHECKING:
    from judgetrust.calibration.asking import Quote

DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate the cost, and ask nothing.")]
MaxCost = Annotated[
    float | None,
    typer.Option(metavar="USD", min=0, help="Refuse a higher estimate, and stop at this much."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Spend without asking on a terminal.")]


def agree_to(quote: "Quote", *, agreed: bool) -> None:
    """Say what will be spent. Only a person at a terminal is asked, so that CI never hangs."""
    from judgetrust.reporting.quote import quote_in_words

    if quote.is_free:
        return
    typer.echo(printable(quote_in_words(quote)), err=True)
    if not agreed and sys.stdin and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True, err=True)
