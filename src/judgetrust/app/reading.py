"""The one rendering of a result, as a page. Every character of users' text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

from judgetrust.app.prose import Prose, plain
from judgetrust.records.rendering import SPEAKERS, Exchange, Field, Section, Turn, sections
from judgetrust.records.result import Result
from judgetrust.records.text import counted, one_line
from judgetrust.records.transcript import Image
from judgetrust.reporting.html import html_text

_FOLD_CHARACTERS, _FOLD_LINES = 700, 12
# What people wrote is read in full far more often than what tools returned.
_FOLD_SPEECH = 6000
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}
_MOST_COLOURED_LINES = 5000


def result_html(result: Result, sees: Sequence[Field]) -> str:
    prose = Prose()
    parts = []
    for section in sections(result, sees):
        html = (
            f'<section data-title="{section.title}"><h2>{section.title}</h2>'
            f"{_body(section, prose)}</section>"
        )
        around = {"output_1": '<div class="pair">{}', "output_2": "{}</div>"}
        parts.append(around.get(section.key, "{}").format(html))
    return "".join(parts)


def _body(section: Section, prose: Prose) -> str:
    if section.turns:
        return "".join(_turn(number, turn, prose) for number, turn in enumerate(section.turns, 1))
    if not section.text:
        return '<p class="quiet">(empty)</p>'
    return _diff(section.text) if section.key == "diff" else prose.html(section.text)


def _turn(number: int, turn: Turn, prose: Prose) -> str:
    speaker = SPEAKERS[turn.role] + (" (error)" if turn.is_error else "")
    if turn.role in ("system", "tool") or len(turn.text) > _FOLD_SPEECH:
        text = _folded(turn.text)
    else:
        text = prose.html(turn.text) if turn.text else ""
    return (
        f'<div class="turn {turn.role}"><div class="speaker">{number} · {speaker}</div>'
        f"{text}{_images(turn.images)}{''.join(map(_exchange, turn.exchanges))}</div>"
    )


def _exchange(exchange: Exchange) -> str:
    replies = "".join(
        f'<div class="reply{" failed" if reply.is_error else ""}">'
        f'<div class="speaker">Tool result{" (error)" if reply.is_error else ""}</div>'
        f"{_folded(reply.text)}{_images(reply.images)}</div>"
        for reply in exchange.replies
    )
    return (
        f'<div class="exchange"><div class="call"><div class="speaker">Tool call: '
        f"<b>{html_text(exchange.name)}</b></div>{_folded(exchange.arguments)}</div>{replies}</div>"
    )


def _folded(text: str) -> str:
    if len(text) <= _FOLD_CHARACTERS and text.count("\n") < _FOLD_LINES:
        return plain(text) if text else ""
    # In attributes, so that a search finds each word once.
    start, size = html_text(one_line(text, 240)), counted(len(text), "character")
    summary = f'<summary data-size="{size}" data-start="{start}"></summary>'
    return f'<details class="fold">{summary}{plain(text)}</details>'


def _images(images: Iterable[Image]) -> str:
    return "".join(
        f'<img alt="An image in the transcript" '
        f'src="data:{escape(image.media_type)};base64,{escape(image.base64)}">'
        for image in images
    )


def _diff(text: str) -> str:
    if text.count("\n") > _MOST_COLOURED_LINES:
        return _folded(text)
    lines = []
    for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        is_file = line.startswith(("diff ", "+++ ", "--- "))
        kind = "file" if is_file else _DIFF_LINES.get(line[:1], "same")
        lines.append(f'<div class="{kind}">{html_text(line)}\n</div>')
    return f'<div class="diff">{"".join(lines)}</div>'
