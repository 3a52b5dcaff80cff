"""Results that are hard to show."""

from judgetrust.records.transcript import Message, ToolCall
from tests.builders import result


def hostile_text(url):
    return (
        f"![md]({url}/md.png) [link]({url}/link) <img src='{url}/tag.png' onerror='ran=1'>\n\n"
        f"<script>ran=1</script><iframe src='{url}/frame'></iframe><svg onload='ran=1'></svg>"
        f"<style>@import '{url}/style.css';</style><link rel=stylesheet href='{url}/link.css'>"
        f'" onmouseover="ran=1 ![ref][r]\n\n[r]: {url}/ref.png'
    )


def hostile_result(url):
    text = hostile_text(url)
    call = ToolCall(name=text, id="1", arguments={text: text})
    transcript = (
        Message(role="assistant", text=text, tool_calls=(call,)),
        Message(role="tool", tool_call_id="1", text=text * 5),
    )
    parts = dict.fromkeys(("input", "output", "reference", "diff"), text)
    return result(text, **parts, transcript=transcript, metadata={"from": f"![]({url})"})


def long_result(id_, size, **fields):
    """About `size` characters of transcript, with `needle` in its last tool result."""
    steps = max(1, size // 2500)
    transcript = []
    for step in range(steps):
        call = ToolCall(name="shell", id=str(step), arguments={"command": f"cat part_{step}.log"})
        log = f"line of the log in part {step:04}, which is of no interest\n" * 42
        log += "the needle is here" if step == steps - 1 else ""
        transcript += [
            Message(role="assistant", text=f"Reading **part {step}** next.", tool_calls=(call,)),
            Message(role="tool", tool_call_id=str(step), text=log),
        ]
    return result(id_, transcript=tuple(transcript), **fields)
