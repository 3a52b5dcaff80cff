"""pytest's part of the files that it shares with other tools.

One line there, such as `addopts = --collect-only`, makes every test command exit 0.
"""

import configparser
import tomllib

SHARED_FILES = frozenset({"pyproject.toml", "setup.cfg", "tox.ini"})


def pytest_settings(file_name: str, content: bytes) -> object:
    """None where there are none. A file that cannot be read counts as a whole."""
    try:
        text = content.decode("utf-8")
        if file_name.endswith(".toml"):
            return tomllib.loads(text).get("tool", {}).get("pytest")
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return content
    # pytest's own reader takes more for a section than this one does.
    if "pytest]" not in text:
        return None
    return {name: dict(parser[name]) for name in parser if name.endswith("pytest")} or content
