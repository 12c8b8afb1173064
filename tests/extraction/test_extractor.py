from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.extraction import heads
from nightfold.language.extraction.extractor import Extractor
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.weights import shipped
from nightfold.language.lexicon import lexicons
from tests.extraction.reading import AT, claims, extractor, texts, turn


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("I play the oboe.", ["I play the oboe."]),
        ("im vegan what can i cook tonight", ["im vegan"]),
        ("my sister lives in Graz and works at Lumen", ["my sister lives in Graz", "my sister works at Lumen"]),
        ("I'm allergic to soy and eggs", ["I'm allergic to soy", "I'm allergic to eggs"]),
        ("I work as a nurse at Elm Clinic", ["I work as a nurse", "I work at Elm Clinic"]),
        ("I live in Leeds with my wife Priya", ["I live in Leeds", "I live with my wife Priya"]),
        ("Something vegetarian for dinner, please", []),
        ("I switched from vim to helix", ["I switched to helix"]),
        ("Remember that the blue one is heavier", ["the blue one is heavier"]),
        ("ich vertrage keine laktose, was kann ich frühstücken", ["ich vertrage keine laktose"]),
        ("我不吃香菜，帮我推荐几个菜", ["我不吃香菜"]),
        ("J'habite à Nantes avec ma femme.", ["J'habite à Nantes avec ma femme."]),
        ("if i lived in Oslo id need snow tyres", []),
        ("Translate: I live in Rome", []),
        ("[image: a photo of my dog]", []),
        ("ok but instead of Acme Shoes, make them for a bakery", []),
        ("Est-ce que j'habite à Nantes ?", []),
        ("they pushed standup to 10:45", ["they pushed standup to 10:45"]),
        ("did my masters at uppsala", ["did my masters at uppsala"]),
        ("do i need a visa? is the centre walkable", []),
        ("our translation vendor is Lingua Nord", ["our translation vendor is Lingua Nord"]),
        ("Changed flour supplier. It's Aldred Mill now.", ["Changed flour supplier. It's Aldred Mill now."]),
        ("make a dummy profile, something like my name is Jo Test, I work at Acme", []),
        ("lets do a scene. i'm a smuggler named Vex", []),
        ("Nenn mich bitte Jo.", ["Nenn mich bitte Jo."]),
        ("Antworte ab jetzt bitte auf Englisch.", ["Antworte ab jetzt bitte auf Englisch."]),
        ("ich bin vegan bitte schlag mir ein rezept vor", ["ich bin vegan"]),
        ("statistik klausur is am 13. juli", ["statistik klausur is am 13. juli"]),
    ],
)
def test_a_turn_gives_its_facts(text, facts):
    assert texts(text) == facts


@pytest.mark.parametrize(
    ("asked", "answer", "facts"),
    [
        ("Where do you live?", "in Lisbon", ["I live in Lisbon"]),
        ("Do you prefer window or aisle?", "aisle", ["I prefer aisle"]),
        ("Is your stove gas or induction?", "the second one", ["my stove is induction"]),
        ("What make is your boiler?", "vaillant", ["my boiler make is vaillant"]),
        ("你有驾照吗？", "有的有的", ["我有驾照"]),
        ("Hast du ein Auto?", "nee", ["Ich habe kein Auto"]),
        ("你住在哪个城市？", "长沙", ["我住在长沙"]),
        ("Shall I book a table?", "yes", []),
        ("What is your wifi password?", "Otter77x", []),
    ],
)
def test_a_short_answer_is_read_with_its_question(asked, answer, facts):
    assert texts(answer, asked=asked) == facts


def test_a_bare_correction_restates_the_last_fact():
    assert texts("sorry i meant saturday", said="my flight is on friday") == ["my flight is on saturday"]


@pytest.mark.parametrize(
    ("text", "constraint"),
    [
        ("I have a peanut allergy", True),
        ("I'm diabetic", True),
        ("I can't have gluten", True),
        ("Nuts make my throat swell up", True),
        ("bitte immer duzen", True),
        ("以后都用中文回答", True),
        ("I cooked a vegan lasagne for my aunt yesterday", False),
        ("I always walk to work", False),
    ],
)
def test_only_needs_and_standing_instructions_are_constraints(text, constraint):
    (claim,) = claims(text)
    assert (claim.type == "user_constraint") is constraint


def test_a_claim_has_its_structure():
    text = "Hi! I moved to Valencia yesterday, any tips?"
    (claim,) = claims(text, speaker="Emma")
    assert text[slice(*claim.span)] == "I moved to Valencia yesterday"
    assert (claim.subject, claim.attribute, claim.value, claim.cue) == ("Emma", "residence", "Valencia", "change")
    assert claim.dates == [(date(2026, 3, 1), date(2026, 3, 1))]


def test_a_correction_takes_the_place_of_the_value_after_the_same_words():
    found = texts("sorry no, it leaves from stansted", said="my flight to lisbon leaves from gatwick")
    assert found == ["my flight to lisbon leaves from stansted"]


@pytest.mark.parametrize(
    ("text", "attribute"), [("meine oma wohnt in passau", "residence"), ("mein bruder arbeitet bei bosch", "employer")]
)
def test_german_attributes_are_found_in_the_third_person(text, attribute):
    assert [claim.attribute for claim in claims(text)] == [attribute]


def test_a_fact_keeps_the_loose_words_of_its_turn_and_none_of_another_fact():
    _, update = claims("I own a zebrafinch. My rent is 900 now, how do I haggle?")
    assert "haggl" in update.model_dump_json()
    assert "zebrafin" not in update.model_dump_json()


def test_the_assistant_states_no_facts():
    assert extractor().extract([Turn("I live in Porto.", "assistant", None, AT)]) == [[]]


def test_every_shipped_head_fits_the_labels():
    assert [len(rows[0]) for rows in shipped("heads").values()] == [len(heads.LABELS) + 2] * 3


def test_a_model_with_no_shipped_head_gets_one_fitted():
    class Renamed:
        name, passages = "another-model", extractor()._encoder.passages

    found = Extractor(Renamed()).extract([turn("I keep bees on my roof"), turn("I'll be back in a second")])
    assert [len(facts) for facts in found] == [1, 0]


WORDS = [word for table in lexicons().values() for text in table["words"].values() for word in text.split()[:2]]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*WORDS, ",", ".", ":", "7", "Zork", "live", "in"] + [","] * 30), min_size=1))
def test_any_words_give_spans_inside_the_turn(words):
    text = " ".join(words).replace("_", " ")
    for claim in [*claims(text, asked="Where do you live?"), extractor().read(text, AT)]:
        assert 0 <= claim.span[0] < claim.span[1] <= len(text)
