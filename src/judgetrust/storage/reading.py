"""Reads stored records, and says what is wrong with a file that was damaged."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from judgetrust.records.errors import JudgetrustError
from judgetrust.records.stored import FORMAT_VERSION
from judgetrust.storage.disk import is_torn

T = TypeVar("T")

_CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")


def read_log(path: Path, kind: type[T]) -> Iterator[T]:
    """The records of an append-only file, one at a time. A missing file has none."""
    return (record for _, record in read_log_with_offsets(path, kind))


def read_log_with_offsets(path: Path, kind: type[T]) -> Iterator[tuple[int, T]]:
    if not path.exists():
        return
    decode = msgspec.json.Decoder(kind).decode
    with path.open("rb") as file:
        # An editor on Windows may have saved it.
        offset = file.seek(len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0)
        for number, line in enumerate(file, 1):
            try:
                yield offset, decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if line.strip() and not is_torn(line):
                    raise _damaged(f"{path}, line {number}", line, error) from None
            offset += len(line)


def read_record(path: Path, kind: type[T]) -> T | None:
    if not path.exists():
        return None
    content = path.read_bytes().removeprefix(BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(str(path), content, error) from None


def _damaged(place: str, content: bytes, error: Exception) -> JudgetrustError:
    if any(line.startswith(_CONFLICT_MARKERS) for line in content.splitlines()):
        keep = "both sides' lines" if ".jsonl" in place else "one side"
        return JudgetrustError(
            f"{place}: a git merge conflict is unresolved. Keep {keep} and delete the marker "
            "lines (<<<<<<<, =======, >>>>>>>)."
        )
    version = _version(content)
    if version > FORMAT_VERSION:
        return JudgetrustError(
            f"{place}: written by a newer judgetrust (format {version}; this one reads format "
            f"{FORMAT_VERSION}). Upgrade judgetrust."
        )
    return JudgetrustError(
        f"{place}: not a record that judgetrust wrote ({error}). Restore it from git, or remove it."
    )


class _Versioned(msgspec.Struct):
    v: int = 0


def _version(content: bytes) -> int:
    try:
        return msgspec.json.decode(content, type=_Versioned).v
    except (msgspec.DecodeError, UnicodeDecodeError):
        return 0
