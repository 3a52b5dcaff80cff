"""A run with its verdicts and labels, one row for each result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from judgetrust.api.exports import files, records
from judgetrust.api.exports.spool import VerdictSpool
from judgetrust.calibration.exposure import record_shown
from judgetrust.calibration.labels import labels_of
from judgetrust.formats.exported import Exported, FileFormat
from judgetrust.formats.grids import Row
from judgetrust.formats.writing import csv_chunks, within_cell_limit, xlsx_bytes
from judgetrust.judging.current import unit_of
from judgetrust.judging.judges import load_judge, question_for
from judgetrust.records.label import Label
from judgetrust.records.result import Result
from judgetrust.records.verdict import Verdict
from judgetrust.storage.names import file_stem
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.store import Store


def export_run(store: Store, run: StoredRun, out: Path | None, format: str | None) -> Exported:
    paths = files.destinations(store, file_stem(run.name), out, format, ("csv", "jsonl"))
    with closing(_Joined(store, run)) as joined:
        joined.record_shown()
        for kind, path in paths.items():
            files.save(path, joined.chunks(kind))
    return Exported(
        run=run.name,
        paths=[files.shown(path) for path in paths.values()],
        results=len(run.entries()),
        judges=list({judge: None for judge, _ in joined.answered}),
        dimensions=sorted({*joined.settled, *(dimension for _, dimension in joined.answered)}),
        notes=[run.info.note] if run.info.note else [],
    )


class _Joined:
    def __init__(self, store: Store, run: StoredRun) -> None:
        self._store, self._run = store, run
        self.settled = labels_of(run, store.labels())
        self._labels: dict[str, list[Label]] = defaultdict(list)
        for label in records.labels_today(self.settled):
            self._labels[label.result].append(label)
        # By judge and dimension: the results that have both a verdict and a label.
        self.answered: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._spool = VerdictSpool(self._noted(records.calls_today(store, run)))

    def close(self) -> None:
        self._spool.close()

    def _noted(self, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        for verdict in verdicts:
            compared = self.answered[verdict.judge, verdict.dimension]
            labels = self.settled.get(verdict.dimension)
            unit = unit_of(verdict.result, verdict.assertion)
            # An unsure label too: beside the verdict, it could be changed to match.
            if verdict.answer and labels and unit in labels.history:
                compared.add(verdict.result)
            yield verdict

    def record_shown(self) -> None:
        for (name, dimension), results in self.answered.items():
            judge = load_judge(self._store, name)
            if results and (question := question_for(self._store, judge, dimension)):
                record_shown(self._store, self._run.name, judge, [(question, results)])

    def chunks(self, kind: FileFormat) -> Iterable[bytes]:
        if kind == "jsonl":
            return self._lines()
        found = {name: None for row in self._rows() for name in row}
        own = [name for name in records.RESULT_COLUMNS if name in found]
        answers = [name for name in found if name.startswith(("label:", "verdict:"))]
        columns = list(dict.fromkeys([*own, *sorted(answers), *found]))
        if kind == "csv":
            return csv_chunks(columns, self._rows())
        columns, rows = within_cell_limit(columns, self._rows)
        return [xlsx_bytes(columns, rows())]

    def _verdicts(self, result: Result) -> Iterable[Verdict]:
        return records.latest(self._spool.of(result.id))

    def _lines(self) -> Iterator[bytes]:
        for result in self._run.results():
            verdicts = map(records.verdict_row, self._verdicts(result))
            labels = map(records.label_row, self._labels.get(result.id, ()))
            line = msgspec.to_builtins(result) | {"verdicts": [*verdicts], "labels": [*labels]}
            yield msgspec.json.encode(line) + b"\n"

    def _rows(self) -> Iterator[Row]:
        for result in self._run.results():
            row = records.result_row(result)
            for label in self._labels.get(result.id, ()):
                latest = self.settled[label.dimension].latest
                answer = latest.get(unit_of(result.id, label.assertion))
                _put(row, f"label:{label.dimension}", answer, label.assertion)
                if label.note:
                    _put(row, f"note:{label.dimension}", label.note, label.labeler)
            for verdict in _firsts(self._verdicts(result)):
                about = f"{verdict.judge}:{verdict.dimension}"
                _put(row, f"verdict:{about}", verdict.answer, verdict.assertion)
                why = verdict.explanation if verdict.answer else f"Judge error: {verdict.error}"
                if why:
                    _put(row, f"reason:{about}", why, verdict.assertion)
            yield row


def _firsts(verdicts: Iterable[Verdict]) -> Iterable[Verdict]:
    """The ones that count: the first repeat, in the original order."""
    last_wins = sorted(verdicts, key=lambda each: each.place, reverse=True)
    return {(each.judge, each.dimension, each.assertion): each for each in last_wins}.values()


def _put(row: Row, column: str, text: str | None, about: str) -> None:
    """Several answers share a cell, a line each, where they are about different things."""
    if not about:
        row[column] = text
    elif (line := f"{about}: {text or ''}") not in (row.get(column) or "").split("\n"):
        row[column] = f"{row[column]}\n{line}" if row.get(column) else line
