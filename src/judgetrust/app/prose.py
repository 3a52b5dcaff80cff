"""Markdown as HTML that runs nothing, fetches nothing and hides nothing that the judge reads."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from judgetrust.records.text import printable

# Parsing takes about a millisecond for each thousand characters. The rest is shown as typed.
_CHARACTERS_PER_RESULT = 60_000
_WORD = re.compile(r"[^\W_]+")

# Links, images and entities stay as typed, so that their addresses can be read and not followed.
_parser = MarkdownIt("zero", {"breaks": True}).enable(
    [
        *("table", "fence", "blockquote", "hr", "list", "heading"),
        *("newline", "backticks", "emphasis"),
    ]
)


def plain(text: str) -> str:
    return f'<div class="plain">{escape(printable(text))}</div>'


class Prose:
    """Draws one result's texts, within one allowance."""

    def __init__(self) -> None:
        self._left = _CHARACTERS_PER_RESULT

    def html(self, text: str) -> str:
        if len(text) > self._left:
            return plain(text)
        self._left -= len(text)
        source = printable(text)
        tokens = _parser.parse(source)
        # Markdown drops some things, such as a table's surplus cells.
        if "".join(_words(tokens)) != "".join(_WORD.findall(source)) or _is_indented(
            tokens, source
        ):
            return plain(text)
        html = _parser.renderer.render(_literal(tokens), _parser.options, {})
        return f'<div class="prose">{html}</div>'


def _words(tokens: Iterable[Token]) -> Iterable[str]:
    for token in tokens:
        yield from _WORD.findall(f"{token.info} {token.content}")


def _is_indented(tokens: Sequence[Token], source: str) -> bool:
    """Code or JSON outside a fence, whose indentation a paragraph would lose."""
    lines = source.split("\n")
    return any(
        line.startswith(("  ", "\t"))
        for token in tokens
        if token.type == "paragraph_open" and token.level == 0 and token.map
        for line in lines[token.map[0] : token.map[1]]
    )


def _literal(tokens: Sequence[Token]) -> list[Token]:
    """Keep what Markdown would swallow: `__init__`, 2*3*4, list numbers and a fence's title."""
    kept = []
    for token in tokens:
        for child in token.children or ():
            if child.tag == "em" or (child.tag == "strong" and child.markup == "__"):
                child.type, child.content = "text", child.markup
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)
        if token.type == "fence" and token.info.strip():
            title = f'<div class="fence-title">{escape(token.info)}</div>'
            kept.append(Token("html_block", "", 0, content=title))
            token.info = ""
        kept.append(token)
    return kept
