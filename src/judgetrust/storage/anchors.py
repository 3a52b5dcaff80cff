"""A judge's anchors and their baseline."""

from collections.abc import Iterable, Sequence

import msgspec

from judgetrust.records.anchors import Anchor, Baseline, DimensionBaseline
from judgetrust.records.history import DriftCheck
from judgetrust.storage.disk import pretty_json
from judgetrust.storage.reading import read_log, read_record
from judgetrust.storage.store import Store


class StoredAnchors:
    def __init__(self, store: Store, judge: str) -> None:
        self._store, self._judge = store, judge
        self._anchors = store.judge_file(judge, "anchors.jsonl")
        self._baseline = store.judge_file(judge, "baseline.json")

    def anchors(self) -> list[Anchor]:
        return list(read_log(self._anchors, Anchor))

    def baseline(self) -> dict[str, DimensionBaseline]:
        record = read_record(self._baseline, Baseline)
        return record.dimensions if record else {}

    def save(
        self,
        baseline: dict[str, DimensionBaseline],
        events: Iterable[DriftCheck],
        *,
        anchors: Sequence[Anchor] | None = None,
    ) -> None:
        """New `anchors` replace the whole baseline; otherwise the other dimensions keep theirs."""
        with self._store.disk.transaction() as transaction:
            kept = self.baseline() if anchors is None else {}
            if anchors is not None:
                transaction.write(self._anchors, (msgspec.json.encode(a) + b"\n" for a in anchors))
            transaction.write(self._baseline, [pretty_json(Baseline(dimensions=kept | baseline))])
            transaction.append(self._store.history_path(self._judge), events)
