"""The workbench: a result on the left, its questions on the right, and the keyboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import streamlit as st

from judgetrust.app.draw import static
from judgetrust.app.exchange import Exchange, Outbox
from judgetrust.app.reading import result_html
from judgetrust.calibration.desk.card import Card
from judgetrust.records.text import printable
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.html import block_styles, html_blocks

_component = st.components.v2.component(
    "judgetrust_bench",
    html=static("bench.html"),
    css=block_styles() + static("bench.css", "reader.css"),
    js=static("reader.js", "questions.js", "bench.js"),
)


@dataclass(frozen=True)
class Finding:
    """What someone else said about the result, with quotes that can be looked up in it."""

    blocks: Sequence[Block]
    quotes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Frame:
    """What a page puts around a card."""

    title: str
    subtitle: str = ""
    # From 0 to 1.
    progress: float | None = None
    findings: Sequence[Finding] = ()
    footer: Sequence[Block] = ()
    # Shown in place of a result when there is none, with a button to go on if that is offered.
    ending: Sequence[Block] = ()
    can_go_on: bool = False


def show_bench(exchange: Exchange, frame_for: Callable[[Card | None], Frame]) -> None:
    outbox = _receive(exchange)
    with exchange.lock:
        card = exchange.sitting.card()
        data = exchange.state(card)
    frame = frame_for(card)
    if card and outbox.showing != data["ticket"]:
        data["result"] = result_html(card.shown, card.sees)
    data |= {
        "title": printable(frame.title),
        "subtitle": printable(frame.subtitle),
        "progress": frame.progress,
        "findings": [
            {"html": html_blocks(each.blocks), "quotes": [printable(q) for q in each.quotes]}
            for each in frame.findings
        ],
        "footer": html_blocks(frame.footer),
        "ending": html_blocks(frame.ending),
        "canGoOn": frame.can_go_on,
    }
    # A callback runs before the page does: Streamlit stops the page as soon as its tab closes.
    _component(key="bench", data=data, on_outbox_change=partial(_save, exchange))


def _receive(exchange: Exchange) -> Outbox:
    held = st.session_state.get("bench") or {}
    outbox = msgspec.convert(held.get("outbox") or {}, Outbox)
    with exchange.lock:
        exchange.receive(outbox)
    return outbox


def _save(exchange: Exchange) -> None:
    _receive(exchange)
