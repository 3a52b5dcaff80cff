"""Keeps what is slow to work out until the files behind it change."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


def stamp(paths: Iterable[Path]) -> Hashable:
    """Changes when one of the files is written, added or removed."""
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            stat = path.stat()
            found.append((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return frozenset(found)


class Kept(Generic[T]):
    """One value, made again whenever its key differs from the last."""

    def __init__(self) -> None:
        self._held: tuple[object, T] | None = None

    def get(self, key: object, make: Callable[[], T]) -> T:
        held = self._held
        if held is None or held[0] != key:
            held = self._held = (key, make())
        return held[1]
