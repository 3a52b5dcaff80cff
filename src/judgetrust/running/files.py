"""Copies files into a trial's folder, without ever following a link that is already there."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from judgetrust.grading.paths import CACHES, walk


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def copy_over(
    source: Path,
    root: Path,
    place: Path = Path(),
    *,
    leave_out: Collection[Path] = (),
    keep_links: bool = False,
) -> None:
    """Put a file, or what a folder holds, at a place under `root`.

    Unless links are kept as they are, none in the copy leads back out of it.
    """
    for folder in reversed((place / "_" if source.is_dir() else place).parents):
        _make_folder(root / folder)
    if not source.is_dir():
        _copy_file(source, root / place)
        return
    for name, entry in walk(source, leave_out=leave_out):
        target = root / place / name
        if entry.name in CACHES:
            continue
        if entry.is_symlink() and not keep_links:
            _copy_link(Path(entry), source, target, leave_out)
        elif entry.is_dir(follow_symlinks=False):
            _make_folder(target)
        elif entry.is_symlink() or entry.is_file():
            _copy_file(Path(entry), target)


def _make_folder(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()


def _copy_file(source: Path, target: Path) -> None:
    remove(target)
    shutil.copy2(source, target, follow_symlinks=False)


def _copy_link(link: Path, source: Path, target: Path, leave_out: Collection[Path]) -> None:
    leads_to = Path(os.path.realpath(link))
    remove(target)
    if leads_to.is_relative_to(source):
        target.symlink_to(os.path.relpath(leads_to, link.parent))
    elif source.is_relative_to(leads_to):
        raise OSError(f"{link} is a link to a folder that holds it. Remove the link")
    elif leads_to.exists() and not any(
        leads_to.is_relative_to(path) and not source.is_relative_to(path) for path in leave_out
    ):
        # Through a link, one trial would write where the next one reads.
        copy_over(leads_to, target.parent, Path(target.name), leave_out=leave_out)
