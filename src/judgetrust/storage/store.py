"""A workspace's files, by name."""

from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import cast

from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.history import AnyEvent
from judgetrust.records.judge import JudgeSettings
from judgetrust.records.label import Label
from judgetrust.records.rubric import Rubric
from judgetrust.records.run import RunInfo
from judgetrust.records.trust import TrustRecord
from judgetrust.storage.disk import Disk
from judgetrust.storage.names import file_stem
from judgetrust.storage.reading import read_log, read_record
from judgetrust.storage.runs import StoredRun
from judgetrust.storage.yaml_files import read_yaml

_ANY_EVENT = cast("type[AnyEvent]", AnyEvent)


def find_root(start: Path) -> Path:
    """The workspace that holds `start`."""
    start = start.resolve()
    for folder in (start, *start.parents) if start.is_dir() else ():
        found = {
            name for name in ("rubrics", "judges", "runs", "labels") if (folder / name).is_dir()
        }
        if len(found) >= 2 and found != {"runs", "labels"}:
            return folder
    raise JudgetrustError(
        f"{start} is not in a judgetrust workspace. Run `judgetrust init` to make one, or "
        "`judgetrust init --example` to look around first."
    )


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.disk = Disk(root)
        self.disk.recover()
        self._runs: dict[Path, StoredRun] = {}

    def rubric_paths(self) -> dict[str, Path]:
        return self._yaml_files("rubrics")

    def rubric(self, name: str) -> Rubric:
        paths = self.rubric_paths()
        if name not in paths:
            raise JudgetrustError(
                f"There is no rubric {quoted(name)} in {self.root / 'rubrics'}. "
                + choices(name, paths, "rubrics")
            )
        return read_yaml(paths[name], Rubric)

    def judge_paths(self) -> dict[str, Path]:
        return self._yaml_files("judges")

    def judge_settings(self, name: str) -> JudgeSettings | None:
        """None for a judge that has no file, as a recorded one need not."""
        paths = self.judge_paths()
        path = paths.get(name) or paths.get(file_stem(name))
        return read_yaml(path, JudgeSettings) if path else None

    def runs(self) -> list[StoredRun]:
        """Oldest first."""
        found = (self._open_run(path.parent) for path in self.root.glob("runs/*/run.json"))
        return sorted((run for run in found if run), key=lambda run: (run.info.created, run.name))

    def find_run(self, name: str) -> StoredRun | None:
        return self._open_run(self._run_folder(name))

    def run(self, name: str | None = None) -> StoredRun:
        """The named run, or the newest."""
        if name is not None and (run := self.find_run(name)):
            return run
        runs = self.runs()
        if not runs:
            raise JudgetrustError(
                "This workspace has no runs yet. Bring one in with "
                "`judgetrust import results FILE --run NAME`."
            )
        if name is None:
            return runs[-1]
        known = [run.name for run in runs]
        raise JudgetrustError(f"There is no run {quoted(name)}. {choices(name, known, 'runs')}")

    def new_run(self, info: RunInfo) -> StoredRun:
        """A run that is not on disk yet: `stage` or `save_info` puts it there."""
        if not info.name.strip():
            raise JudgetrustError("A run needs a name, such as `nightly`.")
        return StoredRun(self.disk, self._run_folder(info.name), info)

    def label_paths(self) -> list[Path]:
        return sorted(self.root.glob("labels/*.jsonl"))

    def labels_path(self, labeler: str) -> Path:
        return self.root / "labels" / f"{file_stem(labeler)}.jsonl"

    def labels(self) -> list[Label]:
        """Every label ever given, oldest first: a merge may have reordered the lines."""
        found = (label for path in self.label_paths() for label in read_log(path, Label))
        return sorted(found, key=attrgetter("at"))

    def judge_file(self, judge: str, suffix: str) -> Path:
        return self.root / "judges" / f"{file_stem(judge)}.{suffix}"

    def history_path(self, judge: str) -> Path:
        return self.judge_file(judge, "history.jsonl")

    def history(self, judge: str | None = None) -> list[AnyEvent]:
        """One judge's events, or everyone's, oldest first."""
        everyone = self.root.glob("judges/*.history.jsonl")
        paths = everyone if judge is None else [self.history_path(judge)]
        events = (event for path in paths for event in read_log(path, _ANY_EVENT))
        return sorted(events, key=attrgetter("at"))

    def add_history(self, judge: str, events: Iterable[AnyEvent]) -> None:
        self.disk.append(self.history_path(judge), events)

    def trust(self, judge: str) -> TrustRecord | None:
        record = read_record(self.judge_file(judge, "trust.json"), TrustRecord)
        # A record copied from another judge proves nothing about this one.
        return record if record and record.judge == judge else None

    def save_trust(self, record: TrustRecord) -> None:
        self.disk.replace_record(self.judge_file(record.judge, "trust.json"), record)

    def _yaml_files(self, folder: str) -> dict[str, Path]:
        paths = sorted((self.root / folder).glob("[!.]*"), reverse=True)
        found = {path.stem: path for path in paths if path.suffix in (".yaml", ".yml")}
        return dict(sorted(found.items()))

    def _run_folder(self, name: str) -> Path:
        return self.root / "runs" / file_stem(name)

    def _open_run(self, folder: Path) -> StoredRun | None:
        info = read_record(folder / "run.json", RunInfo)
        if info is None:
            return None
        if file_stem(info.name).casefold() != folder.name.casefold():
            raise JudgetrustError(
                f"{folder} holds the run {quoted(info.name)}. Labels and their order follow a "
                f"run's name, so rename the folder back to {file_stem(info.name)}, or move a "
                "copy out of runs/."
            )
        # Kept between calls, so that a long-lived app reads each index once.
        if folder not in self._runs or self._runs[folder].info != info:
            self._runs[folder] = StoredRun(self.disk, folder, info)
        return self._runs[folder]
