"""Adds to a list in a user's YAML by inserting text, since a YAML writer restyles the rest."""

import io
import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

_DASH = re.compile(r"^( *)-\s", re.MULTILINE)


def with_item(text: str, key: str, item: Mapping[str, object]) -> str:
    """The document, with `item` at the end of the list under a top-level key."""
    root = YAML(typ="safe", pure=True).compose(text)
    found = next(((name, node) for name, node in root.value if name.value == key), None)
    if found is None and root.flow_style:
        return _in_flow(text, root, f"{key}: [{_flow(item)}]")
    if found is None:
        return _in_block(text, root, f"{key}:\n{_block(item, '  ')}")
    name, items = found
    if items.flow_style:
        return _in_flow(text, items, _flow(item))
    dash = _DASH.search(text, name.end_mark.index)
    return _in_block(text, items, _block(item, dash[1] if dash else ""))


def _in_flow(text: str, node: Any, new: str) -> str:
    if not node.value:
        at = node.end_mark.index - 1
        return text[:at] + new + text[at:]
    last = node.value[-1]
    at = (last[1] if isinstance(last, tuple) else last).end_mark.index
    return f"{text[:at]}, {new}{text[at:]}"


def _in_block(text: str, node: Any, new: str) -> str:
    # A block ends where the next key starts, so it takes in the comments above that key.
    lines = text[: node.end_mark.index].splitlines(keepends=True)
    while lines[-1].startswith("#") or not lines[-1].strip():
        lines.pop()
    head = "".join(lines)
    new = new if head.endswith("\n") else f"\n{new}"
    return head + new.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[len(head) :]


def _flow(item: Mapping[str, object]) -> str:
    return json.dumps(item, ensure_ascii=False)


def _block(item: Mapping[str, object], indent: str) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump([dict(item)], written)
    return textwrap.indent(textwrap.dedent(written.getvalue()), indent)
