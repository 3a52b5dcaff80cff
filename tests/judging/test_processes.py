"""Real processes, killed or run side by side."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import contextmanager
from hashlib import sha256

from tests.fake_api import Drop, Fault, Hang, Reply
from tests.judging.scene import command_in, says
from tests.processes import forks


@contextmanager
def judging(scene, *options):
    arguments = (scene.workspace.root, dict(os.environ), ["judge", "r", "--judge", "j", *options])
    process = forks.Process(target=command_in, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def exit_code(process):
    process.join(60)
    return process.exitcode


def steady(request):
    return says(("yes", "no", "unknown")[sha256(request.text.encode()).digest()[0] % 3])


def answers(scene, name):
    return {(line.result, line.dimension): line.answer for line in scene.lines(name)}


def test_faults_and_kills_end_with_the_verdicts_of_a_clean_run(scene, api):
    scene.rubric("a", "b", "c")
    scene.model("clean")
    scene.model(timeout=0.5, concurrency=4)
    scene.run(30)
    api.answer = steady
    scene.judge("clean")
    chance, good = random.Random(3), []
    faults = [Fault(429), Fault(529), Fault(500), Drop(), "not JSON", Reply(says("yes"), "refusal")]

    def flaky(request):
        if chance.random() < 0.3:
            return Hang() if chance.random() < 0.03 else chance.choice(faults)
        good.append(request.text)
        return steady(request)

    api.answer, kills = flaky, 4
    for _ in range(kills):
        moment = len(good) + chance.randint(1, 15)
        with judging(scene):
            wait_until(lambda moment=moment: len(good) >= moment)
    assert any(scene.judge().complete for _ in range(10))
    assert answers(scene, "j") == answers(scene, "clean")
    assert 90 <= len(good) <= 90 + kills * 4


def test_two_processes_on_one_run_pay_once(scene, api):
    api.latency = 0.02
    scene.run(40)
    with judging(scene, "--concurrency", "4") as first, judging(scene) as second:
        assert (exit_code(first), exit_code(second)) == (0, 0)
    assert set(Counter(line.result for line in scene.lines()).values()) == {1}
    assert (len(scene.lines()), api.bill.calls, len(scene.store.history("j"))) == (40, 40, 1)


def test_a_kill_before_a_batchs_id_comes_back_does_not_pay_twice(scene, api):
    scene.run(3)
    api.on_batch = lambda operation: Hang() if operation == "create" else None
    with judging(scene, "--batch"):
        wait_until(lambda: api.batches)
    assert scene.judge(batch=True).complete
    assert (len(api.batches), api.bill.calls) == (1, 3)


def test_ctrl_c_stops_at_once_and_keeps_what_came(scene, api):
    scene.run(10)
    api.answer = lambda request: None if api.received <= 3 else Hang()
    with judging(scene, "--concurrency", "1") as process:
        wait_until(lambda: api.received > 3)
        os.kill(process.pid, signal.SIGINT)
        assert exit_code(process) == 130
    assert len(scene.lines()) == 3
    said = (scene.workspace.root / "stderr.txt").read_text(encoding="utf-8")
    assert said == "Stopped. The verdicts so far are kept; run the same command to go on.\n"
