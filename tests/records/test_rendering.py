from judgetrust.records.rendering import as_text, turns, visible
from judgetrust.records.transcript import Message, ToolCall
from tests.builders import result


def call(name, id_="", **arguments):
    return ToolCall(name=name, id=id_, arguments=arguments)


def test_ids_metadata_and_thinking_are_never_shown():
    secret = result(
        "SECRET-1",
        input="Add a test.",
        output="Added.",
        metadata={"agent": "SECRET-2"},
        transcript=(Message(role="assistant", text="Working.", thinking="SECRET-3"),),
    )
    assert "Working." in as_text(secret)
    assert "SECRET" not in as_text(secret) + repr(visible(secret))


def test_sees_limits_what_is_shown():
    text = as_text(result("a", diff="+ line", reference="42"), ("output", "diff"))
    assert text == "## Final answer\nDid a.\n\n## Diff\n+ line"


def test_an_empty_answer_is_shown_as_empty():
    assert "## Final answer\n(empty)" in as_text(result("a", output=""))


def test_results_that_come_out_of_order_go_under_their_calls():
    (turn,) = turns(
        [
            Message(role="assistant", tool_calls=(call("read", "1"), call("write", "2"))),
            Message(role="tool", tool_call_id="2", text="written"),
            Message(role="tool", tool_call_id="1", text="contents"),
        ]
    )
    assert [(e.name, e.replies[0].text) for e in turn.exchanges] == [
        ("read", "contents"),
        ("write", "written"),
    ]


def test_a_result_that_answers_no_call_is_kept():
    stray = result("a", transcript=(Message(role="tool", tool_call_id="9", text="lost output"),))
    assert "lost output" in as_text(stray)


def test_code_in_arguments_is_not_escaped():
    edit = Message(role="assistant", tool_calls=(call("edit", text='print("a")\nx = 1', n=[1]),))
    assert 'text: print("a")\nx = 1\nn: [1]' in as_text(result("a", transcript=(edit,)))


def test_results_that_differ_only_in_a_tool_call_differ():
    first, second = (
        result("a", transcript=(Message(role="assistant", tool_calls=(call("rm", path=path),)),))
        for path in ("tmp", "src")
    )
    assert as_text(first) != as_text(second)
    assert first.content_hash() != second.content_hash()
