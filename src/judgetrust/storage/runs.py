"""One run's folder: its results, its verdicts and what grading left."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.records.result import Result
from judgetrust.records.run import RunChecks, RunInfo
from judgetrust.records.verdict import BareVerdict, Verdict
from judgetrust.storage.disk import Disk, Transaction, pretty_json
from judgetrust.storage.index import Entry, Index
from judgetrust.storage.names import file_stem
from judgetrust.storage.reading import read_log, read_record

V = TypeVar("V", bound=BareVerdict)

_result_decoder = msgspec.json.Decoder(Result)


class StoredRun:
    def __init__(self, disk: Disk, folder: Path, info: RunInfo) -> None:
        self._disk = disk
        self.folder = folder
        self.info = info
        self.name = info.name
        self._results = folder / "results.jsonl"
        self.index = Index(disk, info.name, self._results)
        self._entries: tuple[str, dict[str, Entry]] = ("", {})

    def entries(self) -> dict[str, Entry]:
        """The results by id, without their content, in the run's fixed random order."""
        stamp = self.index.stamp()
        if stamp != self._entries[0]:
            self._entries = (stamp, {entry.id: entry for entry in self.index.entries()})
        return self._entries[1]

    def results(self, ids: Iterable[str] | None = None) -> Iterator[Result]:
        """Results one at a time: those named, in that order, or all in the order they came."""
        if ids is None:
            yield from read_log(self._results, Result)
            return
        entries = self.entries()
        for id_ in ids:
            if id_ not in entries:
                raise JudgetrustError(f"Run {quoted(self.name)} has no result {quoted(id_)}.")
            with self._results.open("rb") as file:
                file.seek(entries[id_].offset)
                line = file.readline()
            yield _result_decoder.decode(line)

    def result(self, id_: str) -> Result:
        return next(self.results([id_]))

    def stage(self, transaction: Transaction, results: Iterable[Result]) -> None:
        """Write a new run as part of a transaction."""
        transaction.write(self._results, (msgspec.json.encode(r) + b"\n" for r in results))
        transaction.write(self.folder / "run.json", [pretty_json(self.info)])

    def add_result(self, result: Result) -> None:
        """Keep a finished trial of a run that is still going."""
        if self.info.finished:
            raise JudgetrustError(f"Run {quoted(self.name)} is finished. Choose a new name.")
        self._disk.append(self._results, [result])

    def save_info(self, info: RunInfo) -> None:
        self._disk.replace_record(self.folder / "run.json", info)
        self.info = info

    def checks(self) -> RunChecks:
        return read_record(self.folder / "checks.json", RunChecks) or RunChecks()

    def save_checks(self, checks: RunChecks) -> None:
        self._disk.replace_record(self.folder / "checks.json", checks)

    def judges(self) -> list[str]:
        """The names of the judges that have verdicts here."""
        firsts = (next(read_log(p, Verdict), None) for p in self.folder.glob("verdicts/*.jsonl"))
        return sorted({verdict.judge for verdict in firsts if verdict})

    def verdicts(self, judge: str, kind: type[V]) -> Iterator[V]:
        """Every line of a judge's log, oldest first, as `Verdict` or the quicker `BareVerdict`."""
        return read_log(self.verdicts_path(judge), kind)

    def add_verdicts(self, judge: str, verdicts: Iterable[Verdict]) -> None:
        # Not synced: a written line outlives a killed process, and a verdict can be asked again.
        self._disk.append(self.verdicts_path(judge), verdicts, sync=False)

    def verdicts_path(self, judge: str) -> Path:
        return self.folder / "verdicts" / f"{file_stem(judge)}.jsonl"
