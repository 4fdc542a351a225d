from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from unheard import CellMatcher, InputError
from unheard.followup.targeting.cells import informative_cells
from unheard.followup.targeting.visitors import at_start
from unheard.spreadsheet import to_csv
from unheard.workspace.followup_settings import FollowupSettings

SIZE = 3000
EVERY_CELL = FollowupSettings(cell_share=1)


@pytest.fixture(scope="module")
def sessions(desk):
    """Phone customers hardly ever rate, and none of them is young."""
    rng = np.random.default_rng(0)
    channel = rng.choice(["web", "App", "=phone"], SIZE)
    age = np.where(channel == "=phone", rng.integers(50, 80, SIZE), rng.integers(18, 80, SIZE))
    unhappy = rng.random(SIZE) < np.where(age < 40, 0.5, 0.2)
    rated = rng.random(SIZE) < np.where(channel == "=phone", 0.004, 0.6)
    return desk.sessions(
        SIZE,
        channel=pl.Series(channel),
        age=pl.Series(age.astype(str)),
        disconnected_by=pl.Series(np.where(unhappy, "customer", "agent")),
        dissatisfied=pl.when(pl.Series(rated)).then(pl.Series(unhappy)),
    )


def test_the_least_known_visitors_come_first_and_empty_cells_are_scored(sessions):
    rules = informative_cells(sessions, FollowupSettings(cell_share=0.1))

    assert set(rules["when_channel"]) == {'is "=phone"'}
    assert rules["sessions"].min() == 0
    assert rules["information"].is_sorted(descending=True)
    assert rules["sessions"].head(-1).sum() < 0.1 * SIZE <= rules["sessions"].sum()


def test_what_is_known_only_after_the_chat_stays_out(sessions):
    rules = informative_cells(sessions, EVERY_CELL)

    assert {name for name in rules.columns if "when" in name} == {"when_age", "when_channel"}
    with pytest.raises(InputError, match="'log_messages', which is not an attribute known when"):
        informative_cells(sessions, FollowupSettings(start_attributes=("log_messages",)))


def test_the_saved_table_alone_puts_each_session_in_its_cell(sessions, tmp_path):
    rules = informative_cells(sessions, EVERY_CELL)
    (tmp_path / "cells.csv").write_text(to_csv(rules))

    cells = CellMatcher.from_csv(tmp_path / "cells.csv").match_all(sessions)

    assert np.bincount(cells, minlength=rules.height + 1)[1:].tolist() == list(rules["sessions"])
    assert informative_cells(sessions.reverse(), EVERY_CELL).equals(rules)


def test_many_attributes_keep_to_the_cell_limit_and_rare_values_are_never_named(sessions):
    rng = np.random.default_rng(1)
    noise = {f"a{n}": pl.Series(rng.choice(list("xyz"), SIZE)) for n in range(40)}
    wide = sessions.with_columns(**noise, email=pl.col("session_id") + "@example.com")
    settings = FollowupSettings(
        start_attributes=(*noise, "age", "email"), max_cells=200, cell_share=1
    )

    rules = informative_cells(wide, settings)

    assert rules.height <= 200
    assert "when_age" in rules.columns
    assert "@" not in to_csv(rules)


def test_too_few_labels_give_an_empty_table_that_matches_nobody(sessions, tmp_path):
    (tmp_path / "cells.csv").write_text(to_csv(informative_cells(sessions.head(30), EVERY_CELL)))

    assert CellMatcher.from_csv(tmp_path / "cells.csv").match({"channel": "web"}) is None


def test_history_comes_only_from_chats_that_had_ended(desk):
    starts = [desk.now + timedelta(hours=hours) for hours in (0, 5, 5.5, 9, 12, 0, 1)]
    sessions = desk.sessions(
        7,
        customer_id=["ann"] * 5 + ["bob", None],
        started_at=starts,
        ended_at=[start + timedelta(hours=1) for start in starts],
        dissatisfied=[None, True, None, False, None, True, None],
    )

    assert at_start(sessions, FollowupSettings())["history"].to_list() == [
        *("new", "returning", "returning", "last dissatisfied", "last satisfied", "new", None)
    ]
