import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.producers.importers import json_files, json_stream
from nightfold.producers.importers.items import BadRow
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Event
from tests.importers.reading import events, ids, items, jsonl, outline, said

CHAT = [{"role": "user", "content": "I live in Köln."}, {"role": "assistant", "content": "Noted."}]
SAID = [("user", "I live in Köln."), ("assistant", "Noted.")]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def test_our_own_event_is_read_as_publish_would_read_it():
    event = {
        "event_id": "e1",
        "tenant": "acme",
        "user_id": "USER_A",
        "session_id": "s1",
        "agent_id": "meals",
        "role": "user",
        "speaker": "Emma",
        "content": [{"type": "text", "text": "I'm allergic to peanuts."}],
        "timestamp": "2026-03-02T10:00:00+01:00",
        "metadata": {"channel": "web"},
        "mood": "calm",
    }
    assert events(jsonl(event, event)) == [Event.model_validate(event)] * 2


def test_options_name_only_the_rows_that_name_no_user_or_tenant():
    found = events(jsonl({"user_id": "jonas", "tenant": "own", "content": "a"}, {"content": "b"}), tenant="acme")
    assert [event.scope for event in found] == [("own", "jonas"), ("acme", "emma")]


def test_bad_lines_are_reported_without_their_text_while_the_rest_goes_on():
    secret = "sk-live-4f9a8b7c6d5e"
    text = jsonl(
        f"garbage {secret}",
        {"user_id": "a", "content": "one"},
        f'{{"user_id": "a", "content": "{secret}',
        "",
        {"user_id": "a", "content": secret, "role": secret},
        {"user_id": "a", "content": secret, "timestamp": secret},
        {"user_id": "a", "content": {"key": secret}},
        {"user_id": "a", "content": secret, "sesion_id": "s"},
        {"user_id": "a"},
        {"content": secret},
        "42",
        "[" * 5000,
        {"user_id": "a", "content": "two"},
    )
    assert outline(text, user_id=None) == [1, "one", 3, 5, 6, 7, 8, 9, 10, 11, 12, "two"]
    reasons = {item.place.line: item.reason for item in items(text, user_id=None) if isinstance(item, BadRow)}
    assert secret not in str(reasons)
    assert "did you mean 'session_id'" in reasons[8]
    assert "--user" in reasons[10]


def test_a_file_that_names_no_user_is_one_error():
    with pytest.raises(InvalidInputError, match="Pass --user"):
        items(CHAT, user_id=None)


@pytest.mark.parametrize(
    "content",
    [
        CHAT,
        json.dumps(CHAT),
        {"model": "m", "messages": CHAT},
        {"data": {}, "history": CHAT},
        [{"messages": CHAT}],
        [CHAT],
        jsonl(*CHAT),
        jsonl({"messages": CHAT[:1]}, {"messages": CHAT[1:]}),
        "\n".join(json.dumps(message, indent=2) for message in CHAT),
        f"```json\n// exported today\n{json.dumps(CHAT, indent=1)[:-1]},]\n```",
        [{"Sender": "Human", "Text": "I live in Köln."}, {"Sender": "BOT", "Text": "Noted."}],
        [{"type": "human", "data": {"content": "I live in Köln."}}, {"type": "ai", "data": {"content": "Noted."}}],
        [
            {"lc": 1, "type": "constructor", "kwargs": {"type": "human", "content": "I live in Köln."}},
            {"type": "ai", "content": "Noted.", "tool_calls": []},
        ],
        [CHAT[0], {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}, CHAT[1]],
        [{"conversations": [{"from": "human", "value": "I live in Köln."}, {"from": "gpt", "value": "Noted."}]}],
        [{"text": "I live in Köln.", "isUser": True}, {"text": "Noted.", "isUser": False}],
        {"message": "ok", "data": CHAT},
        [{"prompt": "I live in Köln.", "response": "Noted."}],
    ],
)
def test_message_lists_in_their_many_shapes(content):
    assert said(content) == SAID


def test_a_list_takes_its_user_and_session_from_the_object_around_it_even_if_named_later():
    found = events({"messages": CHAT, "userId": "jonas", "id": "c7", "created_at": "2026-03-02T10:00:00Z"})
    assert {(e.user_id, e.session_id, str(e.timestamp.date())) for e in found} == {("jonas", "c7", "2026-03-02")}


def test_conversations_without_ids_stay_apart_even_if_they_open_alike():
    system = {"role": "system", "content": "Be brief."}
    found = events([{"messages": [system, *CHAT]}, {"messages": [system, *CHAT]}])
    sessions = [event.session_id for event in found if event.role != "system"]
    assert sessions[0] == sessions[1] != sessions[2] == sessions[3]
    assert len({event.event_id for event in found}) == 6


@pytest.mark.parametrize("message", [{"history": [], "text": "Hi"}, {"data": [{"n": 1}], "content": "Hi"}])
def test_a_message_with_a_list_of_its_own_is_still_a_message(message):
    assert outline(message) == outline([message]) == ["Hi"]


def test_a_date_beside_the_timestamp_is_kept_as_metadata():
    assert events([{"content": "Hi", "timestamp": "2026-03-02", "date": "due soon"}])[0].metadata == {
        "date": "due soon"
    }


def test_a_broken_element_costs_only_itself():
    text = json.dumps({"messages": [{"content": word} for word in ("one", "two", "three")]}, indent=2)
    assert outline(text.replace('"two"', '"two" oops')) == ["one", 7, "three"]


@pytest.mark.parametrize("broken", ['{"content": "two},', '{"content": "two",', "{content: two},"])
def test_a_broken_line_of_an_array_does_not_take_the_next(broken):
    one, bad, three = outline(f'[\n{{"content": "one"}},\n{broken}\n{{"content": "three"}}\n]')
    assert (one, type(bad), three) == ("one", int, "three")


def test_what_is_mended_in_json_is_left_alone_in_its_texts():
    assert outline('[\n {"content": "NaN ,] \\" ,}", "n": NaN,},\n]') == ['NaN ,] " ,}']


@pytest.mark.parametrize("name", ["created_at", "time", "ts"])
def test_a_turn_is_dated_by_any_usual_name_and_else_undated(name):
    dated, undated = events([{"content": "a", name: 1772452800}, {"content": "b"}])
    assert (dated.timestamp.isoformat(), dated.undated, undated.undated) == ("2026-03-02T12:00:00+00:00", False, True)


def test_a_cut_off_file_gives_what_it_holds_and_says_so():
    *good, bad = items(json.dumps({"messages": CHAT})[:-12])
    assert [item.event.content for item in good] == ["I live in Köln."]
    assert "nothing after this could be read" in bad.reason


def test_half_an_emoji_and_nan_do_not_stop_an_import():
    (event,) = events(r'[{"content": "cut \udc00 here", "weight": NaN}]')
    assert (event.content, event.metadata) == ("cut \ufffd here", {})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(VALUES, max_size=6), st.sampled_from([None, 0, 2]), st.integers(1, 40))
def test_the_cursor_agrees_with_the_standard_library_wherever_the_reads_end(values, indent, chunk):
    text = json.dumps(values, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_PIECE", chunk)
        cursor = json_stream.Cursor(io.StringIO(text))
        assert cursor.peek() == "start_array"
        assert [value.data for value in cursor.elements()] == values
    assert cursor.line == text.count("\n") + 1


def test_a_large_wrapped_list_on_one_line_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "_LOOK_AHEAD", 10_000)
    path = tmp_path / "large.json"
    path.write_text(json.dumps({"messages": [{"content": f"{n}{'x' * 20_000}"} for n in range(1000)]}))
    events(CHAT)
    progress = []
    tracemalloc.start()
    count = sum(1 for _ in read_file(path, ImportOptions(user_id="emma"), lambda *pair: progress.append(pair)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size = path.stat().st_size
    assert count == 1000
    assert peak < size / 3
    assert progress == sorted(progress)
    assert progress[0][0] < size / 10
    assert progress[-1] == (size, size)


class TestIds:
    ROWS = ({"content": "yes"}, {"content": "no"}, {"content": "yes"})

    def test_the_same_words_twice_are_two_events(self):
        assert len(set(ids(jsonl(*self.ROWS)))) == 3

    @pytest.mark.parametrize(
        "changed",
        [
            jsonl(*ROWS).encode("utf-16"),
            jsonl(*ROWS, {"content": "yes"}),
            jsonl({"content": "newest first"}, *ROWS),
            jsonl(ROWS[0], "{broken", "", *ROWS[1:]),
            list(ROWS),
            "text\nyes\nno\nyes\n",
        ],
    )
    def test_they_survive_changes_around_a_row(self, changed):
        assert set(ids(jsonl(*self.ROWS))) <= set(ids(changed))

    @pytest.mark.parametrize(
        "other", [{"session_id": "s"}, {"role": "assistant"}, {"speaker": "Jo"}, {"timestamp": "2026-01-01"}]
    )
    def test_the_same_words_elsewhere_are_another_event(self, other):
        assert ids([{"content": "yes"}]) != ids([{"content": "yes"} | other])

    def test_they_survive_an_editor(self):
        assert ids({"messages": [{"content": "It's Köln - yes"}]}) == ids(
            {"messages": [{"content": "It’s\u00a0Ko\u0308ln – yes\0"}]}
        )

    def test_row_numbers_of_two_files_do_not_collide(self):
        assert ids([{"id": 1, "content": "a"}]) != ids([{"id": 1, "content": "b"}])

    def test_they_do_not_depend_on_the_options(self):
        log = "[2026-03-02 10:00] Emma: Hello\n[2026-03-02 10:01] Max: Hi\n"
        assert ids(log) == ids(log, timezone="Asia/Shanghai", me="Emma", assistants=("Max",))

    def test_they_stay_the_same_from_one_release_to_the_next(self):
        assert ids(jsonl({"user_id": "a", "content": "hi"})) == ["6661f6d555f44eea8be04228c082043c"]
