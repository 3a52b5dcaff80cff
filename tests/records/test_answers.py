import pytest

from judgetrust.records.answers import parse_answer


@pytest.mark.parametrize("cell", ["yes", "Y", " TRUE ", True, 1, 1.0, "1.0", "PASS "])
def test_ways_to_write_yes(cell):
    assert parse_answer(cell) == "yes"


@pytest.mark.parametrize("cell", ["no", "N", "False", False, 0, 0.0, "Fail"])
def test_ways_to_write_no(cell):
    assert parse_answer(cell) == "no"


def test_pass_names_the_outcome_where_no_is_the_good_answer():
    assert [parse_answer(word, "no") for word in ("pass", "fail", "yes")] == ["no", "yes", "yes"]


@pytest.mark.parametrize("cell", [None, "", "  "])
def test_an_empty_cell_is_no_answer(cell):
    assert parse_answer(cell) is None


@pytest.mark.parametrize("cell", ["pass/fail unclear", "not yes", 4, 0.7])
def test_anything_unclear_is_refused(cell):
    with pytest.raises(ValueError):
        parse_answer(cell)
