from tests.builders import give_verdicts, label


def member(scene, name, answer):
    scene.python(f"def decide(result, dimension): return {answer}", name=name)


def test_a_panel_votes_on_its_members_stored_verdicts(scene, api):
    member(scene, "harsh", False)
    member(scene, "kind", True)
    scene.file("p", panel=["j", "harsh", "kind"])
    scene.run(2)
    scene.judge("j")
    found = scene.judge("p")
    assert (found.asked, len(api.requests), found.run_cost.calls) == (4, 2, 2)
    assert scene.verdict("p").answer == "yes"
    assert "harsh: no" in scene.verdict("p").explanation
    before = scene.files()
    scene.judge("p")
    assert scene.files() == before
    scene.file("p", panel=["j", "harsh", "kind"], rule="unanimous")
    assert (scene.judge("p").asked, scene.verdict("p").answer) == (0, "unknown")


def test_a_members_change_is_the_panels(scene):
    member(scene, "a", True)
    member(scene, "b", True)
    scene.file("p", panel=["a", "b"])
    scene.run()
    scene.judge("p")
    before = scene.load("p").questions["done"]
    member(scene, "b", None)
    after = scene.load("p").questions["done"]
    assert (after.fingerprint != before.fingerprint, after.wording != before.wording) == (True,) * 2
    assert scene.lines("p") == []
    assert scene.judge("p").errors == 1
    assert scene.verdict("p").error.startswith("b: ")


def test_a_panel_with_a_recorded_member_is_trusted_only_on_its_labelled_run(scene):
    run = scene.run(120)
    truth = {id_: "yes" if int(id_[2:]) % 2 else "no" for id_ in run.entries()}
    give_verdicts(scene.workspace, run, "old", truth)
    member(scene, "live", "int(result.output[6:-1]) % 2 == 1")
    scene.file("p", panel=["old", "live"])
    assert scene.judge("p").complete
    label(scene.workspace, run, truth, random=True)
    (calibration,) = scene.workspace.calibrate("r", judge="p").calibrations
    assert (calibration.status, calibration.scope) == ("trusted", "runs")
    assert not scene.workspace.gate("p", allow_unproven=True).passed

    give_verdicts(scene.workspace, run, "old", {"r-1": "no"})
    assert {line.result for line in scene.lines("p")} == truth.keys() - {"r-1"}
    scene.judge("p")
    assert (scene.verdict("p").result, scene.verdict("p").answer) == ("r-1", "unknown")
    member(scene, "live", True)
    assert scene.lines("p") == []


def test_recorded_judges_alone_need_no_rubric(scene):
    run = scene.run(2)
    for name, answer in {"a": "no", "b": "no", "c": "yes"}.items():
        answers = {"r-0": answer} | ({} if name == "c" else {"r-1": "yes"})
        give_verdicts(scene.workspace, run, name, answers, dimension="success")
    scene.file("p", panel=["a", "b", "c"])
    found = scene.judge("p", repeats=1)
    assert {line.result: line.answer for line in scene.lines("p")} == {"r-0": "no", "r-1": None}
    assert found.causes[0].error.startswith("c: It has no verdict")
