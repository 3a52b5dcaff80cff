"""The numbers that figures need from each result. They are cached, so transcripts load once."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from judgetrust.grading import measures
from judgetrust.records.result import Result
from judgetrust.records.stored import digest
from judgetrust.records.transcript import Message
from judgetrust.storage.disk import write_atomically
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

# Raise it when a summary's fields, or what they mean, change.
_LAYOUT = 1
# OpenAI's format has no flag for a failed call, so tools say it in words.
_SAYS_ERROR = re.compile(r"\s*(error:|traceback \(most recent call last\))", re.IGNORECASE)


class Summary(msgspec.Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """None is not recorded, which is not zero."""

    id: str
    errored: bool
    prompt_hash: str
    agent: str | None
    model: str | None
    claimed_done: bool | None
    turns: float | None
    tool_calls: float | None
    tokens: float | None
    cost_usd: float | None
    seconds: float | None
    first_token_seconds: float | None
    changed_files: int | None
    changed_lines: float | None
    # A step is a tool call. Recovery is the same tool's next call that works.
    steps: int
    failed_steps: int
    steps_to_recover: tuple[int, ...]
    seconds_to_recover: tuple[float, ...]
    never_recovered: int


def summaries(store: Store, run: StoredRun) -> list[Summary]:
    """In the order in which the results came."""
    stamp = f"{_LAYOUT} {run.index.stamp()}"
    path = store.disk.cache / "summaries" / f"{run.folder.name}.msgpack"
    # A cache that is missing, stale or torn is simply made again.
    with suppress(OSError, ValueError, msgspec.DecodeError):
        held_stamp, held = msgspec.msgpack.decode(path.read_bytes(), type=tuple[str, list[Summary]])
        if held_stamp == stamp:
            return list(held)
    found = list(map(summarise, run.results()))
    # A read-only checkout still works, without the cache.
    with suppress(OSError):
        store.disk.cache_folder("summaries")
        write_atomically(path, [msgspec.msgpack.encode((stamp, found))])
    return found


def summarise(result: Result) -> Summary:
    steps = failed_steps = 0
    broken: dict[str, tuple[int, float | None]] = {}
    steps_to_recover, seconds_to_recover = [], []
    for steps, (tool, reply) in enumerate(_steps(result), 1):
        if reply.is_error or _SAYS_ERROR.match(reply.text):
            failed_steps += 1
            broken.setdefault(tool, (steps, reply.time))
        elif tool in broken:
            since, then = broken.pop(tool)
            steps_to_recover.append(steps - since)
            if then is not None and reply.time is not None and reply.time >= then:
                seconds_to_recover.append(reply.time - then)
    changed, metadata = measures.changed(result), result.metadata
    return Summary(
        id=result.id,
        errored=bool(result.error),
        prompt_hash=digest(result.input),
        agent=str(metadata["agent"]) if "agent" in metadata else None,
        model=str(metadata["model"]) if "model" in metadata else None,
        claimed_done=result.claimed_done,
        turns=_amount(measures.turns(result)),
        tool_calls=_amount(measures.tool_calls(result)),
        tokens=_amount(measures.tokens(result)),
        cost_usd=_amount(measures.cost(result)),
        seconds=_amount(measures.seconds(result)),
        first_token_seconds=_amount(measures.first_token_seconds(result)),
        changed_files=len(changed.files) if changed else None,
        changed_lines=_amount(changed.lines) if changed else None,
        steps=steps,
        failed_steps=failed_steps,
        steps_to_recover=tuple(steps_to_recover),
        seconds_to_recover=tuple(each for each in seconds_to_recover if _amount(each) is not None),
        never_recovered=len(broken),
    )


def _amount(value: float | None) -> float | None:
    """Imported files can hold anything, such as -1 for not known."""
    return value if value is not None and 0 <= value < 1e18 else None


def _steps(result: Result) -> Iterator[tuple[str, Message]]:
    """Each tool's reply, with the tool's name."""
    waiting: dict[str, list[str]] = {}
    for message in result.transcript:
        for call in message.tool_calls:
            waiting.setdefault(call.id, []).append(call.name)
        if message.role == "tool":
            names = waiting.get(message.tool_call_id)
            yield names.pop(0) if names else "", message
