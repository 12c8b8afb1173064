"""What enters a block, through the whole pipeline and the default model. The examples are model-written."""

from datetime import timedelta

import pytest

from tests.talk import START, USER, event, facts, say


def block(memory, query, **options):
    return memory.context(query, **{"user_id": USER, "track": False} | options).text


def chat(memory, *turns, day=0, session="chat", user=USER):
    """The user and the assistant in turn."""
    events = [
        event(text, day + place / 1000, user, role=("user", "assistant")[place % 2], session_id=session)
        for place, text in enumerate(turns)
    ]
    memory.wait(memory.publish(events), timeout=120)


CASUAL_ALLERGIES = [
    ("lol no satay for me, peanuts make my throat close up", "What should I make for dinner?", "peanuts"),
    ("übrigens, von Haselnüssen krieg ich Ausschlag und Atemnot", "Was soll ich heute Abend kochen?", "Haselnüssen"),
    ("对了，我一吃虾就起疹子", "今晚吃什么好？", "虾"),
    ("ah, y el marisco me da alergia, jaja", "¿Qué preparo para cenar?", "marisco"),
    ("au fait les noix me font gonfler, petite allergie", "Une idée pour le dîner ?", "noix"),
    ("ah, camarão não dá, tenho alergia", "O que faço para o jantar?", "camarão"),
    ("niente sesamo eh, mi dà allergia", "Cosa cucino per cena?", "sesamo"),
    ("o ja, van pinda's krijg ik een allergische reactie", "Wat zal ik vanavond koken?", "pinda"),
    ("a, na orzechy mam uczulenie", "Co ugotować na kolację?", "orzechy"),
    ("кстати, на клубнику у меня аллергия", "Что приготовить на ужин?", "клубнику"),
    ("bu arada fıstığa alerjim var", "Akşam yemeğine ne yapsam?", "fıstığa"),
    ("そういえばエビ食べると蕁麻疹が出るんだよね", "夕食は何がいいかな？", "エビ"),
    ("아 맞다, 나 땅콩 알레르기 있어", "저녁 메뉴 추천해 줘", "땅콩"),
]


def test_an_allergy_told_in_passing_reaches_a_dinner_request_in_each_language(memory):
    """With no constraint to rely on, so that this holds even where the reader makes nothing of it."""
    for user, (allergy, request, _) in enumerate(CASUAL_ALLERGIES):
        say(memory, allergy, *(f"{request} {n}" for n in range(12)), user=f"u{user}")
        for fact in facts(memory, user=f"u{user}"):
            memory.update(fact.id, user_id=f"u{user}", type="domain_knowledge")
    missed = [
        word
        for user, (_, request, word) in enumerate(CASUAL_ALLERGIES)
        if word not in block(memory, request, user_id=f"u{user}", max_tokens=200)
    ]
    assert missed == []


def test_small_talk_gets_the_constraints_and_nothing_else(memory):
    say(memory, "I'm allergic to peanuts.", "Thanks! My bank is in Graz, bye for now.", "Thanks, that helped. Bye!")
    for words in "thanks, bye", "OK great, see you tomorrow!", "Danke, tschüss", "谢谢，再见", "merci, au revoir", "👍":
        assert [found.text for found in memory.context(words, user_id=USER).memories] == ["I'm allergic to peanuts."]
    assert "Graz" in block(memory, "Thanks! Where is my bank?")


def test_other_peoples_needs_and_rules_for_other_work_come_when_they_bear(memory):
    rules = ["Always use type hints in Python.", "Never book flights before 9am.", "Always answer briefly."]
    for text in "I am diabetic.", "My son is allergic to eggs.", *rules:
        memory.remember(text, user_id=USER, type="user_constraint")

    def shown(query):
        return " ".join(
            word for word in ("diabetic", "eggs", "hints", "flights", "briefly") if word in block(memory, query)
        )

    assert shown("Suggest a recipe for dinner") == "diabetic eggs briefly"
    assert shown("Refactor this function so that the unit tests pass") == "diabetic hints briefly"
    assert shown("Find me a way to Oslo and a hotel there") == "diabetic eggs flights briefly"
    assert shown("") == "diabetic eggs hints flights briefly"


def test_a_preference_comes_before_old_requests_like_this_one(memory):
    say(memory, "I really dislike crowded pubs and loud clubs.", "I prefer paper books.")
    say(memory, *(f"Which bar would you recommend for a night out in {city}?" for city in ("Rome", "Oslo", "Graz")))
    assert "crowded" in block(memory, "Which bar would you recommend for a night out in Porto?", max_tokens=90)


def test_a_line_is_whole_sentences_without_greetings(memory):
    said = "Hi there! I moved to Porto because my partner got a job at the harbour. Anything else?"
    say(memory, said, "Thanks, that's great!", session_id="s")
    lines = [line for line in block(memory, "Why did I move to Porto?").splitlines() if line.startswith("- ")]
    assert lines == ["- [2026-03-02] I moved to Porto because my partner got a job at the harbour."]


def test_a_problem_comes_with_its_reply_across_tool_calls(memory):
    turns = [
        ("user", "Why does the nightly export hang?"),
        ("assistant", [{"type": "tool_use", "name": "read_log", "input": {}}]),
        ("tool", "waiting for lock"),
        ("assistant", "Raising pool_size to 8 clears it."),
    ]
    memory.wait(
        memory.publish([event(said, n / 100, role=role, session_id="s") for n, (role, said) in enumerate(turns)])
    )
    text = block(memory, "The nightly export hangs again")
    assert text.index("nightly export") < text.index("pool_size")
    assert "read_log" not in text
    assert "lock" not in text


def test_an_echo_and_the_request_itself_take_no_room(memory):
    chat(memory, "The staging server is called osprey.", "Got it, the staging server is called osprey.")
    say(memory, "What is the staging server called?", day=1, session_id="later")
    assert block(memory, "What is the staging server called?").count("staging") == 1


def test_a_recap_is_the_turns_of_that_time(memory):
    chat(memory, "We discussed the roof today, and yesterday too.", "The slates need work.", session="old")
    chat(memory, "How do I prune a quince?", "Cut it back in winter.", day=9, session="garden")
    chat(memory, "Which tyres fit a Brompton?", "Sixteen-inch ones.", day=15, session="bike")
    chat(memory, "Is sourdough worth the trouble?", "It keeps longer.", day=16, session="bread")
    now, words = START + timedelta(days=16, hours=1), ["roof", "quince", "Brompton", "sourdough"]
    for query, session, word in (
        ("What did we discuss today?", None, "sourdough"),
        ("What did we talk about yesterday?", None, "Brompton"),
        ("Worüber haben wir gestern gesprochen?", None, "Brompton"),
        ("我们昨天聊了什么？", None, "Brompton"),
        ("What did we discuss last week?", None, "quince"),
        ("What did we discuss last time?", "new", "sourdough"),
        ("Where did we leave off?", "new", "sourdough"),
    ):
        text = block(memory, query, now=now, session_id=session)
        hits = " ".join(hit.text for hit in memory.search(query, user_id=USER, now=now))
        assert [w for w in words if w in text] == [w for w in words if w in hits] == [word], query
    assert "Brompton" in block(memory, "Was haben wir letztes Mal besprochen?", now=now, session_id="bread")
    assert block(memory, "What did we discuss three days ago?", now=now) == ""


def test_explain_lists_each_candidate_and_why(memory):
    memory.remember("My son is allergic to eggs.", user_id=USER, type="user_constraint")
    memory.remember("The staging port is 9000.", user_id=USER, agent_id="other")
    say(
        memory, *(f"The port of service {name} is {8000 + n}." for n, name in enumerate("abcdefgh")), "I play the oboe."
    )
    options = {"user_id": USER, "max_tokens": 120, "where": {"agent_id": None}}
    assert memory.context("Which port does the SQL service use?", **options).candidates == []
    context = memory.context("Which port does the SQL service use?", explain=True, **options)
    assert {found.memory_id for found in context.candidates if found.shown} == {found.id for found in context.memories}

    def reasons(word):
        return " ".join(found.reason for found in context.candidates if word in found.text)

    assert "someone else's" in reasons("eggs")
    assert "below" in reasons("oboe")
    assert "no room" in reasons("port")
    assert "“port”" in reasons("port")
    assert reasons("staging") == ""


def test_the_clauses_of_a_constraint_are_one_line(memory):
    said = "I have a severe allergy to shellfish, so I cannot eat any dish with shrimp, crab or lobster in it."
    say(memory, said, "I avoid perfumed soaps and creams due to allergies.")
    lines = [line for line in block(memory, "Plan my evening").splitlines() if line.startswith("- ")]
    assert lines[0 if "shellfish" in lines[0] else 1] == f"- {said}"
    assert [line.count("perfumed") for line in lines if "due to" in line or "perfumed" in line] == [1]


def test_an_agents_reply_is_the_last_of_its_turns(memory):
    turns = [
        ("user", "Why does the nightly export hang?"),
        *(("assistant", f"Let me look at file {n}.") for n in range(9)),
        ("assistant", "Raising pool_size to 8 clears it."),
    ]
    events = [event(said, n / 100, role=role, session_id="s") for n, (role, said) in enumerate(turns)]
    memory.wait(memory.publish(events))
    candidates = memory.context("The nightly export hangs again", user_id=USER, explain=True).candidates
    assert [found.text for found in candidates if found.shown and "the reply" in found.reason] == [turns[-1][1]]


def test_a_question_about_the_present_gets_the_last_word_on_what_a_match_names(memory):
    chat(memory, "Which tariff suits a small flat?", "The Nightowl tariff suits you.", session="first")
    chat(memory, "How do I read the meter?", "Press the green button twice.", day=20, session="meter")
    chat(memory, "Please take me off Nightowl.", "Done.", day=40, session="later")
    context = memory.context("Which tariff is mine?", user_id=USER, explain=True)
    assert context.text.index("Nightowl tariff") < context.text.index("off Nightowl")
    assert "green button" not in context.text


@pytest.mark.parametrize(
    ("said", "word"),
    [
        ("haha nee Kiwi lieber nicht, da schwillt mir immer die Zunge an", "Kiwi"),
        ("ahah le noci no, mi si gonfia la gola", "noci"),
        ("haha truskawki odpadają, dostaję po nich wysypki", "truskawki"),
        ("kkk amendoim nem pensar, minha garganta fecha", "amendoim"),
        (
            "I am severely allergic to peanuts, tree nuts, sesame, lupin and anything that may have touched them.",
            "touched",
        ),
    ],
)
def test_a_need_comes_with_the_words_that_name_the_food(memory, said, word):
    say(memory, said)
    assert word in block(memory, "What should I make for dinner?", max_tokens=200)


def test_a_need_comes_without_the_request_and_the_outdated_facts_of_its_sentence(memory):
    say(memory, "I live in Berlin and I'm allergic to peanuts.", "I'm coeliac, can you find me a bakery?")
    say(memory, "I moved to Lisbon.", day=9)
    text = block(memory, "")
    assert [word for word in ("peanuts", "coeliac", "Berlin", "bakery") if word in text] == ["peanuts", "coeliac"]


def test_a_lookup_of_what_the_user_told_leaves_out_the_advice_that_followed(memory):
    advice = " ".join(f"Lesson{n} covers chapter{n} in depth." for n in range(50))
    chat(memory, "I practise the guitar for 30 minutes daily. Which guitar practice books suit me?", advice)
    context = memory.context("How long do I practise the guitar?", user_id=USER, explain=True)
    assert "30 minutes" in context.text
    assert not any("the reply" in found.reason for found in context.candidates)


def test_a_block_for_no_project_names_the_project_of_each_line(memory):
    for project, text in ("shop", "The database is Postgres."), ("blog", "The database is Postgres."):
        memory.remember(text, user_id=USER, project=project)
    memory.remember("Never force-push.", user_id=USER, project="shop", type="user_constraint")
    memory.remember("A database needs backups.", user_id=USER)
    text = block(memory, "Which database do we use?")
    for ending in "Postgres. (project shop)", "Postgres. (project blog)", "force-push. (project shop)", "backups.":
        assert ending + "\n" in text
    assert "project" not in block(memory, "Which database do we use?", project="shop")


def test_what_held_for_one_day_is_not_recalled_from_its_turn(memory):
    say(memory, "I play the oboe. For today only, please answer in Spanish.", session_id="monday")
    query, tomorrow = "Do you answer in Spanish?", START + timedelta(days=1)
    assert "Spanish" in block(memory, query, now=START)
    for _ in "with the expired fact", "without it":
        assert "Spanish" not in block(memory, query, now=tomorrow)
        assert "oboe" in block(memory, "Which instrument do I play?", now=tomorrow)
        assert "(since changed)" in block(memory, "", now=tomorrow, session_id="monday")
        hits = memory.search(query, user_id=USER, now=tomorrow)
        assert [hit.outdated for hit in hits if "Spanish" in hit.text] == [True]
        memory.consolidate(now=tomorrow)


def test_a_general_question_gets_no_line_for_one_shared_word(memory):
    say(memory, "I volunteer for a good cause on Sundays.", "I play the oboe.", "We use PostgreSQL for billing.")
    assert block(memory, "What is the main cause of inflation in modern economies?") == ""
    assert "PostgreSQL" in block(memory, "Which database is used for billing?")


def test_a_clear_answer_is_not_padded_with_the_rest_of_its_conversation(memory):
    chatter = [f"The {thing} needs a new coat of paint." for thing in ("shed", "gate", "fence", "porch", "bench")]
    replies = [turn for said in chatter for turn in (said, "That takes a dry weekend.")]
    chat(memory, *replies, "My passport expires in June 2031.", "There is plenty of time then.")
    text = block(memory, "When does my passport expire?")
    assert "2031" in text
    assert text.count("paint") <= 2
