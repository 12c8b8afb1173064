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
