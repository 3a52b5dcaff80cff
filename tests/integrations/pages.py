import re

from tests.conftest import ROOT


def code_in(page, language):
    """The code blocks of a page of the manual, so that what is tested is what people copy."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
