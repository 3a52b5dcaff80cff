"""A report as Markdown that fits in a comment on a pull request."""

from collections.abc import Iterable

from judgetrust.records.text import one_line
from judgetrust.reporting.blocks import Block, Bullets, Chart, Heading, Text
from judgetrust.reporting.markdown import markdown_text
from judgetrust.reporting.report.outline import SIGNATURE, Card, Gallery, Outline, Part

# GitHub takes 65,536 characters. This counts bytes, and leaves room for a few words of the user's.
MOST_BYTES = 60_000
_CUT = "Parts are left out to fit a comment. The HTML report has everything.\n"


def markdown_comment(outline: Outline) -> str:
    """The verdict, then each section folded. What does not fit is left out whole."""
    opening: list[Block] = [Heading(one_line(str(outline.answer), 500), 1)]
    opening += [Text(f"{outline.title}. {outline.scope}"), Bullets(outline.cautions)]
    pieces = [markdown_text([block]) for block in _blocks([*opening, *outline.reasons])]
    for section in outline.sections:
        blocks = _blocks(section.parts)
        # A section that is made of pictures has only captions left.
        if any(not isinstance(block, Text | Heading) for block in blocks):
            body = markdown_text(blocks)
            pieces.append(f"<details><summary>{section.title}</summary>\n\n{body}\n</details>\n")
    kept, room = [], MOST_BYTES - len(_CUT + SIGNATURE)
    for piece in pieces:
        if (size := len(piece.encode("utf-8")) + 1) <= room:
            kept.append(piece)
            room -= size
    if len(kept) < len(pieces):
        kept.append(_CUT)
    return "\n".join([SIGNATURE, *(piece for piece in kept if piece.strip())])


def _blocks(parts: Iterable[Part]) -> list[Block]:
    blocks: list[Block] = []
    for part in parts:
        if isinstance(part, Card):
            blocks += [Heading(part.title, 3), *part.blocks]
        elif not isinstance(part, Gallery | Chart):
            blocks.append(part)
    return blocks
