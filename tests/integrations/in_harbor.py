"""Run by Harbor's own Python: reads trial folders with Harbor's verifier and its models.

stdin holds `task.toml`, and `trials` by folder. Each trial's result.json is written by Harbor.
"""

import asyncio
import json
import sys
from pathlib import Path
from unittest.mock import AsyncMock, MagicMock

from harbor.models.task.config import TaskConfig, TaskOS
from harbor.models.trajectories import Trajectory
from harbor.models.trial.paths import TrialPaths
from harbor.models.trial.result import TrialResult
from harbor.utils.pass_at_k import compute_pass_at_k_by_evals
from harbor.verifier.verifier import RewardFileNotFoundError, Verifier


def verified(folder, config):
    """The container is a stand-in whose test script has run already."""
    task = MagicMock(config=config)
    task.paths.tests_dir = Path("tests")
    task.paths.test_path_for.return_value = Path("tests/test.sh")
    container = MagicMock(os=TaskOS.LINUX, exec=AsyncMock(return_value=MagicMock(return_code=0)))
    verifier = Verifier(task, TrialPaths(folder), container, skip_tests_upload=True)
    try:
        return asyncio.run(verifier.verify())
    except RewardFileNotFoundError:
        return None


given = json.load(sys.stdin)
config = TaskConfig.model_validate_toml(given["task.toml"])
trials = []
for name, result in given["trials"].items():
    folder = Path(name)
    Trajectory.model_validate_json((folder / "agent/trajectory.json").read_bytes())
    trial = TrialResult.model_validate(result)
    trial.verifier_result = verified(folder, config)
    (folder / "result.json").write_text(trial.model_dump_json(), encoding="utf-8")
    trials.append(trial)
rewards = [trial.verifier_result and trial.verifier_result.rewards for trial in trials]
json.dump({"rewards": rewards, "pass_at_k": compute_pass_at_k_by_evals(trials)}, sys.stdout)
