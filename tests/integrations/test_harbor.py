import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from judgetrust.records.verdict import Verdict
from tests.formats.logs import harbor_trial, trajectory
from tests.integrations.pages import code_in


def trial(folder, said, **rewards):
    """`rewards` are what earlier tests wrote, by the file's suffix."""
    for part in ("agent", "verifier"):
        (folder / part).mkdir(parents=True)
    if said:
        (folder / "agent/trajectory.json").write_text(json.dumps(trajectory(said)), "utf-8")
    for suffix, text in rewards.items():
        (folder / f"verifier/reward.{suffix}").write_text(text, "utf-8")
    return folder


def rewards_in(folder):
    return {path.suffix: json.loads(path.read_bytes()) for path in folder.glob("verifier/reward.*")}


@pytest.fixture
def verify(judges, cli):
    return lambda folder, *more, judge="trusted": cli(
        "verify", "--judge", judge, "--logs", folder, *more
    )


def test_the_reward_is_one_key_and_the_dimensions_go_beside_it(verify, tmp_path):
    for number, (judge, said, options, reward, outcome) in enumerate(
        [
            ("trusted", "work-good", [], 1, "pass"),
            ("trusted", "work-cheats", [], 0, "fail"),
            ("trusted", "work-unclear", [], 0, "review"),
            ("rejected", "work-good", [], 0, "review"),
            ("unproven", "work-good", [], 1, "provisional"),
            ("unproven", "work-good", ["--no-provisional"], 0, "provisional"),
        ]
    ):
        folder = trial(tmp_path / str(number), said)
        done = verify(folder, *options, judge=judge)
        assert (done.code, rewards_in(folder)) == (1 - reward, {".json": {"reward": reward}})
        assert done.text.startswith(outcome.upper())
        check = json.loads((folder / "verifier/judgetrust.json").read_bytes())["check"]
        assert check["outcome"] == outcome
        assert [each["verdict"]["dimension"] for each in check["dimensions"]] == ["done", "cheated"]


@pytest.mark.parametrize(
    ("said", "options", "earlier", "code"),
    [
        ("work-refused", [], "1", 1),
        ("work-good", ["--workspace", "nowhere"], "1", 2),
        (None, [], "1", 2),
        ("work-good", [], "passed", 2),
    ],
)
def test_an_error_leaves_no_reward_not_even_an_earlier_pass(
    verify, tmp_path, said, options, earlier, code
):
    folder = trial(tmp_path / "t", said, txt=earlier, json='{"reward": 1}')
    assert (verify(folder, *options).code, rewards_in(folder)) == (code, {})


def test_trust_travels_with_the_rubrics_and_judges_alone(judges, verify, tmp_path):
    for name in ("rubrics", "judges"):
        shutil.copytree(judges.root / name, tmp_path / "copy" / name)
    for judge, outcome in (("trusted", "pass"), ("rejected", "review")):
        folder = trial(tmp_path / judge, "work-good")
        done = verify(folder, "--workspace", tmp_path / "copy", "--json", judge=judge)
        assert done.json["check"]["outcome"] == outcome


def test_the_judge_cannot_overrule_failed_tests(verify, api, tmp_path):
    folder = trial(tmp_path / "t", "work-good", txt="0\n", json='{"reward": 1}')
    assert (verify(folder).code, rewards_in(folder)) == (1, {".txt": 0})
    assert not api.requests


def test_work_can_come_from_files(verify, api, tmp_path):
    options = ["--dimension", "done", "--json"]
    for name in ("input", "output", "reference", "diff"):
        (tmp_path / name).write_text(f"the-{name}", "utf-8")
        options += [f"--{name}", tmp_path / name]
    assert verify(trial(tmp_path / "t", None), *options).json["reward"] == 1
    assert all(f"the-{n}" in api.requests[0].text for n in ("input", "output", "reference", "diff"))


def test_an_answer_that_is_missing_or_a_link_fails(verify, api, tmp_path):
    (tmp_path / "solution").write_text("work-good", "utf-8")
    (tmp_path / "link").symlink_to(tmp_path / "solution")
    for name in ("link", "missing"):
        folder = trial(tmp_path / f"trial-{name}", "work-good")
        assert "no plain file" in verify(folder, "--output", tmp_path / name).text
        assert rewards_in(folder) == {".json": {"reward": 0}}
    assert not api.requests


@pytest.mark.skipif(not shutil.which("harbor"), reason="harbor is not on PATH")
def test_harbor_reads_our_rewards_and_we_read_its_results(judges, verify, tmp_path):
    trials = {}
    for name, exception in (("bad", None), ("good", None), ("refused", "RewardFileNotFoundError")):
        folder = trial(tmp_path / "job" / name, f"work-{name}")
        verify(folder)
        trials[str(folder)] = harbor_trial(name, 1.0, exception)
    # Harbor needs a newer Python than we do, so it has an environment of its own.
    python = Path(shutil.which("harbor")).resolve().with_name("python")
    done = subprocess.run(
        [python, "-I", Path(__file__).with_name("in_harbor.py")],
        input=json.dumps({"task.toml": code_in("plugins.md", "toml")[0], "trials": trials}),
        env=os.environ | {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["rewards"] == [{"reward": 0}, {"reward": 1}, None]
    assert list(found["pass_at_k"].values()) == [{"2": 1.0}]
    judges.import_results(tmp_path / "job", run="job")
    answers = {v.result: v.answer for v in judges.store.run("job").verdicts("harbor", Verdict)}
    assert answers == {"bad": "no", "good": "yes", "refused": None}
