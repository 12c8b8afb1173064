import io
import json
import zipfile

import pytest

from nightfold.producers.importers.items import BadRow, ImportedEvent, ImportedFact
from nightfold.schemas.errors import InvalidInputError
from tests.importers.reading import events, ids, items, said

NOON = 1772452800


def node(parent, role, *parts, at=None, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": at, **fields}}


CHATGPT = {
    "title": "Dinner",
    "conversation_id": "c1",
    "create_time": NOON,
    "current_node": "answer",
    "mapping": {
        "answer": node("result", "assistant", "Try dal."),
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "Profile", metadata={"is_visually_hidden_from_conversation": True}),
        "typo": node("hidden", "user", "I'm vgean.", at=NOON + 1),
        "edited": node(
            "hidden",
            "user",
            {"content_type": "image_asset_pointer", "asset_pointer": "file-service://x"},
            {"content_type": "audio_transcription", "text": "Listen."},
            "I'm vegan.",
            kind="multimodal_text",
            at=NOON + 2.5,
        ),
        "thought": node("edited", "assistant", "Hmm", kind="thoughts"),
        "recap": node("thought", "assistant", "Thought for 2 s", kind="reasoning_recap"),
        "call": node("recap", "assistant", "vegan dinner", recipient="web"),
        "result": node("call", "tool", "Ten recipes"),
    },
}
CHATGPT_SAID = [("user", "Listen.\nI'm vegan."), ("assistant", "Try dal.")]
CLAUDE = {
    "uuid": "k1",
    "name": "Move",
    "chat_messages": [
        {"uuid": "m1", "sender": "human", "text": "I moved to Graz.", "created_at": "2026-03-02T23:30:00Z"},
        {
            "uuid": "m2",
            "sender": "assistant",
            "text": "Where is that? Welcome!",
            "content": [
                {"type": "thinking", "thinking": "Where is that?"},
                {"type": "tool_use", "name": "map", "input": {}},
                {"type": "tool_result", "content": [{"type": "text", "text": "Austria"}]},
                {"type": "text", "text": "Welcome!"},
            ],
        },
        {"uuid": "m3", "sender": "human", "text": "", "content": [], "files": [{"file_name": "a.png"}]},
    ],
}
CLAUDE_SAID = [("user", "I moved to Graz."), ("assistant", "Welcome!")]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return buffer.getvalue()


@pytest.mark.parametrize(("conversation", "expected"), [(CHATGPT, CHATGPT_SAID), (CLAUDE, CLAUDE_SAID)])
def test_the_zip_the_json_and_one_conversation_are_the_same_events(conversation, expected):
    archive = zipped({"export/conversations.json": [conversation], "users.json": [{"text": "x"}], "chat.html": "<p>"})
    forms = [conversation, [conversation], {"conversations": [conversation]}, archive]
    assert [said(form) for form in forms] == [expected] * 4
    assert len({tuple(ids(form)) for form in forms}) == 1


def test_chatgpt_turns_have_their_conversation_and_time():
    asked, answered = events(CHATGPT)
    assert (asked.session_id, asked.metadata) == ("c1", {"title": "Dinner"})
    assert asked.timestamp.isoformat() == "2026-03-02T12:00:02.500000+00:00"
    assert answered.timestamp >= asked.timestamp


def test_without_a_current_node_the_newest_branch_is_followed_to_its_end():
    assert said(CHATGPT | {"current_node": None}) == CHATGPT_SAID


def test_citations_go_and_the_names_in_widgets_stay():
    marked = (
        '\ue203\ue200entity\ue202["city","Graz",0]\ue201 is old\ue204 \ue200cite\ue202turn0news2\ue201.【3†source】'
    )
    assert said({"mapping": {"a": node(None, "assistant", marked)}}) == [("assistant", "Graz is old.")]


def test_a_loop_of_parents_ends():
    mapping = {"a": node("b", "user", "A"), "b": node("a", "assistant", "B")}
    assert said({"current_node": "b", "mapping": mapping}) == [("user", "A"), ("assistant", "B")]


def test_claude_leaves_out_a_branch_that_was_edited_away():
    def message(name, parent):
        return {"uuid": name, "parent_message_uuid": parent, "sender": "human", "text": name}

    messages = [message("first", "0"), message("typo", "first"), message("edit", "first"), message("last", "edit")]
    assert [text for _, text in said({"chat_messages": messages})] == ["first", "edit", "last"]


def test_times_in_utc_move_to_the_speakers_own_day():
    assert events(CLAUDE, timezone="Europe/Vienna")[0].timestamp.isoformat() == "2026-03-03T00:30:00+01:00"


def test_a_later_export_repeats_the_ids_of_an_earlier_one():
    grown = CLAUDE | {"name": "Renamed", "chat_messages": [*CLAUDE["chat_messages"], {"sender": "human", "text": "Hi"}]}
    assert ids([CHATGPT, grown])[2:4] == ids([CLAUDE])


def test_a_bad_message_is_found_by_member_line_and_number():
    broken = CLAUDE | {"chat_messages": [*CLAUDE["chat_messages"], {"text": "who?"}]}
    found = items(zipped({"conversations-000.json": [CHATGPT], "conversations-001.json": [broken]}))
    assert len(found) == 5
    assert str(found[-1]) == "conversations-001.json, line 1, message 4: the message lacks its sender"


def test_any_other_archive_is_read_member_by_member():
    found = items(zipped({"a.csv": "text\nHello".encode("utf-16"), "b.txt": "Read me.", "__MACOSX/._a.csv": b"\0"}))
    assert found[0].event.content == "Hello"
    assert [str(item.place) for item in found[1:] if isinstance(item, BadRow)] == ["b.txt"]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (zipped({"conversations.json": [CHATGPT]})[:-40], "Cannot unpack"),
        (zipped({"photo.png": b"x"}), "holds no JSON"),
        (zipped({"[Content_Types].xml": "<x/>"}), "Save it as CSV"),
    ],
    ids=["cut off", "no text", "workbook"],
)
def test_an_unusable_archive_says_why(archive, message):
    with pytest.raises(InvalidInputError, match=message):
        items(archive)


class TestMem0:
    MEMORY = {  # noqa: RUF012
        "id": "7f1",
        "memory": "Is vegan",
        "hash": "abc",
        "metadata": {"topic": "food"},
        "created_at": "2026-01-05T09:00:00-08:00",
        "updated_at": None,
        "user_id": "alice",
        "agent_id": "meals",
        "run_id": None,
    }

    @pytest.mark.parametrize("content", [{"results": [MEMORY], "relations": []}, [MEMORY]])
    def test_a_memory_is_a_fact(self, content):
        (fact,) = items(content)
        assert (fact.text, fact.scope, fact.at.isoformat()) == (
            "Is vegan",
            ("default", "alice"),
            self.MEMORY["created_at"],
        )
        assert fact.metadata == {"topic": "food", "agent_id": "meals"}

    def test_an_updated_memory_is_a_new_fact_of_a_later_time(self):
        updated = self.MEMORY | {"memory": "Eats fish", "updated_at": "2026-02-01T00:00:00Z"}
        first, again, later = items([self.MEMORY, self.MEMORY, updated])
        assert first.id == again.id != later.id
        assert later.at.month == 2


def test_our_own_export_also_gives_its_turns_and_remembered_facts_in_plain_form(memory):
    turn = {"user_id": "jo", "session_id": "s", "content": "I live in Graz.", "timestamp": "2026-03-02T10:00:00Z"}
    memory.wait(memory.publish([turn | {"event_id": "e1"}]))
    memory.remember("I play the cello.", user_id="jo", metadata={"by": "hand"})
    found = items(memory.export(user_id="jo").model_dump_json())
    (event,) = [item.event for item in found if isinstance(item, ImportedEvent)]
    (fact,) = [item for item in found if isinstance(item, ImportedFact)]
    assert event.model_dump(mode="json", exclude_defaults=True) == turn | {"event_id": "e1"}
    assert (fact.text, fact.scope.user_id, fact.metadata) == ("I play the cello.", "jo", {"by": "hand"})
