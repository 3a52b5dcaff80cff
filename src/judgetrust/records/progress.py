"""How long work tells an interface where it has got to."""

from collections.abc import Callable

# Called with the steps done and the steps in all.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The default: nobody is watching."""
