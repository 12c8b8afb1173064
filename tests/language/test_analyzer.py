import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.analyzer import analyze, identifiers
from nightfold.language.detect import detect


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("I was painting all day", "paints"),
        ("We bought it", "What did they buy?"),
        ("That is Caroline's", "caroline"),
        ("Ich spiele mit den Hunden", "Hund"),
        ("Wir haben zwei Häuser", "Haus"),
        ("Ich habe eine Erdnussallergie", "Allergien"),
        ("Ich mag keine Erdnüsse", "Erdnussbutter"),
        ("Der Zahnarzttermin ist bald", "Wann muss ich zum Arzt?"),
        ("Meine Lieblingsfarbe ist Blau", "Farbe"),
        ("Herr Müller ist da", "Who is Mueller?"),
        ("I met Mr Mueller", "Müller"),
        ("I met Mr Müller", "Who is Muller?"),
        ("Das ist die Hauptstraße", "strasse"),
        ("I like the café", "cafe"),
        ("Das ist Peter", "Who is Peter?"),
        ("我对花生过敏", "花生"),
        ("我养了一只猫", "猫"),
        ("订单号是AB-1234请查收", "ab-1234"),
        ("错误码Ｅ４１２７", "E4127"),
        ("Я живу в Москве", "москве"),
        ("मुझे हिंदी पसंद है", "हिंदी"),
        ("東京に住んでいます", "東京"),
    ],
)
def test_a_query_shares_a_term_with_its_text(text, query):
    assert set(analyze(text)) & set(analyze(query))


@pytest.mark.parametrize(
    ("text", "query"),
    [("This is Peter", "Do I have a pet?"), ("error E4172", "E4127"), ("What is it?", "it is"), ("我的猫", "我的狗")],
)
def test_unrelated_texts_share_none(text, query):
    assert not set(analyze(text)) & set(analyze(query))


def test_german_stop_words_are_words_in_english():
    assert analyze("The man lost his hat in the war") == ["man", "lose", "hat", "war"]


def test_languages_named_by_signs_stay_apart():
    assert "c++" in analyze("I write C++.")
    assert "c++" not in analyze("I write C#.")


def test_identifiers_are_whole_terms_and_amounts_are_not_identifiers():
    text = (
        "In 2023, on the 10th at 10:30, a 5km run, a 10-year-old: ERR_FEED_09, INV-2024-001, a@b.example, 4815162342."
    )
    assert identifiers(text) == ["err_feed_09", "inv-2024-001", "a@b.example", "4815162342"]
    assert set(identifiers(text)) <= set(analyze(text))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text() | st.text("aä1_-.'#+我", max_size=200))
def test_terms_are_short_and_hold_no_space(text):
    terms = analyze(text)
    assert all(term.split() == [term] and len(term) <= 128 for term in terms)
    assert set(identifiers(text)) <= set(terms)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I'm allergic to peanuts.", "en"),
        ("terminal is ghostty btw", "en"),
        ("I moved to München", "en"),
        ("bin jetzt in Köln", "de"),
        ("Was machst du beruflich?", "de"),
        ("我用 Visual Studio Code", "zh"),
        ("My name is 李明 and I live here", "en"),
        ("Lisbon", None),
        ("", None),
        ("Je suis allergique aux noix et j'habite à Lyon", None),
        ("Mijn naam is Jan en ik woon in Utrecht", None),
        ("No me gusta el café con leche", None),
        ("私は東京都港区に住んでいます", None),
        ("Я живу в Москве", None),
    ],
)
def test_detect(text, language):
    assert detect(text) == language


def test_words_are_found_around_a_letter_with_endless_accents():
    assert {"jazz", "ghent"} <= set(analyze("jazz a" + "\u0301\u0316" * 100_000 + " Ghent"))
