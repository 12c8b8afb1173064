"""Nothing is called stored or erased unless it is so."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

import nightfold
from nightfold.consumers.indexing import CachingEncoder
from nightfold.consumers.worker import Worker
from nightfold.engine.doctor import examine
from nightfold.schemas.errors import ConflictError, InvalidInputError
from tests.faults.rig import until
from tests.talk import USER, cli, event, fact_with, facts, say, texts


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def turns(memory, **where):
    return [row.text for row in memory.turns(user_id=USER, last=100, **where)]


@pytest.fixture
def put_back(tmp_path):
    """A folder in which one file is older than the other."""

    def make(name):
        with nightfold.connect(tmp_path / "data") as memory:
            say(memory, "one")
        shutil.copy(tmp_path / "data" / name, tmp_path / name)
        with nightfold.connect(tmp_path / "data") as memory:
            receipt = memory.publish([event(text, 1) for text in ("two", "three", "four")])
        shutil.copy(tmp_path / name, tmp_path / "data" / name)
        return tmp_path / "data", receipt

    return make


def test_an_older_log_takes_new_turns_and_erasures(put_back):
    folder, earlier = put_back("log.db")
    with nightfold.connect(folder) as memory:
        assert [incident.kind for incident in memory.status().incidents] == ["log_went_back"]
        assert statuses(say(memory, "five", day=2)) == ["stored"]
        assert statuses(memory.outcomes(earlier)) == ["stored"] * 3
        assert memory.erase(user_id=USER).counts == {"episode": 5}
        assert turns(memory) == []
    assert cli("status", "--data", folder).returncode == 1
    (failure,) = (finding for finding in examine(memory.settings) if finding.status == "failed")
    assert "log_went_back" in failure.message
    assert "Acknowledged: log_went_back." in cli("acknowledge", "--data", folder).stdout
    assert cli("status", "--data", folder).returncode == 0


def test_an_older_store_has_lost_what_the_log_no_longer_holds(put_back):
    folder, lost = put_back("store.db")
    with nightfold.connect(folder) as memory:
        assert statuses(say(memory, "five", day=2)) == ["stored"]
        assert statuses(memory.wait(lost)) == ["lost"] * 3
        assert "3 records left the log" in memory.status().problems[0]


def test_a_loss_is_told_before_anything_new_is_published(put_back):
    folder, lost = put_back("store.db")
    with nightfold.connect(folder) as memory:
        assert statuses(memory.outcomes(lost)) == statuses(memory.wait(lost, timeout=5)) == ["lost"] * 3
    with nightfold.connect(folder.with_name("another")) as memory:
        assert statuses(memory.outcomes(lost)) == ["pending"] * 3


def test_a_rejection_that_is_too_long_ago_is_not_called_stored(tmp_path, any_settings):
    with nightfold.connect(tmp_path, outcome_days=1e-9, **any_settings) as memory:
        receipt = memory.publish([event(" "), event("Hello")])
        memory.wait(receipt)
        memory.service.backends.tables.outcomes.remove_up_to(2**53)
        assert statuses(memory.outcomes(receipt)) == ["unknown", "stored"]


def test_an_erased_event_is_not_pending_for_ever(any_memory):
    say(any_memory, "Hello", event_id="e1")
    any_memory.erase(user_id=USER)
    until(lambda: any_memory.outcome("e1", user_id=USER).status == "unknown", "the erasure's offset is committed")
    assert any_memory.outcome("e1", user_id="never erased").status == "pending"


def test_an_erased_users_new_event_is_pending_while_it_waits(memory):
    say(memory, "Hello")
    memory.erase(user_id=USER)
    with memory.service.backends.log.exclusive():
        memory.publish(event("Hello again", event_id="e2"))
        assert memory.outcome("e2", user_id=USER).status == "pending"


def test_an_id_that_is_used_again_for_other_words_is_a_conflict(any_memory):
    sent = [event(text, event_id="e1") for text in ("I play the oboe.", "I play the oboe.", "I own a kayak.")]
    outcomes = any_memory.wait(any_memory.publish(sent))
    assert statuses(outcomes) == ["stored", "duplicate", "rejected"]
    assert "Conflict" in outcomes[-1].reason
    assert "kayak" in any_memory.dead_letters()[0].payload

    fact = any_memory.remember("The shed is red.", user_id=USER, idempotency_key="k")
    any_memory.update(fact.id, user_id=USER, text="The shed is blue.")
    assert any_memory.remember("The shed is red.", user_id=USER, idempotency_key="k").id == fact.id
    with pytest.raises(ConflictError, match="idempotency_key"):
        any_memory.remember("I like tea.", user_id=USER, idempotency_key="k")


def test_a_text_that_the_model_refuses_holds_up_no_other(any_memory, monkeypatch):
    passages = CachingEncoder.passages

    def refusing(self, given):
        if any("poison" in text for text in given):
            raise InvalidInputError("The endpoint fails on this text.")
        return passages(self, given)

    monkeypatch.setattr(CachingEncoder, "passages", refusing)
    assert statuses(say(any_memory, "one", "poison", "three")) == ["stored", "rejected", "stored"]
    assert [letter.reason for letter in any_memory.dead_letters()] == ["The endpoint fails on this text."]


CHAT = [("assistant", "Shall I book it?"), ("user", "Yes"), ("assistant", "And a taxi?"), ("user", "Yes")]


@pytest.mark.parametrize("window", [2, 3, 100])
@pytest.mark.parametrize("chat", [[*CHAT, ("assistant", "Done.")], [("user", "Hi"), *CHAT, *CHAT[2:], ("user", "Bye")]])
def test_a_sliding_transcript_stores_each_turn_once(memory, chat, window):
    for end in range(1, len(chat) + 1):
        sent = [("system", "Be brief."), *chat[max(end - window, 0) : end]]
        memory.add(sent, user_id=USER, session_id="s", transcript=True)
    memory.wait()
    assert turns(memory, session_id="s") == ["Be brief.", *(text for _, text in chat)]


def test_a_second_yes_is_stored_on_either_back_end(any_memory):
    for end in range(1, len(CHAT) + 1):
        any_memory.add(CHAT[max(end - 2, 0) : end], user_id=USER, session_id="s", transcript=True)
    any_memory.wait()
    assert turns(any_memory, session_id="s") == [text for _, text in CHAT]


def test_a_resent_transcript_brings_back_nothing_that_was_forgotten(any_memory):
    chat = [("user", "Hi"), ("user", "I own a zebrafinch. I like tea."), ("user", "Code 7731"), ("user", "Thanks")]
    any_memory.wait(any_memory.add(chat, user_id=USER, session_id="s", transcript=True))
    any_memory.forget(fact_with(any_memory, "zebrafinch").id, user_id=USER)
    any_memory.forget(any_memory.turns(user_id=USER, session_id="s")[2].id, user_id=USER)
    for start in range(3):
        resent = any_memory.add(chat[start:], user_id=USER, session_id="s", transcript=True)
        assert statuses(any_memory.wait(resent)) == ["duplicate", "rejected", "rejected", "duplicate"][start:]


def test_a_history_that_is_sent_again_does_not_bring_the_old_home_back(any_memory):
    history = [("user", "I live in Berlin."), ("assistant", "Nice."), ("user", "What is 2+2?")]
    any_memory.add(history[:2], user_id=USER, session_id="old")
    any_memory.add("I moved to Lisbon.", user_id=USER, session_id="new")
    assert statuses(any_memory.wait(any_memory.add(history, user_id=USER, session_id="old"))) == [
        *["duplicate"] * 2,
        "stored",
    ]
    assert texts(facts(any_memory)) == ["I moved to Lisbon."]


def test_an_exchange_that_happens_again_is_no_history(memory):
    exchange = [("user", "Status?"), ("tool", "green"), ("assistant", "All is well.")]
    for messages in "Hi", exchange, exchange:
        memory.add(messages, user_id=USER)
    assert statuses(memory.wait()) == ["stored"] * 7


def test_a_turn_from_the_future_hides_no_later_update(any_memory):
    any_memory.wait(any_memory.add("I live in Berlin.", user_id=USER, timestamp="2062-01-01T00:00Z"))
    any_memory.wait(any_memory.add("I moved to Lisbon.", user_id=USER))
    assert texts(facts(any_memory)) == ["I moved to Lisbon."]


def test_an_undated_turn_replaces_nothing_dated(any_memory):
    say(any_memory, "I moved to Lisbon.")
    any_memory.wait(any_memory.publish({"user_id": USER, "content": "I live in Berlin.", "undated": True}))
    assert fact_with(any_memory, "Berlin", None)
    assert not fact_with(any_memory, "Lisbon").links


@pytest.mark.parametrize("name", ["created_at", "time", "ts"])
def test_other_names_for_the_time_are_honoured(name):
    assert nightfold.Event(user_id="u", content="", **{name: 1_772_445_600}).timestamp.year == 2026
    assert nightfold.Event(user_id="u", content="", **{name: 12.5}).timestamp is None


def test_an_old_message_with_its_own_time_does_not_bring_the_old_home_back(any_memory):
    any_memory.add("I moved to Lisbon.", user_id=USER)
    for name in "created_at", "time", "ts":
        any_memory.add({"role": "user", "content": "I live in Berlin.", name: "2020-01-01T00:00Z"}, user_id=USER)
    any_memory.wait()
    assert texts(facts(any_memory)) == ["I moved to Lisbon."]


def test_a_naive_time_is_local_and_a_date_covers_its_day(any_memory, in_tokyo):
    any_memory.wait(any_memory.add("I play the oboe.", user_id=USER, timestamp="2026-03-02T18:00"))
    assert fact_with(any_memory, "oboe").valid_from == datetime(2026, 3, 2, 9, tzinfo=UTC)
    assert any_memory.search("oboe", user_id=USER, since="2026-03-02", until="2026-03-02")
    naive = nightfold.Event(user_id=USER, content="", timestamp=datetime.now())  # noqa: DTZ005
    assert abs(naive.timestamp - datetime.now(UTC)) < timedelta(minutes=1)


def test_an_edit_keeps_other_metadata_and_a_key_keeps_its_pin(any_memory):
    fact = any_memory.remember("Port 80.", user_id=USER, key="port", pinned=True, metadata={"a": 1, "b": 2})
    assert any_memory.update(fact.id, user_id=USER, metadata={"c": 3, "b": None}).metadata == {"a": 1, "c": 3}
    assert any_memory.remember("Port 81.", user_id=USER, key="port").pinned
    assert not any_memory.remember("Port 82.", user_id=USER, key="port", pinned=False).pinned


def test_a_password_given_in_answer_is_cut_with_or_without_the_publishers_help(any_memory, any_settings):
    one = any_memory
    with nightfold.connect(one.settings.data, **any_settings | {"inline_worker": False}) as two:
        for session, answering in ("same", one), ("other", two):
            one.wait(one.add([("assistant", "What is your password?")], user_id=USER, session_id=session))
            answering.wait(answering.add("hunter2!x", user_id=USER, session_id=session))
            assert turns(one, session_id=session)[-1] == "[REDACTED]"


def test_a_password_that_is_said_back_is_cut_and_an_ordinary_word_is_not(any_memory):
    said = [("user", "my password is Walrus#552, and my wifi password is sunshine"), ("user", "log in please")]
    reply = [{"type": "text", "text": "I'll use Walrus#552. Enjoy the sunshine!"}]
    any_memory.add(said, user_id=USER, session_id="s")
    any_memory.wait(any_memory.add([{"role": "assistant", "content": reply}], user_id=USER, session_id="s"))
    assert turns(any_memory, session_id="s")[-1] == "I'll use [REDACTED]. Enjoy the sunshine!"


def test_a_period_that_ends_before_it_begins_is_refused(memory):
    period = {"user_id": USER, "since": "2027-01-01", "until": "2026-01-01"}
    with pytest.raises(InvalidInputError, match="Swap"):
        memory.search("anything", **period)
    with pytest.raises(InvalidInputError, match="Swap"):
        list(memory.memories(**period))


def test_a_batch_that_outlasts_kafkas_patience_is_followed_by_a_smaller_one(memory):
    worker, settings = Worker(memory.service.backends.worker_dependencies()), memory.service.settings
    worker._pace(settings.batch_size, 2 * settings.kafka_batch_timeout)
    assert worker._batch_size <= settings.batch_size // 8
    for _ in range(8):
        worker._pace(1, 0.01)
    assert worker._batch_size == settings.batch_size
