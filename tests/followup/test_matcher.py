import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unheard import CellMatcher, InputError
from unheard.followup.targeting.conditions import Among, Between, parse

RULES = '''Cell;When channel;When age
1;"is ""web"", ""app""";under 30
2;"is not ""web"", ""app""";30 to under 60.5
3;missing;
4;;60.5 or more
'''


@pytest.fixture
def matcher(tmp_path):
    (tmp_path / "cells.csv").write_text(RULES, "utf-16")
    return CellMatcher.from_csv(tmp_path / "cells.csv")


def test_a_visitor_gets_the_first_cell_that_fits_alone_or_in_a_frame(matcher):
    cases = [
        (" WEB", "29.0", 1),
        ("web", "30", None),
        ("fax", "30", 2),
        ("fax", "60,5", 4),
        (None, "70", 3),
        ("", None, 3),
        ("web", "young", None),
    ]
    visitors = pl.DataFrame(cases, ["Channel", "age", "expected"], orient="row")

    assert matcher.match_all(visitors).to_list() == visitors["expected"].to_list()
    assert list(map(matcher.match, visitors.to_dicts())) == visitors["expected"].to_list()
    assert matcher.match({"channel": "app", "age": 18}) == 1
    assert matcher.match_all(visitors.clear()).is_empty()


def test_a_missing_attribute_is_named(matcher):
    with pytest.raises(InputError, match="ask for age"):
        matcher.match({"channel": "web", "aeg": 20})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"session": ["a"]}, "not a rule table"),
        ({"cell": ["7"], "when_age": ["about 30"]}, "`when_age` for cell 7"),
        ({"cell": ["7"], "when_channel": ["is web"]}, "not a condition"),
        ({"cell": [None], "when_age": ["under 3"]}, "without a number"),
    ],
)
def test_a_broken_table_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        CellMatcher(pl.DataFrame(rules))


edges = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.builds(Between, edges | st.just(-math.inf), edges | st.just(math.inf))
    | st.builds(Among, st.lists(st.text().map(str.lower), min_size=1).map(tuple), st.booleans())
)
def test_a_condition_reads_back_as_it_was_written(condition):
    assert parse(str(condition)) == condition
