"""File names for names that come from users."""

import re

from judgetrust.records.stored import digest

_PLAIN = re.compile(r"\w[\w.@+ -]{0,59}(?<![. ])")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def file_stem(name: str) -> str:
    """The name itself where it is safe in a path; otherwise a likeness that is unique to it."""
    if _PLAIN.fullmatch(name) and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    likeness = re.sub(r"\W+", "-", name).strip("-")[:40]
    return f"{likeness or 'name'}-{digest(name)[:8]}"
