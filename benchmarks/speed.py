"""Start-up, calibration and agreement, each timed beside a peer in the same run.

python -m benchmarks.speed [SEED]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import judgy
import numpy as np

import judgetrust
from benchmarks.workloads import AGREE, BIN, IMPORTS, measure, write_inputs

JUDGETRUST = BIN / "judgetrust"

BARE_SCRIPT = """
import pandas as pd
from sklearn.metrics import cohen_kappa_score
verdicts = pd.read_json("runs/big/verdicts/theirs.jsonl", lines=True)
labels = pd.read_json("labels/simulated.jsonl", lines=True)
for name, rows in labels.merge(verdicts, on=["result", "dimension"]).groupby("dimension"):
    print(name, cohen_kappa_score(rows.answer_x, rows.answer_y))
"""
JUDGEGATE_CONFIG = """
judge: {endpoint: "http://127.0.0.1:9", model: unused, prompt: "{input} {output}"}
labels: {values: ["yes", "no"]}
probes:
  stability: {enabled: false}
  position: {enabled: false}
  verbosity: {enabled: false}
  format: {enabled: false}
"""


def report(name: str, ours: float, peer_name: str, peer: float, most: float) -> bool:
    met = ours / peer <= most
    print(
        f"{name:<34}{ours:>8.3f} s   {peer_name:<26}{peer:>8.3f} s   "
        f"ratio {ours / peer:.3f}, target {most:g}: {'met' if met else 'MISSED'}"
    )
    return met


def python_api(seed: int) -> bool:
    generator = np.random.default_rng(seed)
    ours, peers = [], []
    # New data each time, so that no cache answers for us.
    for _ in range(7):
        truth = generator.random(1000) < 0.7
        judged = truth == (generator.random(1000) < 0.9)
        human = [*truth[:30].tolist(), *[None] * 970]
        ours.append(seconds(judgetrust.calibrate, human, judged.tolist(), random_sample=True))
        arrays = (truth[:30], judged[:30], judged[30:])
        peers.append(seconds(judgy.estimate_success_rate, *(each.astype(int) for each in arrays)))
    name = "calibrate(), 30 of 1,000 labelled"
    return report(name, statistics.median(ours), "judgy", statistics.median(peers), 0.05)


def seconds(function: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def small(folder: Path) -> list[bool]:
    measure(JUDGETRUST, "init", "--example", cwd=folder)

    def median(*command: object) -> float:
        return measure(*command, cwd=folder, repeats=7).seconds

    helps = median(JUDGETRUST, "--help"), median(BIN / "inspect", "--help")
    imports = median(sys.executable, "-c", "import pandas, sklearn.metrics")
    example = median(JUDGETRUST, "calibrate")
    return [
        report("--help", helps[0], "inspect --help", helps[1], 0.25),
        report("calibrate, the example", example, "importing pandas, sklearn", imports, 1),
    ]


def large(folder: Path, seed: int) -> list[bool]:
    write_inputs(folder, 100_000, seed)
    (folder / "judgegate.yaml").write_text(JUDGEGATE_CONFIG, encoding="utf-8")
    for command in IMPORTS:
        measure(JUDGETRUST, *command, cwd=folder)
    ours = measure(JUDGETRUST, "calibrate", "big", cwd=folder, repeats=3)
    bare = measure(sys.executable, "-c", BARE_SCRIPT, cwd=folder, repeats=3)
    agree = measure(JUDGETRUST, *AGREE, cwd=folder, repeats=5)
    verify = (BIN / "judgegate", "verify", "rows.jsonl", "--config", "judgegate.yaml")
    judgegate = measure(*verify, cwd=folder, repeats=5)
    met = [
        report("calibrate, 100,000 x 5", ours.seconds, "bare pandas script", bare.seconds, 2),
        report("agree, 100,000 rows", agree.seconds, "judgegate verify", judgegate.seconds, 0.5),
        ours.megabytes < 1000,
    ]
    print(
        f"calibrate, 100,000 x 5: {ours.megabytes:,.0f} MB (the bare script {bare.megabytes:,.0f} "
        f"MB), target 1,000: {'met' if met[-1] else 'MISSED'}"
    )
    return met


def main() -> int:
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    with tempfile.TemporaryDirectory() as folder:
        met = [*small(Path(folder)), python_api(seed), *large(Path(folder), seed)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
