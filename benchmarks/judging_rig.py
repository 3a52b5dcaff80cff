"""Measures one tool's judging, in a process of its own, against the fake API."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.judging_work import MODEL, OURS, OUTPUT_TOKENS, QUESTIONS, write_results
from tests.fake_api import KEY

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True, kw_only=True)
class Measured:
    calls: int
    # Of the whole process, and from the first request to the last response.
    seconds: float
    busy_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    peak_concurrency: int
    bill: dict[str, float]


@contextmanager
def fake_api(latency: float) -> Iterator[str]:
    """Its address. It has a process of its own, so its work is not counted as a tool's."""
    options = ["--latency", str(latency), "--output-tokens", str(OUTPUT_TOKENS)]
    # Inspect reads its verdict from prose. The other two ask for a schema.
    command = [sys.executable, "-m", "tests.fake_api", *options, "--text", "It does.\nGRADE: C"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def measure(tool: str, url: str, *, results: int, in_flight: int) -> Measured:
    """Judge the results on every question, in a fresh process that must give every verdict."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_results(folder / "results.jsonl", results)
        command = _command(tool, folder, in_flight)
        _control(url, "POST", "/_reset")
        start = time.perf_counter()
        with (folder / "output.txt").open("w", encoding="utf-8") as output:
            process = subprocess.Popen(
                command, cwd=folder, env=_environment(url, folder), stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stats = _control(url, "GET", "/_stats")
        if process.returncode or stats["bill"]["calls"] != results * len(QUESTIONS):
            said = (folder / "output.txt").read_text(encoding="utf-8")[-2000:]
            raise SystemExit(f"{tool} did not finish the work ({stats['statuses']}):\n{said}")
    return Measured(
        calls=stats["bill"]["calls"],
        seconds=seconds,
        busy_seconds=stats["seconds"],
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_megabytes=usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        peak_concurrency=stats["peak_concurrency"],
        bill=stats["bill"],
    )


def verdict(label: str, met: bool) -> bool:
    print(f"{label}: {'met' if met else 'MISSED'}")
    return met


def _command(tool: str, folder: Path, in_flight: int) -> list[str]:
    if tool != OURS:
        return [sys.executable, "-m", "benchmarks.judging_peers", tool, str(in_flight)]
    ours = [sys.executable, "-m", "judgetrust"]
    # In other processes, since a child's peak memory starts from its parent's.
    for step in (["init"], ["import", "results", "results.jsonl", "--run", "r"]):
        subprocess.run([*ours, *step], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    rubric = {"dimensions": {name: {"question": text} for name, text in QUESTIONS.items()}}
    (folder / "rubrics/five.yaml").write_text(json.dumps(rubric), encoding="utf-8")
    judge = f"rubric: five\nmodel: anthropic/{MODEL}\n"
    (folder / "judges/j.yaml").write_text(judge, encoding="utf-8")
    return [*ours, "judge", "r", "--judge", "j", "--concurrency", str(in_flight)]


def _environment(url: str, folder: Path) -> dict[str, str]:
    """Nothing is inherited: no key, no proxy, no telemetry setting."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PYTHONPATH": str(ROOT),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "DO_NOT_TRACK": "1",
        "OTEL_SDK_DISABLED": "true",
        "LOGFIRE_IGNORE_NO_CONFIG": "1",
    }


def _control(url: str, method: str, path: str) -> Any:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request(method, path)
        return json.load(connection.getresponse())
