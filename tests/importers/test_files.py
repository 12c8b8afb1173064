import gzip
import io
import json
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.producers.importers import lines
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file
from nightfold.schemas.base import parse
from nightfold.schemas.errors import InvalidInputError
from tests.importers.reading import items, jsonl, outline
from tests.importers.test_chat_apps import DISCORD, MESSENGER, SLACK_DAY, TELEGRAM
from tests.importers.test_exports import CHATGPT, CLAUDE, zipped


@pytest.mark.parametrize("others", [0, 30])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("我对花生过敏，住在上海。", "gb18030"),
        ("Größe – “schön”", "cp1252"),
        ("我对花生过敏" * 50, "utf-16"),
        ("Mieszkam w Łodzi.", "cp1250"),
        ("Łódź to moje miasto.", "cp1250"),
        ("My sister has worked at a bank downtown for years but I live in Łódź and walk the dog there.", "cp1250"),
        ("Ich wohne in München.", "mac-roman"),
        ("Schöne Grüße aus Köln.", "cp850"),
        ("I can’t eat peanuts and my sister won’t cook.", "cp1252"),
        ("저는 서울에 삽니다", "cp949"),
        ("Я живу в Москве", "cp1251"),
        ("東京に住んでいます", "shift_jis"),
    ],
)
def test_encodings_are_recognised_even_among_english_rows(text, encoding, others):
    table = "role,text\n" + "user,I walk the dog in the morning.\n" * others + f"user,{text}\n"
    assert outline(table.encode(encoding))[-1] == text


def test_a_code_page_is_found_even_far_into_the_file_and_the_guess_is_told(caplog):
    assert outline(f"role,text\nuser,{'I walk the dog. ' * 12_000}\nuser,Köln\n".encode("cp1252"))[1] == "Köln"
    assert [record.encoding for record in caplog.records] == ["cp1252"]


def test_a_rare_code_page_can_be_named():
    assert outline("role,text\nuser,Grüße\n".encode("cp500"), encoding="cp500") == ["Grüße"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("line_end", ["", "\r\n"])
@pytest.mark.parametrize(
    "text", ["role,text\r\nuser,Köln", '{"text": "Köln"}', '[{"text": "Köln"}]', "[2026-03-17 10:00] Emma: Köln"]
)
def test_a_ctrl_z_at_the_end_is_no_text(text, line_end, encoding):
    assert outline(f"{text}{line_end}\x1a".encode(encoding)) == ["Köln"]


def test_llamaindex_messages():
    assert (
        items([{"role": "user", "blocks": [{"block_type": "text", "text": "Hi"}]}])[0].event.content[0]["text"] == "Hi"
    )


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ('{"content": "', "a"),
        ('[{"content": ', "1"),
        ('{"content": "Hi"}\n{"content": "', "a"),
        ("role,text\nuser,", "a"),
        ("[2026-03-17 10:00] Emma: ", "a"),
        ("[2026-03-17 10:00] Emma: ", "a\n"),
    ],
)
def test_an_endless_row_in_an_archive_is_refused_before_it_is_read(start, repeated, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_ROW", 500_000)
    archive = zipped({"chat.txt": start + repeated * 20_000_000})
    tracemalloc.start()
    with pytest.raises(InvalidInputError, match=r"line \d: a row is longer than 500,000 characters"):
        items(archive)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000_000


def test_damaged_bytes_cost_one_row():
    content = jsonl({"content": "Grüße"}, {"content": "cut ?"}, {"content": "好"}).encode().replace(b"?", b"\xe5")
    assert outline(content, encoding="utf-8") == ["Grüße", 2, "好"]
    assert outline(jsonl({"content": "Grüße"}).encode() * 100 + content)[-3:] == ["Grüße", 102, "好"]


def test_an_unsure_guess_is_refused():
    with pytest.raises(InvalidInputError, match="--encoding"):
        items("role,text\nuser,У меня аллергия на арахис.\nuser,Я живу в Москве".encode()[:-1] + b"\nuser,Hi\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (gzip.compress(json.dumps(CHATGPT).encode(), mtime=0), "gzip"),
        (bytes(range(256)), "not text"),
        (b"Dear diary, today it rained.", "not recognised"),
        (b"[]", "no one's words"),
        (b"role,text\n", "no one's words"),
        (b"14/03/2026, 09:00 - Ravi: <Media omitted>", "no one's words"),
        (b"a,b\n1,2\n", "names a content, text or message column"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(content, message):
    with pytest.raises(InvalidInputError, match=message):
        items(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidInputError, match=r"Cannot read .*gone\.json: No such file"):
        list(read_file(tmp_path / "gone.json", ImportOptions()))


def test_the_format_can_be_named():
    assert outline("[1, 2]\n" + jsonl({"content": "Hi"}), format="jsonl") == [1, 1, "Hi"]


def test_standard_input(monkeypatch):
    piped = "[01/02/2026 10:00] Emma: a\n[25/02/2026 10:00] Emma: b\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert [item.event.timestamp.day for item in read_file(Path("-"), ImportOptions(user_id="emma"))] == [1, 25]


@pytest.mark.parametrize("options", [{"timezone": "Mars/Olympus"}, {"timezone": "../x"}, {"encoding": "base64"}])
def test_bad_options_are_named(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        parse(ImportOptions, options)


def spoiled(value, data):
    """The value with one of its parts replaced by one of another type."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 9)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        copy[key] = spoiled(value[key], data)
        return copy
    return data.draw(st.sampled_from([None, True, 0, -1.5, 10**30, "", "\ud800", [], [[]], [None], {}, {"a": {}}]))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
def test_no_misshapen_record_crashes_the_import(data):
    fields = {"user_id": "a", "session_id": "s", "timestamp": 1772452800, "date": "x", "metadata": {}, "id": 1}
    message = fields | {"role": "user", "author": {"name": "Jo"}, "content": "Hi", "attachments": [], "type": "human"}
    own = {
        "exported_at": "x",
        "memories": [{"kind": "episode", "valid_from": 1772452800, "text": "Hi", "event_ids": []}],
    }
    shapes = [CHATGPT, CLAUDE, message, fields | {"memory": "Hi"}, fields | {"messages": [message]}, own]
    shapes += [DISCORD, TELEGRAM, MESSENGER, SLACK_DAY]
    found = items([spoiled(data.draw(st.sampled_from(shapes)), data), {"content": "last"}])
    assert found[-1].event.content == "last"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'{}[]",:;\n\t -/.é\0', "text", "role", "User", "2026", "03", "10:00", "messages"])))
def test_no_text_crashes_the_import(pieces):
    for start in ("", "time,text\n", "[10:00] A: b\n[", '{"messages": ['):
        with suppress(InvalidInputError):
            assert all(item.place.line for item in items(start + "".join(pieces)))
