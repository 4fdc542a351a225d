import polars as pl
import pytest
import xlsxwriter

from unheard import InputError
from unheard.followup.answers import record_answers
from unheard.followup.plans import invitation_sheet
from unheard.followup.sheets import read_answers, read_do_not_contact, read_labels
from unheard.spreadsheet import to_csv
from unheard.workspace.source_settings import SourceSettings


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_text(text, encoding)
        return tmp_path / "sheet.csv"

    return save


def test_the_invitation_list_comes_back_as_the_answer_sheet(desk, saved):
    draws = desk.night(desk.sessions(4, session_id=["=1+1", "-5", "007", "a, b"]), budget=4)
    sheet = invitation_sheet(draws)
    assert "'=1+1" in to_csv(sheet)

    untouched, _ = record_answers(draws, read_answers(saved(to_csv(sheet))))
    filled, _ = record_answers(draws, read_answers(saved(to_csv(sheet.with_columns(rating=2)))))

    assert untouched.equals(draws)
    assert filled["rating"].to_list() == [2] * 4


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("session,sent,bounced,rating\na,yes,,4\nb,yes,yes,\nc,no,,\n", "utf-8"),
        ("Session;Sent;Bounced;Rating\r\n a ;x;;4,0\r\n;;;\r\nb;TRUE;1;\r\nc;0;;n/a\r\n", "utf-16"),
        (
            "March\n\nChat ID,Sent,Bounced,CSAT\na,2026-03-02,,Satisfied\nb,2/3/26,y,\nc,n,,",
            "utf-8-sig",
        ),
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(saved, text, encoding):
    assert read_answers(saved(text, encoding)).drop("plan").rows() == [
        ("a", True, None, 4),
        ("b", True, True, None),
        ("c", False, None, None),
    ]


def test_answers_use_the_sources_scale(saved):
    answers = read_answers(
        saved("session,rating\na,0\nb,10\n"), SourceSettings(rating_scale="0-10")
    )

    assert answers["rating"].to_list() == [1, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,rating\na,1\n", "no `session_id` column"),
        ("session,sent,Antwort\na,yes,1\n", "no `rating` column"),
        ("session,rating\na,1\nb,7\n", "row 3"),
        ("session,sent,rating\na,maybe,1\n", "neither yes nor no"),
        ("session,rating\na,1\nb,2\na,5\n", "rows 2, 4 differ"),
        ("session,rating\na,1\n,2\n", "row 3 has no session"),
        ("session,rating\n2.15E+14,1\n", "spreadsheet"),
        (
            "session,rating\n" + "".join(f"s{n},{n % 3 + 1}\n" for n in range(30)),
            "scale is unclear",
        ),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_answers(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "session_id,reader,dissatisfied\na,Kim,yes\na,lee,no\nb,kim,\na,kim,1\n",
        "Session,Reviewer,Rating\na,lee,4\na,kim,3\n",
    ],
)
def test_labels_are_verdicts_or_ratings(saved, text):
    labels = read_labels(saved(text), dissatisfied_up_to=3)

    assert labels.rows() == [("a", "kim", True), ("a", "lee", False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("session_id,reader\na,kim\n", "has no labels"),
        ("session_id,reader,dissatisfied\na,,yes\n", "Say who read it"),
        ("session_id,dissatisfied\na,yes\na,no\n", "same `session_id` and `reader`"),
    ],
)
def test_unclear_labels_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(text))


@pytest.mark.parametrize(
    "text",
    ["ann@example.com\n\n007\n", 'customer;why\r\n"ann@example.com";asked\r\n 007 ;\r\n'],
)
def test_no_id_of_a_do_not_contact_list_is_lost(saved, text):
    assert read_do_not_contact(saved(text, "utf-16")) >= {"ann@example.com", "007"}


def test_a_do_not_contact_list_may_be_a_workbook_or_empty_but_not_missing(saved, tmp_path):
    pl.DataFrame({"id": ["ann", "bob"]}).write_excel(tmp_path / "list.xlsx", include_header=False)

    assert read_do_not_contact(tmp_path / "list.xlsx") == {"ann", "bob"}
    assert not read_do_not_contact(saved(""))
    with pytest.raises(InputError, match="cannot be read"):
        read_do_not_contact(tmp_path / "gone.csv")


def test_no_cell_of_a_do_not_contact_workbook_is_lost(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "barred.xlsx") as book:
        first, second = book.add_worksheet(), book.add_worksheet()
        first.write_column(0, 0, ["C1", "C2", 30007, "Total: 3"])
        first.write_column(1, 1, ["asked by phone", "complained"])
        second.write_column(0, 0, ["C4 (twice)", "Jo Lund <jo@example.com>"])
    assert {"C1", "C2", "30007", "C4", "jo@example.com"} <= read_do_not_contact(path)
