import pytest

import nightfold
from nightfold.engine.rebuild import rebuild
from nightfold.producers import wire
from nightfold.query.mirror import new_cache
from nightfold.query.searcher import Searcher
from nightfold.schemas.base import Scope
from nightfold.schemas.commands import Erase, Repair
from nightfold.schemas.search import SearchRequest
from nightfold.storage.log import Outgoing
from tests.maintenance.scenes import PICTURE
from tests.talk import START, USER, event, fact_with, facts, say, texts


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()


def everything(memory):
    return memory.export(user_id=USER).model_dump_json().lower()


def test_forget_takes_copies_history_composites_and_the_words_in_the_turn(any_memory, tmp_path):
    turns = ["I own a zebrafinch. I play the oboe.", "I own a zebrafinch.", "I live in Graz.", "I like tea."]
    events = [event(text, day, event_id=f"e{day}") for day, text in enumerate(turns)]
    any_memory.wait(any_memory.publish(events))
    fact = any_memory.update(fact_with(any_memory, "zebrafinch").id, user_id=USER, text="I own two zebrafinches.")
    run = any_memory.consolidate(USER)
    any_memory.search("zebrafinch", user_id=USER)

    removal = any_memory.forget(fact.id, user_id=USER)
    assert removal.counts == {"fact": 2, "composite": 1, "redacted_episode": 2}
    assert b"zebrafin" not in on_disk(tmp_path)
    assert "zebrafin" not in any_memory.run(run.run_id).model_dump_json()
    assert all("zebrafin" not in hit.text for hit in any_memory.search("zebrafinch", user_id=USER))

    any_memory.wait(any_memory.publish(events))
    rebuild(any_memory.service, None)
    any_memory.consolidate(USER)
    assert "zebrafin" not in everything(any_memory)
    assert fact_with(any_memory, "oboe")


def test_forgetting_a_turn_takes_only_its_own_evidence(memory):
    events = [
        event(text, day, event_id=f"e{day}")
        for day, text in enumerate(["I have a beagle named Waffle.", "I have a beagle."])
    ]
    memory.wait(memory.publish(events))
    memory.forget(next(memory.memories(user_id=USER, kinds=["episode"])).id, user_id=USER)

    assert fact_with(memory, "beagle").event_ids == ["e1"]
    assert [outcome.status for outcome in memory.wait(memory.publish(events))] == ["rejected", "duplicate"]
    assert "waffle" not in everything(memory)


@pytest.mark.parametrize("kind", ["episode", "fact"])
def test_the_id_of_a_forgotten_turn_is_rejected_and_nothing_is_kept(memory, kind, tmp_path):
    say(memory, "I own a parrot.", event_id="p")
    memory.forget(next(memory.memories(user_id=USER, kinds=[kind])).id, user_id=USER)
    for text in "I own a ferret.", "I own a parrot.":
        (outcome,) = say(memory, text, event_id="p")
        assert outcome.status == "rejected"
        assert "a turn that was forgotten" in outcome.reason
    assert facts(memory) == memory.export(user_id=USER).dead_letters == []
    assert "parrot" not in everything(memory)
    say(memory, "Hello")  # The worker scrubs the log after it has told the outcome, and before the next batch.
    assert b"parrot" not in on_disk(tmp_path)


def test_forgetting_an_update_makes_the_earlier_value_current(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon.")
    memory.forget(fact_with(memory, "Lisbon").id, user_id=USER)
    assert texts(facts(memory)) == ["I live in Berlin."]


def test_erase_takes_any_number_of_memories_and_says_what_remains(any_memory, tmp_path):
    any_memory.service.backends.log.append([Outgoing(USER, b'{"user_id": "emma", "content": "zebrafinch"')])
    say(any_memory, "I own a zebrafinch.", *(f"ok {number}" for number in range(149)))
    say(any_memory, "I play the oboe.", user="noah")
    any_memory.working(user_id=USER, session_id="s").set("pet", "zebrafinch")

    removal = any_memory.erase(user_id=USER)
    assert removal.counts == {"episode": 150, "fact": 1, "working": 1, "dead_letter": 1}
    assert (
        (removal.remains_until is not None) == ("Kafka" in removal.remains) == bool(any_memory.settings.kafka_servers)
    )
    assert b"zebrafin" not in on_disk(tmp_path)
    assert "zebrafin" not in everything(any_memory)
    assert any_memory.search("zebrafinch", user_id=USER) == []
    assert list(any_memory.users()) == ["noah"]

    say(any_memory, "I like tea.")
    assert texts(facts(any_memory)) == ["I like tea."]


def test_an_erasure_holds_against_a_forwarded_record_and_takes_nothing_twice(any_memory):
    engine, erase = any_memory.service, Erase(tenant="default", user_id=USER)
    engine.pipeline.execute(erase)
    late = {wire.ORIGIN_HEADER: "topic:3:7", wire.ORIGIN_TIME_HEADER: START.isoformat()}
    engine.backends.log.append([Outgoing(USER, b'{"user_id": "emma", "content": "I own a zebrafinch."}', late)])
    say(any_memory, "I like tea.")
    engine.pipeline.execute(erase)
    assert texts(facts(any_memory)) == ["I like tea."]


@pytest.mark.parametrize("user", ["", " ", None, "a\nb"])
def test_no_empty_id_can_mean_everyone(memory, user):
    with pytest.raises(nightfold.InvalidInputError, match="user_id"):
        memory.erase(user_id=user)


def test_forgetting_reloads_no_reader_and_leaves_it_like_a_fresh_one(any_memory):
    turns = ["I live in Graz.", "Do you like it?", "I own a kayak. I like tea.", "I own a kayak.", "I moved to Ulm."]
    events = [
        event(text, place / 100, event_id=f"e{place}", session_id="s", role="assistant" if "?" in text else "user")
        for place, text in enumerate(turns)
    ]
    any_memory.wait(any_memory.publish(events))
    any_memory.remember("The shed has a red door.", user_id=USER, key="shed")
    engine, scope = any_memory.service, Scope("default", USER)
    mirror = engine.backends.searcher.mirror(scope)

    def answers(searcher):
        requests = (SearchRequest(query=text, user_id=USER, now=START) for text in [*turns, "kayaks", "shed door"])
        return [(hit.id, hit.text, pytest.approx(hit.score)) for r in requests for hit in searcher.search("default", r)]

    for doomed in ["kayak", "Do you"], ["Ulm"], ["shed"], ["Graz"]:
        for word in doomed:
            rows = [row for row in any_memory.memories(user_id=USER) if word in row.text]
            any_memory.forget(max(rows, key=lambda row: row.kind == "fact").id, user_id=USER)
        any_memory.remember("The shed has a blue door.", user_id=USER, key="shed")
        fresh = Searcher(
            engine.backends.store,
            engine.backends.tables,
            new_cache(engine.settings),
            engine.settings,
            engine.backends.encoder,
            engine.backends.reranker,
        )
        assert answers(engine.backends.searcher) == answers(fresh)
        assert engine.backends.searcher.mirror(scope) is mirror


def chat(memory, *turns):
    memory.wait(memory.add(list(turns), user_id=USER, session_id="s"))


def said(memory):
    return [turn.text for turn in memory.turns(user_id=USER, session_id="s")]


def test_forget_names_a_dead_letter_that_holds_the_words(tmp_path):
    with nightfold.connect(tmp_path) as memory:
        sent = [event(text, event_id="e1") for text in ("Hello", "Hi.\nMalmö is my home.", "I own a kayak.")]
        memory.wait(memory.publish(sent))
        (holding,) = (letter for letter in memory.dead_letters() if "Malm" in letter.payload)
        removal = memory.forget(memory.remember("Lives in Malmö.", user_id=USER).id, user_id=USER)
        assert f"discard {holding.id[:8]}`" in removal.remains
        assert "Nothing remains" not in removal.remains


def test_erasing_a_mistyped_user_does_not_read_as_success(tmp_path):
    with nightfold.connect(tmp_path) as memory:
        memory.wait(memory.publish([event("Hello")]))
        assert "check the spelling" in memory.erase(user_id="ema").remains
        assert memory.erase(user_id=USER).remains.startswith("Nothing remains")


def test_forget_takes_the_echo_and_names_what_else_mentions_it(any_memory):
    reply = "Thanks for telling me. I'll keep your diabetes in mind when I suggest food."
    chat(any_memory, ("user", "I have diabetes."), ("assistant", reply))
    any_memory.wait(any_memory.add("Is mango fine with diabetes?", user_id=USER, session_id="later"))

    removal = any_memory.forget(fact_with(any_memory, "I have diabetes").id, user_id=USER)
    assert said(any_memory) == ["[forgotten]", "Thanks for telling me. [forgotten]"]
    assert texts(removal.mentions) == ["Is mango fine with diabetes?"]
    assert "Nothing remains" not in removal.remains

    removal = any_memory.forget(removal.mentions[0].id, user_id=USER)
    assert ("Nothing remains" in removal.remains) != bool(any_memory.settings.kafka_servers)
    assert "diabet" not in everything(any_memory)


@pytest.mark.parametrize(
    ("told", "echo"),
    [
        ("I'm pregnant.", "Congratulations on your pregnancy!"),
        ("I have asthma.", "Asthmatics should warm up slowly."),
        ("Ich bin schwanger.", "Alles Gute für die Schwangerschaft!"),
        ("Estoy embarazada.", "¡Felicidades por tu embarazo!"),
    ],
)
def test_an_echo_goes_in_another_form_of_the_word_too(memory, told, echo):
    chat(memory, ("user", told), ("assistant", f"{echo} OK?"))
    memory.forget(memory.turns(user_id=USER, session_id="s")[0].id, user_id=USER)
    assert said(memory) == ["[forgotten] OK?"]


def test_a_later_turn_with_another_form_of_the_word_is_named(any_memory):
    say(any_memory, "I'm pregnant.", "Is sushi safe in pregnancy?", "Is sushi hard to make?")
    removal = any_memory.forget(fact_with(any_memory, "pregnant").id, user_id=USER)
    assert texts(removal.mentions) == ["Is sushi safe in pregnancy?"]


@pytest.mark.parametrize("name", ["Dr. Schneider", "Dr. Hoffmann", "Mrs. Nguyen", "Prof. J. Quellmann", "Dr. Müller"])
def test_a_name_is_found_whatever_another_language_would_stem_it_to(memory, name):
    chat(memory, ("user", f"My therapist is {name}."), ("assistant", f"Noted, {name} is your therapist. OK?"))
    say(memory, f"Can you email {name} for me?", "Can you email Mrs. Smith for me?", session_id="later")
    removal = memory.forget(fact_with(memory, "My therapist").id, user_id=USER)
    assert texts(removal.mentions) == [f"Can you email {name} for me?"]
    assert said(memory) == ["[forgotten]", "[forgotten] OK?"]


def test_a_relative_does_not_hide_what_a_statement_is_about(memory):
    say(memory, "My mother has leukaemia.", "How is leukaemia treated?", "What could I cook for my mother?")
    removal = memory.forget(fact_with(memory, "has leukaemia").id, user_id=USER)
    assert texts(removal.mentions) == ["How is leukaemia treated?"]


def test_a_dead_letter_with_a_forgotten_name_is_named(memory):
    say(memory, "My therapist is Dr. Schneider.", "Can you email Dr. Schneider for me?", event_id="twice")
    assert "dead-letters discard" in memory.forget(fact_with(memory, "therapist").id, user_id=USER).remains


def test_forgotten_words_leave_no_length_and_the_other_facts_keep_theirs(any_memory):
    memory = any_memory
    chat(memory, "I work at the harbour authority in Rotterdam. I play the oboe. I own a zebrafinch.")
    memory.forget(fact_with(memory, "harbour").id, user_id=USER)
    memory.forget(fact_with(memory, "zebrafinch").id, user_id=USER)
    memory.service.pipeline.execute(Repair(tenant="default", user_id=USER))
    assert said(memory) == ["[forgotten] I play the oboe. [forgotten]"]
    assert said(memory)[0][slice(*fact_with(memory, "oboe").sources[0].span)] == "I play the oboe."


def test_forgetting_a_name_keeps_the_plainer_fact_that_was_merged_into_it(any_memory):
    memory = any_memory
    say(memory, "I have a beagle.", "I have a beagle named Waffle.")
    memory.forget(fact_with(memory, "Waffle").id, user_id=USER)
    assert texts(facts(memory)) == ["I have a beagle."]


def test_a_fact_that_quotes_a_forgotten_turn_goes_with_it(any_memory):
    memory = any_memory
    chat(memory, ("assistant", "Which day is your appointment at the Zorblatt clinic?"), ("user", "Saturday"))
    assert fact_with(memory, "Zorblatt")
    memory.forget(memory.turns(user_id=USER, session_id="s")[0].id, user_id=USER)
    assert "zorblatt" not in everything(memory)
    assert said(memory) == ["Saturday"]


def test_only_a_hash_of_an_erased_user_stays(memory, tmp_path):
    user = "quorra@example.org"
    say(memory, "I like tea.", "I play the oboe.", "I live in Graz.", user=user)
    run = memory.consolidate()
    memory.search("tea", user_id=user)
    assert b"quorra" in on_disk(tmp_path)
    memory.erase(user_id=user)
    memory.consolidate(user)
    assert memory.run(run.run_id).pending == 0
    memory.close()
    assert b"quorra" not in on_disk(tmp_path)


def test_no_document_of_the_ledger_names_an_erased_user(any_memory):
    def ledger():
        found = any_memory.service.backends.base_store.ledger
        return repr([list(found.find(table)) for table in found.table_names()])

    user = "quorra@example.org"
    say(any_memory, "I like tea.", " ", "I live in Graz.", user=user)
    any_memory.consolidate()
    assert "quorra" in ledger()
    any_memory.erase(user_id=user)
    assert "quorra" not in ledger()


@pytest.mark.servers
def test_files_go_from_a_publishers_folder_that_no_worker_shares(tmp_path, kafka_settings, weaviate_settings):
    servers = kafka_settings | weaviate_settings
    with (
        nightfold.connect(tmp_path / "worker", inline_worker=True, **servers) as worker,
        nightfold.connect(tmp_path / "publisher", **servers) as memory,
    ):
        worker.service.worker.start()
        files = [memory.attach(PICTURE + bytes([number]), user_id=USER) for number in range(4)]
        notes = [
            memory.remember(f"Photo {project}.", user_id=USER, project=project, attachments=[file])
            for project, file in zip("abc", files, strict=False)
        ]

        def held():
            return set(memory.export(user_id=USER).attachments)

        memory.forget(notes[0].id, user_id=USER)
        memory.erase(user_id=USER, project="b")
        assert held() == {file.digest for file in files[2:]}
        memory.erase(user_id=USER)
        assert held() == set()
