"""Adjudicate: settle the questions on which labellers differ, blind to every verdict."""

from judgetrust.app.bench import Frame, show_bench
from judgetrust.app.draw import draw
from judgetrust.app.exchange import Exchange
from judgetrust.app.findings import label_findings
from judgetrust.app.visit import Visit
from judgetrust.calibration.desk.card import Card
from judgetrust.calibration.desk.sitting import ListSitting, Pick
from judgetrust.calibration.desk.team import was_shown
from judgetrust.reporting.blocks import Text

_TOO_LATE = "Someone has seen this result's verdict, so your answer settles its grade, not trust."


def show(visit: Visit) -> None:
    exchange = visit.kept("list", lambda: _open(visit))
    total = len(exchange.sitting.picks)
    if not total:
        visit.heading("Adjudicate")
        how = "When two labellers answer a question differently, it comes here to be settled."
        draw([Text("There is nothing to adjudicate.", "strong"), Text(how)])
        return

    def frame(card: Card | None) -> Frame:
        findings = label_findings(visit, card) if card else ()
        wait = "" if findings else " You will see their labels once you have answered."
        footer = [Text(f"Labellers differ here, and your yes or no decides.{wait}", "quiet")]
        if card and was_shown(visit.desk, card.result, card.questions[0].name):
            footer.append(Text(_TOO_LATE, "warn"))
        return Frame(
            title=f"Dispute {exchange.sitting.at + 1:,} of {total:,}",
            subtitle=f"{visit.labeler} · {visit.run}",
            findings=findings,
            footer=footer,
        )

    show_bench(exchange, frame)


def _open(visit: Visit) -> Exchange:
    disputes = visit.workspace.disputes(visit.run)
    picks = [Pick(each.result, ((each.dimension, each.assertion),)) for each in disputes]
    return Exchange(ListSitting(visit.desk, visit.labeler, picks, adjudicating=True))
