"""What comes first, through the whole pipeline and the default model."""

from datetime import timedelta

import pytest

import nightfold
from tests.talk import START, USER, event, fact_with, say

EVERYDAY = [
    "I'm allergic to peanuts.",
    "I play the oboe in an amateur orchestra.",
    "My sister Maren works as a nurse.",
    "We use PostgreSQL for billing.",
    "I ride my bike to work.",
    "I have a cat called Miso.",
]
ON_TOPIC = {
    "What am I allergic to?": "peanuts",
    "Which instrument does the user play?": "oboe",
    "Welches Instrument spiele ich?": "oboe",
    "我姐姐做什么工作？": "nurse",
    "billing database": "PostgreSQL",
    "food restrictions": "peanuts",
}
OFF_TOPIC = ["What is the capital of Mongolia?", "Explain quantum entanglement", "Wie hoch ist der Eiffelturm?", "xqzv"]
MIN_SCORE = 0.3


def search(memory, query, **options):
    return memory.search(query, **{"user_id": USER, "track": False} | options)


def converse(memory, *turns, day=0, session="chat"):
    events = [
        event(text, speaker=speaker, session_id=session, timestamp=START + timedelta(days=day, seconds=place))
        for place, (speaker, text) in enumerate(turns)
    ]
    memory.wait(memory.publish(events), timeout=120)


def test_each_question_finds_its_statement_and_an_off_topic_one_finds_nothing(any_memory):
    say(any_memory, *EVERYDAY)
    for query, word in ON_TOPIC.items():
        assert word in search(any_memory, query, min_score=MIN_SCORE)[0].text
    for query in OFF_TOPIC:
        assert search(any_memory, query, min_score=MIN_SCORE) == []


def test_the_score_is_the_product_that_explain_shows(memory):
    say(memory, *EVERYDAY)
    hits = search(memory, "oboe")
    assert len(hits) > 1
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        assert 0 < hit.score < 1
        assert hit.score == pytest.approx(hit.explain["relevance"] * hit.explain["decay"] * hit.explain["heat"])


def test_age_settles_a_tie_and_never_buries_the_answer(memory):
    say(memory, "The parcel is in locker 12.", "I play the oboe.", role="assistant")
    say(memory, "The parcel is in locker 14.", day=400, role="assistant")
    now = START + timedelta(days=401)
    assert "14" in search(memory, "Where is the parcel?", now=now)[0].text
    oldest = search(memory, "oboe", now=now + timedelta(days=36_500))[0]
    assert "oboe" in oldest.text
    assert 0.9 < oldest.explain["decay"] < 1


def test_a_fact_its_repeats_and_their_turns_are_one_hit(memory):
    say(memory, "I'm a vegetarian.", "Just so you know, I am vegetarian.", "I'm a vegetarian.", "I play the oboe.")
    memory.consolidate()
    (hit,) = (hit for hit in search(memory, "vegetarian") if "vegetarian" in hit.text)
    assert (hit.kind, len(hit.event_ids)) == ("fact", 3)


def test_hundreds_of_repeats_leave_room_for_other_hits(memory):
    memory.wait(memory.publish([event("I like green tea.", day) for day in range(300)]), timeout=120)
    say(memory, *EVERYDAY)
    for kinds in (None, ["fact"]):
        assert len({hit.text for hit in search(memory, "green tea", kinds=kinds, limit=5)}) == 5


@pytest.mark.parametrize("query", ["Where do I live?", "Do I live in Berlin?"])
def test_an_outdated_turn_is_marked_and_follows_the_current_fact(memory, query):
    say(memory, "I live in Berlin.", "I play the oboe.", "I moved to Lisbon.")
    current, old = search(memory, query, limit=2)
    assert ("Lisbon" in current.text, current.kind, current.outdated) == (True, "fact", False)
    assert (old.text, old.outdated, old.valid_until) == ("I live in Berlin.", True, START + timedelta(days=2))
    assert "Lisbon" in search(memory, query, kinds=["fact"])[0].text


def test_the_current_part_of_an_outdated_turn_is_still_found(memory):
    say(memory, "I live in Berlin. I play the oboe.", "I moved to Lisbon.")
    best = search(memory, "oboe")[0]
    assert ("oboe" in best.text, "Berlin" in best.text, best.outdated) == (True, False, False)


def test_how_things_used_to_be_comes_first_only_for_a_query_that_looks_back(memory):
    say(memory, "I live in Ljubljana.", "I used to live in Halifax as a child.")
    assert "Ljubljana" in search(memory, "Where does the user live now?")[0].text
    assert "Halifax" in search(memory, "Where did I live as a child?")[0].text


def test_a_question_finds_its_attribute_in_other_words(memory):
    say(memory, "just moved to saskatoon", "I love live music.")
    assert "saskatoon" in search(memory, "Where do I live?")[0].text


def test_an_edit_outdates_the_turn(memory):
    say(memory, "I live in Berlin.")
    memory.update(fact_with(memory, "Berlin").id, user_id=USER, text="I live in Bern.")
    assert [(hit.text, hit.outdated) for hit in search(memory, "I live in Berlin")] == [
        ("I live in Bern.", False),
        ("I live in Berlin.", True),
    ]


def test_an_exact_identifier_comes_before_a_better_paraphrase(memory):
    say(memory, "My dishwasher keeps showing error E4172.", "备注：E4127已处理", "The dishwasher error is annoying.")
    assert "E4127" in search(memory, "my dishwasher keeps showing error e4127")[0].text


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_long_turn_is_found_by_its_end(memory, role):
    filler = "The quarterly figures were discussed at length by the committee. " * 80
    say(memory, filler + "The spare key is under the flowerpot.", *EVERYDAY, role=role)
    assert "flowerpot" in search(memory, "Where is the spare key?")[0].text


def test_a_compound_is_found_by_a_part_that_no_list_holds(memory):
    say(memory, "Das Segelflugzeug steht im Hangar.", "Das Auto steht im Hof.", role="assistant")
    best, other = search(memory, "Flugzeug")
    assert "Segelflugzeug" in best.text
    assert best.explain["keywords"] > 0 == other.explain["keywords"]


def test_an_answer_is_found_by_its_question(memory):
    converse(memory, ("Ana", "Which novel are you reading these days?"), ("Ben", "Middlemarch, and it drags."))
    converse(memory, ("Ana", "Nice weather today!"), ("Ben", "I was reading the news."), day=1, session="later")
    texts = [hit.text for hit in search(memory, "Which novel is Ben reading?", kinds=["episode"])]
    assert texts.index("Middlemarch, and it drags.") < texts.index("I was reading the news.")


def test_statements_that_merely_follow_one_another_lend_each_other_nothing(memory):
    say(memory, "I play the oboe.", "The boiler is old.", *EVERYDAY[2:], "I sing in a choir.", session_id="notes")
    assert "choir" in search(memory, "Do I play any music, such as the oboe?")[1].text


def test_the_speaker_asked_about_comes_first(memory):
    converse(memory, ("Ana", "Thanks, Ben! I adopted a dog."), ("Ben", "Wow, Ana! I adopted a parrot."))
    assert "parrot" in search(memory, "What did Ben adopt?")[0].text
    assert "dog" in search(memory, "What did Ana adopt?")[0].text


def test_the_day_asked_about_comes_first(memory):
    for day, text in enumerate(["We ate sushi.", "Yesterday we ate curry.", "We ate pasta."]):
        say(memory, text, day=20 * day)
    assert "sushi" in search(memory, "What did we eat on March 2, 2026?")[0].text
    assert "curry" in search(memory, "What did we eat two days ago?", now=START + timedelta(days=21))[0].text


def test_the_assistant_comes_first_only_when_asked_about(memory):
    say(memory, "The Harz trail is a fine hike.", role="assistant", session_id="one")
    say(memory, "The Eifel trail is a fine hike.", session_id="two")
    assert "Harz" in search(memory, "Which hike did you recommend?")[0].text
    assert "Eifel" in search(memory, "Which hike did I recommend?")[0].text


def test_a_second_hop_reaches_the_turn_that_shares_a_name(memory):
    say(
        memory,
        "Glassworks Forum: six hundred guests.",
        "Pottery Days: held in Trier.",
        "Glassworks Forum: held in Jena.",
        "Garden Show: held in Mainz.",
        role="assistant",
    )
    hits = search(memory, "Where is the event with six hundred guests held?", limit=2)
    assert "Jena" in hits[1].text


def test_the_reranker_reads_english_german_and_chinese(memory):
    say(memory, *EVERYDAY)
    say(memory, "我对花生过敏。", "我会吹双簧管。", user="li")
    say(memory, "Ich spiele seit Jahren Oboe.", "Ich spiele gern Schach mit meinem Bruder.", user="uta")
    for user, query, word in (
        (USER, "Which instrument do I play?", "oboe"),
        ("li", "我对什么过敏？", "花生"),
        ("li", "What am I allergic to?", "花生"),
        ("uta", "Mit wem spiele ich Schach?", "Bruder"),
    ):
        best, *others = search(memory, query, user_id=user, rerank=True)
        assert word in best.text
        assert others
        assert all(best.explain["rerank"] > other.explain["rerank"] for other in others)


def test_only_the_languages_that_are_named_are_reranked(tmp_path):
    with nightfold.connect(tmp_path, rerank_languages=["en"]) as memory:
        say(memory, "我对花生过敏。")
        assert ["rerank" in hit.explain for hit in search(memory, "我对什么过敏？", rerank=True)] == [False]


def test_a_turn_with_an_attachment_stands_for_its_fact(memory):
    memory.wait(memory.add("I play the oboe.", user_id=USER, attachments=[b"%PDF-1.7"]), timeout=120)
    assert fact_with(memory, "oboe")
    assert [(hit.kind, len(hit.attachments)) for hit in search(memory, "oboe")] == [("episode", 1)]


@pytest.mark.parametrize(
    ("said", "queries"),
    [
        (
            ["My name is Nora.", "My sister lives in Vienna.", "I live in Hamburg."],
            ["Where does Nora live?", "Where does my sister live?"],
        ),
        (
            ["Ich heiße Nora.", "Meine Schwester wohnt in Vienna.", "Ich bin nach Hamburg gezogen."],
            ["Wo wohnt Nora?", "Wo wohnt meine Schwester?"],
        ),
        (
            ["I'm Nora.", "My brother lives in Vienna.", "I just moved to Hamburg."],
            ["Where does Emma live?", "Where does Nora's brother live?"],
        ),
    ],
)
def test_a_user_is_known_by_their_name_and_apart_from_their_relatives(memory, said, queries):
    say(memory, *said)
    assert [search(memory, query)[0].text for query in queries] == [said[2], said[1]]


def test_after_and_before_a_date_mean_that_side_of_it(memory):
    say(memory, "I went to the dentist for a check-up.", day=-20)
    say(memory, "The dentist replaced my crown today.", day=220)
    say(memory, "Back in January 2026 I saw the dentist about a filling.", day=230)
    for query in (
        "dentist after August 2026",
        "dentist since September 2026",
        "Zahnarzt nach August 2026",
        "2026年8月以后看牙医",
    ):
        assert "crown" in search(memory, query)[0].text, query
    assert "crown" in search(memory, "dentist before March 2026")[-1].text


@pytest.mark.parametrize("frames", [200, 8000])
def test_a_pasted_traceback_is_searched_by_what_is_rare_in_it(memory, frames):
    say(memory, "The QuotaLedgerError went away once I cleared the cache.", *EVERYDAY)
    lines = "".join(f'  File "/srv/lib/mod{n}.py", line {n}, in call\n' for n in range(frames))
    query = f"Traceback (most recent call last):\n{lines}QuotaLedgerError: stale\n"
    assert "cache" in search(memory, query)[0].text
    assert "cache" in memory.context(query, user_id=USER).text


def test_a_hit_says_why_and_which_words_matched(memory):
    say(memory, "I bought two Oboes in Köln.", "我对花生过敏。", "I live in Berlin.", "I moved to Lisbon.")
    best = search(memory, "Did I buy an oboe in Koeln?")[0]
    assert (best.matched, best.reason.startswith("It has “bought”, “Oboes”, “Köln”")) == (
        ["bought", "Oboes", "Köln"],
        True,
    )
    assert search(memory, "花生")[0].matched == ["花生"]
    current, old = search(memory, "Berlin", limit=2)
    assert (current.matched, "later word" in current.reason, "no longer holds" in old.reason) == ([], True, True)
    assert {(hit.reason, *hit.matched) for hit in search(memory, "quantum chromodynamics")} == {
        ("Nothing in it matches the query well.",)
    }


def test_a_list_takes_each_conversation_before_a_second_turn_of_one(memory):
    say(memory, *(f"I baked {what} today." for what in ("bread", "scones", "a tart")), session_id="one")
    say(memory, "I baked a pie today.", day=9, session_id="two")
    assert any("pie" in hit.text for hit in search(memory, "What have I baked?", limit=2))


def test_a_word_of_related_meaning_counts_for_less_than_the_word_itself(memory):
    say(memory, "The instrument is in the attic.", "The violin is in the attic.", "The ladder is in the attic.")
    own, related, other = (hit.explain["keywords"] for hit in search(memory, "Where is the instrument?"))
    assert own > related > other == 0


def test_the_turn_that_opens_a_dialogue_comes_before_a_later_mention(memory):
    filler = [("Ben", "It rained all week."), ("Ana", "The buses were late too.")] * 3
    converse(memory, ("Ana", "The regatta was in Kiel."), *filler, day=0, session="one")
    converse(memory, *filler, ("Ana", "The regatta was in Kiel!"), day=1, session="two")
    assert search(memory, "Where was the regatta?", kinds=["episode"])[0].session_id == "one"
