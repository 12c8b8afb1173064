import pytest

from nightfold.schemas.errors import InvalidInputError
from tests.importers.reading import events, ids, items


def rows(*times):
    return [{"content": "Hi", "timestamp": time} for time in times]


def read(*times, **options):
    return [event.timestamp.isoformat() for event in events(rows(*times), **options)]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-02 15:04",
        "2026/03/02 15:04:00",
        "2026.03.02 15:04",
        "2.3.2026 15:04",
        "2. März 2026 um 15:04 Uhr",
        "Mo., 02.03.26, 15:04",
        "March 2nd, 2026 at 3:04 PM",
        "02-Mar-2026 15:04",
        "Mon, 02 Mar 2026 15:04:00 GMT",
        "2026年3月2日 星期一 下午3点04分",
        "２０２６-０３-０２ １５:０４",
        "20260302150400",
        1772463840,
        "1772463840000",
        1772463840000000000,
        46083.627777778,
        "46083,627777778",
    ],
)
def test_spellings_of_one_time(spelling):
    assert read(spelling) == ["2026-03-02T15:04:00+00:00"]


@pytest.mark.parametrize(
    ("spelling", "offset"),
    [
        ("2026-03-02T15:04:00+0530", "+05:30"),
        ("2026-03-02 15:04 CET", "+01:00"),
        ("2026/03/02 15:04 GMT+8", "+08:00"),
        ("Mon Mar 02 2026 15:04:00 GMT-0500 (Eastern Standard Time)", "-05:00"),
    ],
)
def test_an_offset_is_kept(spelling, offset):
    assert read(spelling, timezone="Asia/Tokyo") == [f"2026-03-02T15:04:00{offset}"]


def test_times_without_an_offset_follow_the_zone_and_its_summer_time():
    expected = ["2026-01-15T12:00:00+01:00", "2026-07-15T12:00:00+02:00"]
    assert read("2026-01-15 12:00", "2026-07-15 12:00", timezone="Europe/Berlin") == expected


def test_times_without_an_offset_are_local_and_their_ids_are_not(machine_zone):
    before = ids(rows("2026-07-15 12:00"))
    machine_zone("CET-1CEST,M3.5.0,M10.5.0/3")
    expected = ["2026-01-15T12:00:00+01:00", "2026-07-15T12:00:00+02:00", "2026-07-15T12:00:00+00:00"]
    assert read("2026-01-15 12:00", "2026-07-15 12:00", "2026-07-15T12:00Z") == expected
    assert ids(rows("2026-07-15 12:00")) == before


def test_an_abbreviation_of_several_zones_needs_the_option():
    assert "--timezone" in items(rows("2026-03-02 15:04 CST"))[0].reason
    assert read("2026-03-02 15:04 CST", timezone="Asia/Shanghai") == ["2026-03-02T15:04:00+08:00"]


@pytest.mark.parametrize(("later", "expected"), [("25/02/2026", "2026-02-01"), ("02/25/2026", "2026-01-02")])
def test_a_later_date_settles_the_order(later, expected):
    assert read(*["01/02/2026"] * 300, later)[0].startswith(expected)


@pytest.mark.parametrize("others", [[], ["25/02/2026", "02/25/2026"]])
def test_an_unsettled_order_stops_with_the_line_the_value_and_the_remedy(others):
    with pytest.raises(InvalidInputError, match=r"line 2: 01/02/2026 can be read .* --date-order"):
        read("01/02/2026", *others)


def test_the_option_settles_the_order_and_a_date_against_it_is_a_bad_row():
    first, second = items(rows("01/02/2026", "25/02/2026"), date_order="month-first")
    assert str(first.event.timestamp.date()) == "2026-01-02"
    assert second.reason == "25/02/2026 is not a month-first date"


@pytest.mark.parametrize(
    "value",
    [
        "yesterday",
        "March 2",
        "March 2026",
        "2026",
        12.5,
        True,
        {},
        "2026-13-01",
        "1.77246E+12",
        "0001-01-01T00:00+09:00",
    ],
)
def test_nothing_is_guessed(value):
    (bad,) = items(rows(value))
    assert bad.reason
