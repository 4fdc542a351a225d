import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feeding import CHAT_HEADER, at, chat
from unheard.ingestion.masking import masked
from unheard.store.pseudonyms import Pseudonyms
from unheard.store.tables import transaction

CARD = ["4111", "1111", "1111", "1111"]
SEPARATORS = ["", " ", "-", "\t", ",", ", ", "\n", "\r\n", "\u202f", "\u2009", "\u200b", "_", ";"]
# What format 1 was masked with.
FIRST_PATTERNS = [
    (r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+", "[email]"),
    (r"\d(?:[ .\-\x{a0}\x{2010}-\x{2015}]?\d){12,}", "[card]"),
    (r"[+(]{0,2}\d(?:(?:[ .\-\x{a0}\x{2010}-\x{2015}]|/|[()]){0,3}\d){6,}", "[phone]"),
]


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("mail a.b+c@example.co.uk!", "mail [email]!"),
        ("call +1 (555) 010-9999 or 555.010.9999", "call [phone] or [phone]"),
        ("appelez le 06\u202f12\u202f34\u202f56\u202f78", "appelez le [phone]"),
        ("電話は090-1234-5678です", "電話は[phone]です"),
        ("card 4111 1111 1111 1111, 4111-1111-1111-1111", "card [card], [card]"),
        ("amex 3782,822463,10005.", "amex [card]."),
        ("it is 4111 1111,1111,1111", "it is [phone]"),
        ("2 items for 19.99 at 10:30", "2 items for 19.99 at 10:30"),
        ("1,299.00 in 2025, 2026", "1,299.00 in 2025, 2026"),
        *((f"card {between.join(CARD)} ok", "card [card] ok") for between in SEPARATORS),
    ],
)
def test_contact_details_are_masked_before_they_are_stored(desk, text, stored):
    desk.ingest([("a", at(0), "customer", text)])
    assert desk.texts == [stored]


@settings(max_examples=200)
@given(
    st.lists(
        st.lists(st.sampled_from([*SEPARATORS, *"1+(./@a", "22", "4111", "b.co"]), max_size=24),
        min_size=20,
        max_size=20,
    )
)
def test_stored_text_masked_again_is_what_its_export_gives(pieces):
    raw = stored = pl.Series("text", ["".join(one) for one in pieces])
    for pattern, mask in FIRST_PATTERNS:
        stored = stored.str.replace_all(pattern, mask)
    assert masked(stored).to_list() == masked(raw).to_list() == masked(masked(raw)).to_list()


def test_attributes_are_masked_and_ids_dates_and_amounts_are_not(desk):
    kept = {
        "team": "8100000000012",
        "agent_id": "910000000021",
        "customer_id": "jo@example.com",
        "brand_id": "360001234567",
        "order_number": "20250310001",
        "whatsapp_opt_in": "yes",
        "cohort": "2025-03-10",
        "share": "1234.5678",
        "app_version": "10.15.7.1234",
    }
    rows = [
        ("a", 1, "refund 4111 1111 1111 1111", 1_250_000, *kept.values()),
        ("b", 1, "4111111111111111", 40, *kept.values()),
        ("c", 1, "from jo@example.com", 75, *kept.values()),
    ]
    desk.rate(*rows, columns=("rating", "contact_reason", "revenue", *kept))
    assert desk["topic"] == ["refund [card]", "[card]", "from [email]"]
    assert desk["revenue"] == ["1250000", "40", "75"]
    assert desk.sessions.select(*kept).unique().rows() == [tuple(kept.values())]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("pan", ["ABCDE1234F"] * 30),
        ("msisdn", [f"4477009001{n:02}" for n in range(30)]),
        ("WhatsApp", [f"+44 7700 9001{n:02}" for n in range(30)]),
        ("end_user", ["Ilka"] * 30),
        ("passenger", ["Ilka Moss"] * 30),
        ("nummer", [f"4915112345{n:02}" for n in range(30)]),
        ("mitglied", [f"Ilka Mo{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(30)]),
    ],
)
def test_a_column_about_people_is_not_kept(desk, header, values):
    rows = [(f"s{n}", 5, value, "New York", "yes") for n, value in enumerate(values)]
    desk.rate(*rows, columns=("rating", header, "city", "member"))
    assert header.lower() not in desk.sessions
    assert {"city", "member"} <= set(desk.sessions.columns)


@pytest.mark.parametrize(
    ("name", "text", "stored"),
    [
        ("Ilka Moss", "I am ilka moss. ILKA's mossy lawn", "I am [name]. [name]'s mossy lawn"),
        ("Zoë O'Brien-Kay", "Hi Zoe, Ms Brien-Kay", "Hi [name], Ms [name]"),
        ("Will van Dam", "Will, the van will come", "[name], the van will come"),
        ("Don Lund", "Don't go, Don", "Don't go, [name]"),
        ("王小明", "你好小明。我是王小明先生", "你好[name]。我是[name]先生"),
        ("Visitor 81723", "Hello visitor", "Hello visitor"),
    ],
)
def test_a_participants_name_is_masked_in_their_chat_alone(desk, name, text, stored):
    rows = [("a", at(0), "customer", text, name), ("b", at(0), "customer", text, "")]
    desk.ingest(rows, header=[*CHAT_HEADER, "Customer Name"])
    assert desk.texts == [stored, text]


def test_names_from_another_file_reach_stored_text_and_the_old_export_adds_nothing(desk):
    rows = [("a", at(0), "agent", "Hello Ilka, Noor here"), ("b", "", "agent", "Bye Ilka")]
    desk.ingest(rows[:1], rows[1:])
    people = [(session, 5, "Ilka Moss", "Noor") for session in "ab"]
    desk.rate(*people, columns=("rating", "end_user", "agent"))
    assert desk.texts == ["Hello [name], [name] here", "Bye [name]"]
    versions = desk.versions
    assert desk.ingest(rows[:1], rows[1:]).messages_merged == 2
    assert desk.versions == versions


def test_a_bots_name_and_a_flag_are_nobodys_name(desk):
    rows = [("a", at(0), "bot", "Yes, Billing Helper here", "Billing Helper", "Yes")]
    desk.ingest(rows, header=[*CHAT_HEADER, "sender_name", "member"])
    assert desk.texts == [rows[0][3]]


def test_only_an_id_that_is_a_contact_address_is_published_under_a_pseudonym(desk):
    private = ["jo@example.com", "+44 7700 900123", "07700900123", "555-010-9999", "Ilka Moss"]
    plain = ["C0001", "910000000021", "0010012345", "7700123.a1Kd93LmQ"]
    desk.ingest(chat("+447700900123"))
    desk.rate(
        *((f"s{n}", 5, it) for n, it in enumerate(private + plain)),
        columns=("rating", "customer_id"),
    )
    with transaction(desk.workspace.store) as store:
        pseudonyms = Pseudonyms(store, desk.workspace.settings)
    published = pseudonyms.applied(desk.sessions)
    assert desk["customer_id"] == [None, *private, *plain]
    customers = published["customer_id"].drop_nulls()
    assert customers.head(5).str.starts_with("private-").all()
    assert (customers.n_unique(), customers.tail(4).to_list()) == (9, plain)
    assert published["session_id"][0].startswith("private-")
    assert pseudonyms.applied(published).equals(published)
