import math

import pytest

from judgetrust.formats.results import result_from
from judgetrust.records.errors import JudgetrustError
from judgetrust.records.result import Usage
from tests.formats import logs
from tests.formats.helpers import found_in, save

ODD = [-3, math.inf, 1e308, 10**400]


@pytest.mark.parametrize("value", ODD, ids=range(len(ODD)))
@pytest.mark.parametrize("field", ["seconds", "input_tokens"])
def test_a_table_is_refused_what_cannot_be_an_amount(field, value):
    edited_export = {"v": 1, "id": "a", "task": "a", "usage": {field: value}}
    for row in ({"output": "x", field: value}, edited_export):
        with pytest.raises(JudgetrustError, match=f"{field} is .*0 or more"):
            result_from(row)


def test_the_ways_of_saying_not_recorded():
    row = {"output": "x", "seconds": -1, "turns": "N/A", "cost_usd": "$0.5"}
    assert result_from(row).usage == Usage(cost_usd=0.5)


@pytest.mark.parametrize("value", ODD, ids=range(len(ODD)))
def test_in_a_log_it_was_not_recorded(tmp_path, value):
    lines = logs.claude_code_lines()
    ending = {"type": "result", "usage": {"input_tokens": value, "output_tokens": 7.0}}
    (found,) = found_in(save(tmp_path / "a.jsonl", [*lines, ending]))
    assert found.result.usage == Usage(output_tokens=7, turns=1)


def test_a_time_that_no_float_holds_is_not_recorded():
    (message,) = result_from(
        {"messages": [{"role": "ai", "text": "x", "time": 10**400}]}
    ).transcript
    assert message.time is None
