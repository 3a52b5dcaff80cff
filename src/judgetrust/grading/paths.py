"""Path patterns, and a hash of what a file or folder holds."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from judgetrust.records.stored import digest

# Made by running code or tests, so never a change.
CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})
# In a folder above a test, these change how it is run, or take the place of what runs it.
_TEST_HOOKS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pytest.py", "pytest/__init__.py", "unittest.py", "unittest/__init__.py"),
)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@lru_cache(maxsize=256)
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """As in .gitignore: a folder covers all in it, and a bare name matches at any depth."""
    return re.compile("|".join(map(_as_regex, patterns)) or "(?!)", re.DOTALL).fullmatch


@lru_cache(maxsize=256)
def protection_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """The paths themselves, and the files above them that can switch their tests off."""
    hooks = []
    for pattern in patterns:
        *folders, last = pattern.removeprefix("./").rstrip("/").split("/")
        if last.endswith((".py", "*")) or "." not in last:
            above = ("/".join([".", *folders[:depth]]) for depth in range(len(folders) + 1))
            hooks += [f"{folder}/{name}" for folder in above for name in _TEST_HOOKS]
    return path_matcher((*patterns, *hooks))


def _as_regex(pattern: str) -> str:
    anywhere = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    body = pattern.removeprefix("./").rstrip("/").removesuffix("/**")
    pieces = re.split(r"(\*\*/|\*\*|\*|\?|\[[\w-]+\])", body)
    regex = "".join(_WILDCARDS.get(piece) or _literal(piece) for piece in pieces)
    return f"(?:{anywhere}{regex}(?:/.*)?)"


def _literal(piece: str) -> str:
    if not re.fullmatch(r"\[[\w-]+\]", piece):
        return re.escape(piece)
    # [id] is a choice of letters, but also a common name for a file.
    try:
        return re.compile(f"(?:{piece}|{re.escape(piece)})").pattern
    except re.error:
        return re.escape(piece)


def walk(root: Path, *, leave_out: Collection[Path] = ()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All under a folder but its own .git, parents first. Enters no link and no cache."""
    left_out = {str(path) for path in (*leave_out, root / ".git")}
    waiting = [("", str(root))]
    while waiting:
        prefix, folder = waiting.pop()
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.path not in left_out]
        for entry in entries:
            yield prefix + entry.name, entry
            if entry.name not in CACHES and entry.is_dir(follow_symlinks=False):
                waiting.append((f"{prefix}{entry.name}/", entry.path))


def content_hash(path: Path, *, leave_out: Collection[Path] = ()) -> str:
    if not path.is_dir():
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()[:16]
    files = (item for item in walk(path, leave_out=leave_out) if item[1].is_file())
    return digest(sorted((os.fsencode(name), content_hash(Path(entry))) for name, entry in files))
