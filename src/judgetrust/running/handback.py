"""Reads what an agent hands back: its answer, and any transcript, usage and claim."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from judgetrust.formats.claude_code import read_session
from judgetrust.formats.documents import parse_json
from judgetrust.formats.results import result_from
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.limits import MEGABYTE
from judgetrust.records.result import Result
from judgetrust.running.shell import MOST_OUTPUT


def read_handback(printed: str, file: Path, output: str) -> Result:
    """`file` is where the agent may have written JSON, and `output` says what it prints."""
    if file.is_file():
        if file.stat().st_size > MOST_OUTPUT:
            raise JudgetrustError(f"The agent's result file is over {MOST_OUTPUT // MEGABYTE} MB.")
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        return _from_json(text, "The agent's result", printed.strip())
    if output == "json":
        return _from_json(printed, "The agent's output", "")
    if output == "claude-code":
        return _from_claude_code(printed)
    return Result(id="", task="", output=printed.strip())


def _from_json(text: str, source: str, printed: str) -> Result:
    value = parse_json(text, source)
    if not isinstance(value, dict):
        raise JudgetrustError(f'{source} is not a JSON object, such as {{"output": "Done."}}.')
    result = result_from(value, source=source)
    return result if result.output else replace(result, output=printed)


def _from_claude_code(printed: str) -> Result:
    """One object or a list from `--output-format json`; one to a line from `stream-json`."""
    source = "Claude Code's output"
    try:
        whole = parse_json(printed, source)
        lines = whole if isinstance(whole, list) else [whole]
    except JudgetrustError:
        lines = []
        for line in printed.split("\n"):
            # A time-out can tear the last line. What came before it is still the transcript.
            with suppress(JudgetrustError):
                lines.append(parse_json(line, source))
    result = read_session(lines, source=source)
    if not (result.transcript or result.usage or result.output):
        raise JudgetrustError(
            f"{source} holds no message. Add --output-format stream-json --verbose."
        )
    model = result.metadata.get("agent")
    return replace(result, metadata={"model": model} if model else {})
