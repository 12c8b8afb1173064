import json

import pytest

import nightfold
from nightfold.producers.wire import COMMAND_HEADER, encode_command
from nightfold.schemas.commands import COMMAND_VERSION, Erase
from nightfold.storage.log import Outgoing
from tests.talk import START, USER, event, fact_with, facts, say, texts


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def test_a_turn_becomes_an_episode_and_a_fact(any_memory):
    turn = event("I'm allergic to peanuts.", event_id="e1", session_id="s1", agent_id="meals", metadata={"via": "web"})
    assert statuses(any_memory.wait(any_memory.publish([turn]))) == ["stored"]

    fact = fact_with(any_memory, "peanuts")
    assert (fact.type, fact.event_ids, fact.valid_from) == ("user_constraint", ["e1"], START)
    assert (fact.session_id, fact.agent_id, fact.metadata) == ("s1", "meals", {"via": "web"})
    assert texts(any_memory.turns(user_id=USER, session_id="s1")) == ["I'm allergic to peanuts."]
    assert any_memory.search("food allergy", user_id=USER)[0].event_ids == ["e1"]
    assert any_memory.outcome("e1", user_id=USER).status == "stored"
    assert any_memory.outcome("e2", user_id=USER).status == "pending"


def test_a_known_id_is_a_duplicate_and_reinforces_nothing(any_memory):
    turn = event("I own a kayak.", event_id="e1")
    assert statuses(any_memory.wait(any_memory.publish([turn, turn]))) == ["stored", "duplicate"]
    assert statuses(any_memory.wait(any_memory.publish([turn]))) == ["duplicate"]
    assert len(fact_with(any_memory, "kayak").sources) == 1


def test_a_serialised_receipt_serves_another_connection(tmp_path):
    with nightfold.connect(tmp_path) as first:
        receipt = first.add("I play the oboe.", user_id=USER).model_dump_json()
    with nightfold.connect(tmp_path) as second:
        assert statuses(second.outcomes(receipt)) == ["stored"]


def test_a_time_out_carries_the_receipt_and_cancels_nothing(memory):
    with memory.service.backends.log.exclusive():
        receipt = memory.add("I play the oboe.", user_id=USER, session_id="s")
        with pytest.raises(nightfold.WaitTimeoutError) as raised:
            memory.wait(receipt, timeout=0.1)
        assert statuses(memory.outcomes(receipt)) == ["pending"]
        assert texts(memory.turns(user_id=USER, session_id="s")) == ["I play the oboe."]
        assert "oboe" in memory.context("music", user_id=USER, session_id="s").text
    assert statuses(memory.wait(raised.value.receipt)) == ["stored"]
    assert len(memory.turns(user_id=USER, session_id="s")) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"user_id": " "}, "must not be blank"),
        ({"role": "boss"}, "role"),
        ({"sesion_id": "s"}, "did you mean 'session_id'"),
        ({"timestamp": "9999-01-01T00:00:00Z"}, "year"),
        ({"content": "x" * 600_000}, "max_event_bytes"),
        ({"metadata": {"note": "x" * 20_000}}, "max_metadata_bytes"),
        ({"metadata": json.loads('{"a":' * 9 + "1" + "}" * 9)}, "max_metadata_depth"),
        ({"session_id": "s" * 257}, "max_id_length"),
    ],
)
def test_one_bad_event_stops_the_call_and_is_named(memory, fields, message):
    with pytest.raises(nightfold.InvalidInputError, match=f"Event 1: .*{message}"):
        memory.publish([event("I play the oboe."), event("Hello") | fields])
    assert memory.status().lag == 0
    assert list(memory.users()) == []


def test_unknown_fields_and_half_an_emoji_lose_nothing(memory):
    say(memory, "I like tea \ud83d", trace="t-1")
    (episode,) = memory.memories(user_id=USER, kinds=["episode"])
    assert (episode.text, episode.metadata) == ("I like tea \ufffd", {"trace": "t-1"})


def test_secrets_never_reach_the_log(memory, tmp_path):
    with memory.service.backends.log.exclusive():
        memory.add("My password is Plumtree!4471", user_id=USER, metadata={"api_key": "Zq7Lm2Xv9Tn4Rb8Kc3Wd"})
        written = b"".join(path.read_bytes() for path in (tmp_path / "data").glob("log.db*"))
    assert b"My password is" in written
    assert b"Plumtree" not in written
    assert b"Zq7Lm2" not in written


def test_bad_records_are_dead_lettered_and_block_nothing(any_memory):
    broken = b'{"user_id": "emma", "event_id": "e9", "role": "boss", "content": "my password is Plumtree!4471"}'
    payloads = [b"\xff\xfe\x00", b"[1]", b"[" * 100_000, broken, b'{"user_id": "emma", "content": "I play the oboe."}']
    any_memory.service.backends.log.append([Outgoing(USER, payload) for payload in payloads])
    say(any_memory, "Hello")

    assert fact_with(any_memory, "oboe")
    assert len(any_memory.dead_letters(all_tenants=True)) == 4
    (letter,) = any_memory.dead_letters()
    assert "role" in letter.reason
    assert "Plumtree" not in letter.model_dump_json()
    assert any_memory.outcome("e9", user_id=USER).status == "rejected"
    assert statuses(any_memory.wait(any_memory.retry(letter.id))) == ["rejected"]
    assert len(any_memory.dead_letters()) == 1


def test_a_dead_letter_is_stored_once_its_cause_is_put_right(tmp_path):
    with nightfold.connect(tmp_path, max_id_length=40) as strict:
        strict.service.backends.log.append(
            [
                Outgoing(
                    USER, json.dumps({"user_id": USER, "session_id": "s" * 50, "content": "I play the oboe."}).encode()
                )
            ]
        )
        say(strict, "Hello")
    with nightfold.connect(tmp_path) as lenient:
        assert statuses(lenient.wait(lenient.retry(lenient.dead_letters()[0].id))) == ["stored"]
        assert fact_with(lenient, "oboe")
        assert lenient.dead_letters() == []


def test_a_fault_of_ours_costs_only_the_record_that_sets_it_off(memory, monkeypatch):
    from nightfold.consumers.ingest import episodes

    real = episodes.detect
    monkeypatch.setattr(episodes, "detect", lambda text: 1 / 0 if "poison" in text else real(text))
    assert statuses(say(memory, "I play the oboe.", "poison", "I own a kayak.")) == ["stored", "rejected", "stored"]
    assert "ZeroDivisionError" in memory.dead_letters()[0].reason
    assert not memory.status().healthy


def test_a_release_that_fails_on_everything_stops_and_keeps_the_rest(memory, monkeypatch):
    monkeypatch.setattr("nightfold.consumers.ingest.episodes.detect", lambda text: 1 / 0)
    with pytest.raises(nightfold.NightfoldError, match="fails on record after record"):
        say(memory, *(f"turn {number}" for number in range(50)))
    monkeypatch.undo()
    assert statuses(memory.wait()).count("stored") == 30


def test_with_a_command_key_a_right_to_publish_is_no_right_to_erase(tmp_path):
    with nightfold.connect(tmp_path, command_key="k" * 32) as memory:
        memory.remember("I play the oboe.", user_id=USER)
        unsigned = encode_command(Erase(tenant="default", user_id=USER), None)
        memory.service.backends.log.append([unsigned, Outgoing(USER, b"{}", {COMMAND_HEADER: "999"})])
        say(memory, "Hello")
        assert facts(memory)
        assert ["not signed" in letter.reason for letter in memory.dead_letters(all_tenants=True)] == [True, True]


def test_a_newer_command_stops_its_partition(memory):
    say(memory, "I play the oboe.")
    memory.service.backends.log.append([Outgoing(USER, b"{}", {COMMAND_HEADER: str(COMMAND_VERSION + 1)})])
    with pytest.raises(nightfold.IncompatibleError, match="Upgrade the workers"):
        say(memory, "I own a kayak.")
    assert memory.status().lag == 2
    assert memory.dead_letters(all_tenants=True) == []


def test_turns_with_one_timestamp_keep_their_order(any_memory):
    turns = [
        event(text, session_id="s", role=role)
        for role, text in [("user", "Hi"), ("assistant", "Where do you live?"), ("user", "Lisbon")]
    ]
    any_memory.wait(any_memory.publish(turns[:2]))
    any_memory.wait(any_memory.publish(turns[2:]))
    assert [turn.text for turn in any_memory.turns(user_id=USER, session_id="s")] == [
        "Hi",
        "Where do you live?",
        "Lisbon",
    ]
    assert fact_with(any_memory, "Lisbon")


def test_a_model_that_cannot_be_had_binds_no_store_and_loses_no_event(tmp_path):
    with nightfold.connect(tmp_path / "data", embedding_model=str(tmp_path)) as memory:
        receipt = memory.add("I play the oboe.", user_id=USER)
        with pytest.raises(nightfold.SetupError, match="kept in the log"):
            memory.wait(receipt)
    with nightfold.connect(tmp_path / "data") as memory:
        assert statuses(memory.wait(receipt)) == ["stored"]
    with pytest.raises(nightfold.IncompatibleError, match="nightfold reindex"):
        nightfold.connect(tmp_path / "data", embedding_model="all-MiniLM-L6-v2")


def test_context_has_the_facts_of_a_turn_that_was_not_waited_for(tmp_path):
    with nightfold.connect(tmp_path, context_wait=120) as memory:
        memory.add("I'm allergic to shellfish.", user_id=USER, session_id="s")
        assert "shellfish" in memory.context("dinner", user_id=USER).text


def test_a_closed_connection_accepts_nothing(memory):
    memory.close()
    with pytest.raises(nightfold.SetupError, match="closed"):
        memory.add("Hello", user_id=USER)


def test_a_missing_user_is_one_plain_sentence(memory):
    with pytest.raises(nightfold.InvalidInputError, match=r"^user_id: Input should be a valid string$"):
        memory.search("tea", user_id=None)
