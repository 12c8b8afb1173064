import pytest

from tests.importers.reading import events, outline, said


@pytest.mark.parametrize(
    "line",
    [
        "[2026-03-17 22:05] Emma: See you at 10:30: sharp",
        "[17.03.26, 22:05:00] Emma: See you at 10:30: sharp",
        "\u200e[3/17/26, 10:05:00\u202fPM] Emma: See you at 10:30: sharp",
        "17/03/2026, 22:05 - Emma: See you at 10:30: sharp",
        "2026-03-17T22:05:00Z <Emma> See you at 10:30: sharp",
        "【2026年3月17日 晚上10:05】Emma：See you at 10:30: sharp",
        "\x1b[32m[1773785100]\x1b[0m Emma: See you at 10:30: sharp",
        "Chat with Emma\nExported: today\n\n--- Tuesday, 17 March 2026 ---\n[22:05] Emma: See you at 10:30: sharp",
    ],
)
def test_the_forms_of_a_line(line):
    (event,) = events(line)
    assert (event.speaker, event.role, event.content) == ("Emma", "user", "See you at 10:30: sharp")
    assert event.timestamp.isoformat() == "2026-03-17T22:05:00+00:00"


def test_lines_without_a_time_continue_the_turn():
    more = 'Note: this\n\n[1] Smith: a book\n{"a": 1}\n2026-04-01\ntext'
    assert outline(f"[2026-03-17 10:00] Emma: First\n{more}\n[2026-03-17 10:01] AI: Next") == [f"First\n{more}", "Next"]


def test_bad_lines_are_not_glued_to_the_turn_before():
    log = "[2026-03-17 10:00] Emma: a\n[2026-03-17 10:01] Max joined\n[soon] Emma: b\n[2026-02-30 10:02] Emma: c\n"
    assert outline(log + "[2026-03-17 10:03] Emma: d") == ["a", 2, 3, 4, "d"]


def test_who_is_who():
    log = "".join(f"[2026-03-17 10:00] {name}: Hi\n" for name in ("User", "Assistant", "Emma", "Max", "Claude"))

    def who(**options):
        return [(event.role, event.speaker) for event in events(log, **options)]

    assert who() == [("user", None), ("assistant", None), ("user", "Emma"), ("user", "Max"), ("assistant", None)]
    assert who(me="emma", assistants=("max",))[2:4] == [("user", None), ("assistant", "Max")]
    assert who(me="Claude")[4] == ("user", None)


def test_a_clock_without_a_day_is_kept_and_not_taken_for_today():
    (event,) = events("[00:01:23] Emma: Hello")
    assert (event.timestamp, event.metadata) == (None, {"time": "00:01:23"})


def test_a_log_without_times():
    log = "User: Plan dinner\nAssistant: Dal.\nNote: soak it\nNote: salt it\nUser: Thanks"
    assert said(log) == [
        ("user", "Plan dinner"),
        ("assistant", "Dal.\nNote: soak it\nNote: salt it"),
        ("user", "Thanks"),
    ]
    assert said("**You:** Hi\n\n**ChatGPT**: **Hello**") == [("user", "Hi"), ("assistant", "**Hello**")]
    assert [event.speaker for event in events("Emma: Hi\nMax: Hi\nEmma: Bye\nMax: Bye")] == ["Emma", "Max"] * 2
