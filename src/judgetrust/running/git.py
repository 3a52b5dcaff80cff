"""The git commands that make a starting state. None is ever run on what an agent has touched."""

import os
import subprocess
from pathlib import Path

from judgetrust.records.text import one_line


class GitError(OSError):
    pass


def git(folder: Path, *arguments: str) -> str:
    # GIT_DIR and its like are set inside hooks, and would lead to the user's own repository.
    kept = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL", "GIT_CONFIG")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(kept)
    }
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    try:
        done = subprocess.run(
            ["git", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        raise GitError(one_line(done.stderr, 300) or f"git exited with {done.returncode}")
    return done.stdout.strip()


def commit_of(repository: Path, ref: str) -> str:
    return git(repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def check_out(repository: Path, commit: str, folder: Path) -> None:
    """A fetch brings only what the commit leads back to: no later object, branch or tag."""
    _init(folder)
    fetch = ["fetch", "--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head"]
    git(folder, "-c", "protocol.version=2", *fetch, "--", str(repository), commit)
    git(folder, "reset", "--quiet", "--hard", commit)


def begin_history(folder: Path) -> None:
    """A repository with one commit, of all that is in the folder."""
    _init(folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "Start")


def _init(folder: Path) -> None:
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    git(folder, "config", "user.name", "judgetrust")
    git(folder, "config", "user.email", "judgetrust@localhost")
