"""Prompt caching: entries are written at marks, and found by looking back from marks."""

from .billing import Usage
from .prompt import LIFETIMES

_LOOK_BACK = 20


class PromptCache:
    def __init__(self):
        self._entries = {}  # key -> (last use, lifetime)

    def read(self, prefixes, *, now, minimum, miss=False):
        """Return the input usage, and the prefixes to `write` once the response begins."""
        marks = [i for i, p in enumerate(prefixes) if p.lifetime and p.tokens >= minimum]
        in_reach = {i for mark in marks for i in range(max(0, mark - _LOOK_BACK + 1), mark + 1)}
        hits = [] if miss else [i for i in in_reach if self._refresh(prefixes[i].key, now)]
        longest = max(hits, default=-1)
        read = prefixes[longest].tokens if hits else 0
        writes = [prefixes[mark] for mark in marks if mark > longest]
        cached = max((prefix.tokens for prefix in writes), default=read)
        for_an_hour = max((p.tokens for p in writes if p.lifetime == LIFETIMES["1h"]), default=read)
        usage = Usage(
            input=prefixes[-1].tokens - cached,
            cache_write=cached - read,
            cache_write_1h=for_an_hour - read,
            cache_read=read,
        )
        return usage, writes

    def write(self, prefixes, *, now):
        for prefix in prefixes:
            self._entries[prefix.key] = (now, prefix.lifetime)

    def _refresh(self, key, now):
        used, lifetime = self._entries.get(key, (now, 0))
        if now - used >= lifetime:
            return False
        self._entries[key] = (now, lifetime)
        return True
