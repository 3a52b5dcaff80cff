"""Who has which result open, so that labellers working at once are not given the same one."""

import time
from contextlib import suppress

import msgspec

from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store

# Everyone leaves with a result open, and the sample stops at that gap until it is handed on.
# A claim that lapses too soon costs one extra label.
CLAIM_SECONDS = 10 * 60


class _Claim(msgspec.Struct):
    result: str
    until: float


class Claims:
    """Kept in the cache folder, where other processes see them. Hold the lock to take one."""

    def __init__(self, store: Store, run: StoredRun) -> None:
        self._disk = store.disk
        self._path = store.disk.cache / "claims" / f"{run.folder.name}.json"

    def held(self) -> dict[str, str]:
        """The result that each labeller has open."""
        return {labeler: claim.result for labeler, claim in self._live().items()}

    def take(self, labeler: str, result: str | None) -> None:
        """Claim a result in place of the labeller's last one. None only lets that go."""
        claims = self._live()
        earlier = claims.pop(labeler, None)
        if result is not None:
            claims[labeler] = _Claim(result, time.time() + CLAIM_SECONDS)
        if earlier or result is not None:
            self._disk.replace_record(self._path, claims)

    def _live(self) -> dict[str, _Claim]:
        # A cache: one that is missing or damaged holds no claims.
        with suppress(FileNotFoundError, msgspec.DecodeError):
            claims = msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Claim])
            return {name: claim for name, claim in claims.items() if claim.until > time.time()}
        return {}
