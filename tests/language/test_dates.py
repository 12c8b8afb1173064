from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.dates import find_dates, resolve_dates

WEDNESDAY = date(2026, 3, 11)


def written(text, today=WEDNESDAY):
    days = resolve_dates(text, today)
    return " ".join(str(first) if first == last else f"{first}..{last}" for first, last in days)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I ran yesterday", "2026-03-10"),
        ("the day after tomorrow", "2026-03-13"),
        ("last week", "2026-03-02..2026-03-08"),
        ("last weekend", "2026-03-07..2026-03-08"),
        ("I hiked this weekend", "2026-03-07..2026-03-08"),
        ("I will hike this weekend", "2026-03-14..2026-03-15"),
        ("next month", "2026-04-01..2026-04-30"),
        ("last year", "2025-01-01..2025-12-31"),
        ("last Friday", "2026-03-06"),
        ("last Wednesday", "2026-03-04"),
        ("I met her on Monday", "2026-03-09"),
        ("My exam is on Monday", "2026-03-16"),
        ("Friday next week", "2026-03-20"),
        ("three days ago", "2026-03-08"),
        ("a few days ago", "2026-03-06..2026-03-09"),
        ("in two days", "2026-03-13"),
        ("2 days from now", "2026-03-13"),
        ("in the past two weeks", "2026-02-25..2026-03-11"),
        ("my flight is on March 3", "2026-03-03"),
        ("due april 14", "2026-04-14"),
        ("Friday, March 20th", "2026-03-20"),
        ("on 7 May, 2023", "2023-05-07"),
        ("June 3-5, 2025", "2025-06-03..2025-06-05"),
        ("in May 2023", "2023-05-01..2023-05-31"),
        ("We married in August", "2025-08-01..2025-08-31"),
        ("We will marry in October", "2026-10-01..2026-10-31"),
        ("last summer", "2025-06-01..2025-08-31"),
        ("since 2019", "2019-01-01..2019-12-31"),
        ("at 2026-01-05T10:00:00Z", "2026-01-05"),
        ("3/4/2026 and 25/4/2026", "2026-03-04 2026-04-25"),
        ("February 29", "2028-02-29"),
        ("vorgestern", "2026-03-09"),
        ("Morgen fliege ich", "2026-03-12"),
        ("heute Morgen", "2026-03-11"),
        ("letzte Woche", "2026-03-02..2026-03-08"),
        ("nächsten Dienstag", "2026-03-17"),
        ("vor zwei Monaten", "2026-01-01..2026-01-31"),
        ("am 3. März 2025", "2025-03-03"),
        ("am 3.4.", "2026-04-03"),
        ("3.4.2026", "2026-04-03"),
        ("vom 3. bis 5. Mai", "2026-05-03..2026-05-05"),
        ("im Mai", "2026-05-01..2026-05-31"),
        ("我昨天去了医院", "2026-03-10"),
        ("大后天", "2026-03-14"),
        ("下周一上午九点", "2026-03-16"),
        ("上个月", "2026-02-01..2026-02-28"),
        ("下个月5号", "2026-04-05"),
        ("三天前", "2026-03-08"),
        ("两个月后", "2026-05-01..2026-05-31"),
        ("去年", "2025-01-01..2025-12-31"),
        ("去年十二月", "2025-12-01..2025-12-31"),
        ("生日是6月25号", "2026-06-25"),
        ("2024年04月05日", "2024-04-05"),
        ("三月二十一日", "2026-03-21"),
    ],
)
def test_resolves(text, expected):
    assert written(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I may go, and this may help",
        "I swim on Mondays and every Friday",
        "April is my sister",
        "I built it in two days",
        "February 30, 2026",
        "version 1.2.3 costs 2000 euros",
        "order INV-2024-01-15-7",
        "Guten Morgen! Ich laufe jeden Montag und dienstags.",
        "我每周三游泳，一周三次",
        "持续时间是三个月",
        "以前天天跑步",
    ],
)
def test_finds_no_date(text):
    assert written(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "am 3/4/2027",
        "Zahnarzt am 3/4/27",
        "Ich habe am 03/04/2027 einen Termin.",
        "Die Hochzeit ist am 3-4-2027.",
        "Tengo una cita el 3/4/2027.",
        "Me caso el 3/4/2027",
        "On déménage le 3/4/2027.",
        "Mon vol part le 3/4/2027",
        "A minha consulta é no dia 3/4/2027.",
        "Parto il 3/4/2027",
        "Mijn afspraak is op 3-4-2027.",
        "We verhuizen op 3/4/2027",
        "Mam wizytę 3/4/2027.",
        "Я переезжаю 3/4/2027.",
        "3/4/2027 tarihinde taşınıyorum.",
        "She wrote to the whole team, and this is what it said. Wir sehen uns dann bei der Feier am 3/4/2027.",
        "My flight is on 4/3/2027.",
        "I met José on 4/3/2027",
        "José lands in Los Angeles on 4/3/2027",
        "Dentist on 4/3/2027",
        "due 9 am 4/3/2027",
        "The lease ends 4-3-2027.",
        "我的航班是4/3/2027",
        "予約は4/3/2027です",
        "예약은 4/3/2027 입니다",
    ],
)
def test_numbers_are_read_in_the_order_of_their_language(text):
    assert written(text) == "2027-04-03"


def test_without_a_language_only_a_date_that_has_one_reading_is_read():
    assert written("3/4/2027") == written("Kickoff 3/4/2027") == ""
    assert written("25/4/2027, 4/26/2027, 5/5/2027") == "2027-04-25 2027-04-26 2027-05-05"


def test_a_very_long_text_is_searched_at_both_ends():
    text = "It began yesterday. " + "On 5 May 2020 it rained. " * 20_000 + "It ends tomorrow."
    mentions = find_dates(text, WEDNESDAY)
    assert {text[slice(*mention.span)] for mention in mentions} == {"yesterday", "5 May 2020", "tomorrow"}
    assert len(mentions) < 1500


def test_a_mention_has_its_span_and_says_whether_it_is_relative():
    text = "İzmir was yesterday, Rome is on May 3."
    assert [(text[slice(*m.span)], m.relative) for m in find_dates(text, WEDNESDAY)] == [
        ("yesterday", True),
        ("May 3", False),
    ]


PIECES = (
    "last next in ago 999 31 0 feb 2199 years week monday vor den letzten tagen 3. 下 周 月 年 前 几 号 去 ٣ / - of"
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=8), st.sampled_from(["", " "]), st.dates())
def test_any_text_on_any_day_gives_ordered_ranges(pieces, joint, today):
    assert all(first <= last for first, last in resolve_dates(joint.join(pieces), today))
