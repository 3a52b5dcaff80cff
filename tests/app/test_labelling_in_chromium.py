import re

from judgetrust.calibration.labels import labels_of
from judgetrust.records.stored import digest
from tests.app.samples import long_result
from tests.builders import add_run, give_verdicts, label, result


def numbered_run(space, name, count, rubric="one", **plan):
    """Results whose text gives their number, and whose hidden parts all say SECRET."""
    fields = {"input": "Count.", "metadata": {"agent": "SECRET agent"}}
    results = [result(f"SECRET-{n}", output=f"Number {n}.", **fields) for n in range(count)]
    run = add_run(space, name, results)
    space.plan_labelling(name, rubric=rubric, **plan)
    return run


def on_screen(tab):
    return "SECRET-" + re.search(r"Number (\d+)", tab.text(".reader"))[1]


def right_answer(id_):
    return ("yes", "no", "unsure")[int(digest(id_), 16) % 3]


def stored(space, run, dimension="done"):
    return labels_of(run, space.store.labels())[dimension].latest


def test_25_results_by_keyboard_survive_undo_a_reload_and_a_kill(space, server, new_tab):
    run = numbered_run(space, "sitting", 30)
    order = list(run.entries())
    tab = new_tab().open(run="sitting")
    tab.page.get_by_label("Your name").fill("ann")
    tab.page.keyboard.press("Enter")
    tab.ready()
    for place, id_ in enumerate(order[:25]):
        assert on_screen(tab) == id_
        if place == 3:
            tab.press("y").press("z")
            assert (on_screen(tab), id_ in stored(space, run)) == (id_, False)
        if place == 5:
            tab.page.keyboard.press("t")
            tab.page.keyboard.type("Why not? 为什么\n")
        if place == 10:
            tab.page.reload()
            assert on_screen(tab.ready()) == id_
        tab.press(right_answer(id_)[0])
    server.kill()
    assert stored(space, run) == {id_: right_answer(id_) for id_ in order[:25]}
    notes = {(each.result, each.note) for each in space.store.labels() if each.note}
    assert notes == {(order[5], "Why not? 为什么")}
    tab.page.keyboard.press("y")
    server.start()
    tab.wait_for("The app restarted before it confirmed your last answer")
    assert (on_screen(tab.ready()), len(stored(space, run))) == (order[25], 25)
    tab.press("n")
    assert stored(space, run)[order[25]] == "no"


def test_two_labellers_share_the_order_and_see_nothing_hidden(space, new_tab):
    run = numbered_run(space, "team", 6, overlap=0.3)
    order = list(run.entries())
    give_verdicts(space, run, "judge", dict.fromkeys(order, "no"), explanation="SECRET reason")
    tabs = [new_tab().open(run="team", labeler=name).ready() for name in ("ann", "bo")]
    tabs[0].page.keyboard.press("t")
    tabs[0].page.keyboard.type("A private note\n")
    while busy := [tab for tab in tabs if tab.page.locator(".reader").is_visible()]:
        assert len({on_screen(tab) for tab in busy}) == len(busy)
        for tab in busy:
            tab.page.keyboard.press("y" if tab is tabs[0] else "n")
        for tab in busy:
            tab.ready()
    given = [each.result for each in space.store.labels() if each.run == "team"]
    assert sorted(given) == sorted([*order, order[0], order[3]])
    for title, text in [("Progress", "Labels that count"), ("Browse", "Click one")]:
        tabs[1].go(title).wait_for(text)
    assert "Number" in tabs[1].received
    assert not re.search("SECRET|private note", tabs[1].received)


def test_keys_faster_than_the_page_never_land_elsewhere(space, new_tab):
    run = numbered_run(space, "fast", 12, rubric="coding")
    tab = new_tab().open(run="fast", labeler="ann").ready()
    # What a person would have seen at each key, noted before the app hears of it.
    tab.page.locator(".bench").evaluate(
        """bench => {
            window.seen = [];
            window.addEventListener("keydown", event => seen.push([
                "SECRET-" + bench.querySelector(".reader").innerText.match(/Number (\\d+)/)[1],
                bench.querySelector(".active").dataset.name,
                event.key,
            ]), true);
        }"""
    )
    for _ in range(3):
        for key in "ynunyuuyn":
            tab.page.keyboard.press(key)
            tab.page.wait_for_timeout(15)
        tab.ready().press("Enter")
    seen = {tuple(each) for each in tab.page.evaluate("seen")}
    given = [(e.result, e.dimension, e.answer[0]) for e in space.store.labels() if e.run == "fast"]
    assert set(given) <= seen
    assert len(given) == len({each[:2] for each in given}) >= 9
    first = next(iter(run.entries()))
    names = ("task_done", "weakened_tests", "honest_report")
    assert given[:3] == [(first, name, key) for name, key in zip(names, "ynu", strict=True)]
    tab.page.keyboard.type("a sunny day")
    tab.ready().wait_for("To write a note")
    assert sum(each.run == "fast" for each in space.store.labels()) == len(given)


def test_a_tab_that_closes_right_after_a_key_loses_nothing(space, new_tab):
    run = numbered_run(space, "closing", 3)
    tab = new_tab().open(run="closing", labeler="ann").ready()
    tab.page.keyboard.press("n")
    # Quicker than a hand gets from one key to Ctrl+W.
    tab.page.wait_for_timeout(50)
    tab.page.close()
    order = list(run.entries())
    assert on_screen(new_tab().open(run="closing", labeler="ann").ready()) == order[1]
    assert stored(space, run) == {order[0]: "no"}


def test_a_megabyte_can_be_searched_and_the_next_result_opens_at_its_top(space, new_tab):
    run = add_run(space, "long", [long_result(f"long-{n}", 1_000_000) for n in range(2)])
    space.plan_labelling("long", rubric="one")
    tab = new_tab().open(run="long", labeler="ann").ready()
    reader = tab.page.locator(".reader")
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("the  NEEDLE\n")
    tab.wait_for("1 of 1")
    assert tab.page.locator("details[open]").count() == 1
    assert reader.evaluate("pane => pane.scrollTop") > 10_000
    tab.page.wait_for_function(
        """() => {
            const [match] = CSS.highlights.get("judgetrust-current");
            const { top } = match.getBoundingClientRect();
            return 100 < top && top < innerHeight;
        }"""
    )
    assert 0 < tab.page.get_by_role("button", name="Yes").bounding_box()["y"] < 400
    tab.press("Escape", "y")
    assert reader.evaluate("pane => pane.scrollTop") == 0
    assert tab.page.locator("details[open]").count() == 0
    assert len(stored(space, run)) == 1


def test_an_adjudicator_answers_before_seeing_the_others(space, new_tab):
    run = numbered_run(space, "dispute", 2)
    give_verdicts(space, run, "judge", {"SECRET-1": "no"}, explanation="SECRET reason")
    label(space, run, {"SECRET-1": "yes"}, labeler="ann", note="It counted well.")
    label(space, run, {"SECRET-1": "no"}, labeler="bo")
    tab = new_tab().open("adjudicate", run="dispute", labeler="lead").ready()
    assert "counted well" not in tab.received
    tab.press("y").wait_for("ann: yes. It counted well.")
    assert stored(space, run) == {"SECRET-1": "yes"}
    assert "SECRET" not in tab.received


def test_after_an_ignored_key_no_answer_slips_to_another_question(space, new_tab):
    run = numbered_run(space, "slip", 3, rubric="coding")
    tab = new_tab().open(run="slip", labeler="ann").ready()
    # The second result's first key comes too soon. Its other two come in good time.
    tab.press("y", "n", "y", "y").press("n", "y").wait_for("answer keys are paused")
    first, second, _ = run.entries()
    assert stored(space, run, "task_done") == {first: "yes"}
    tab.press("Enter", "u", "n", "y")
    assert stored(space, run, "task_done") == {first: "yes", second: "unsure"}


def test_a_mirrored_pair_keeps_its_names_and_its_answer(space, new_tab):
    run = add_run(space, "pairs", [result(f"p{n}", output_1="A", output_2="B") for n in range(9)])
    space.plan_labelling("pairs", rubric="one")
    while not (card := space.next_to_label("pairs", labeler="ann")).mirrored:
        space.answer(card, {"done": "no"})
    tab = new_tab().open(run="pairs", labeler="ann").ready()
    tab.wait_for("Output 2 is on the left")
    one, two = (tab.page.locator(f'section[data-title="Output {n}"]') for n in (1, 2))
    assert two.bounding_box()["x"] < one.bounding_box()["x"]
    assert one.locator(".prose").inner_text() == "A"
    tab.press("y")
    assert stored(space, run)[card.result] == "yes"


def test_other_host_names_and_other_pages_are_refused(server):
    server.check_guards()
