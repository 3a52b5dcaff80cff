"""A report as one HTML file that runs no script and fetches nothing."""

from importlib.resources import files

from judgetrust.reporting.html import block_styles, html_blocks, html_text
from judgetrust.reporting.report.outline import SIGNATURE, Card, Gallery, Outline, Part


def html_page(outline: Outline) -> str:
    from jinja2 import Environment, StrictUndefined

    here = files("judgetrust.reporting.report")
    # Our own filters escape: they also spell out the control characters that could disguise text.
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": html_text, "drawn": _drawn}
    template = environment.from_string(here.joinpath("page.html").read_text(encoding="utf-8"))
    styles = block_styles() + here.joinpath("page.css").read_text(encoding="utf-8")
    return template.render(report=outline, styles=styles, signature=SIGNATURE)


def _drawn(part: Part) -> str:
    match part:
        case Gallery():
            return f'<div class="gallery">{"".join(map(_drawn, part.cards))}</div>'
        case Card():
            title = f"<h3>{html_text(part.title)}</h3>"
            return (
                f'<article class="card {part.tone}">{title}\n{html_blocks(part.blocks)}</article>'
            )
        case _:
            return html_blocks([part])
