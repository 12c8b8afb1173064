import pytest

from nightfold.language.extraction.appraisal import Chances
from nightfold.language.extraction.pair import Pair
from nightfold.language.extraction.relations import Relation, decided, detail, relate
from tests.extraction.reading import AT, claims, extractor

PAIRS = {
    Relation.SAME: [
        ("I'm allergic to peanuts", "Remember that I have a peanut allergy."),
        ("no emojis please", "stop using emojis"),
        ("ich hab ne erdnussallergie", "bin allergisch gegen erdnüsse"),
        ("we have a beagle called Waffles", "our beagle's name is Waffles"),
    ],
    Relation.SUPERSEDES: [
        ("I live in Berlin", "I moved to Lisbon"),
        ("I drink Sumatran coffee every morning", "I don't drink coffee any more"),
        ("rent is 1200", "rent went up to 1350"),
        ("I prefer tea over coffee", "I prefer coffee over tea"),
        ("我在华为上班", "从华为离职了，现在在大疆"),
        ("I'm vegetarian.", "I eat meat again now."),
        ("Ich bin Vegetarier.", "Ich esse inzwischen wieder Fleisch."),
        ("我是素食主义者。", "我现在开始吃肉了。"),
        ("Antworte bitte immer auf Deutsch.", "Antworte ab jetzt bitte auf Englisch."),
        ("knee op is booked for april 9", "they pushed the knee op back to may 21"),
        ("flying to lisbon on may 8", "the lisbon flight is may 11 now"),
        ("in meinen etf sparplan gehen monatlich 150 euro", "sparplan auf 225 hochgesetzt"),
        ("考研目标院校是厦门大学", "目标院校还是换成南昌大学吧"),
    ],
    Relation.CONFLICTS: [("my flight is on March 3", "my flight is on March 4")],
    Relation.UNRELATED: [
        ("I am allergic to peanuts", "my son is allergic to peanuts"),
        ("I like tea", "I like coffee"),
        ("我住在北京", "我住在酒店，出差三天"),
        ("I like tea", "I like tea ceremonies"),
        ("I'm allergic to coffee", "I quit coffee"),
        ("I live in Leeds", "I'm moving to York in June"),
        ("my laptop is a Dell", "my laptop is five years old"),
        ("I cook with my kids on Sundays", "I finally took my kids to the aquarium"),
        ("my grant application is due april 14", "my ethics application is due april 21 now"),
        ("The fridge is a Liebherr.", "The fridge is 70 centimetres across."),
        ("my son's piano lesson is on monday", "my daughter's piano lesson moved to friday"),
        ("新品发布会的地点是上海。", "新品发布会的规模是六百人。"),
        ("我在顺丰上班", "上班路上最近在修地铁"),
    ],
}


@pytest.mark.parametrize(("older", "newer", "relation"), [(*pair, r) for r, pairs in PAIRS.items() for pair in pairs])
def test_how_two_statements_relate(older, newer, relation):
    old, new = claims(older)[0], claims(newer)[0]
    assert relate(old, new).relation is relation
    if relation is not Relation.UNRELATED:
        assert old.slot == new.slot
        assert set(old.terms) & set(new.terms)


@pytest.mark.parametrize(
    ("older", "newer", "sure_of", "relation"),
    [
        ("my gym is ironhaus", "my gym is fitbox now", Chances(0, 1, 0), Relation.SUPERSEDES),
        ("I'm allergic to shrimp", "switched from fish to shrimp", Chances(0, 1, 0), Relation.UNRELATED),
        ("my son takes the bus", "my daughter takes the train now", Chances(0, 1, 0), Relation.UNRELATED),
        ("I have a tabby", "I also have a beagle", Chances(0, 1, 0), Relation.UNRELATED),
        ("I live in Leeds", "I will move to York next year", Chances(0, 1, 0), Relation.UNRELATED),
        ("I own a kayak", "I own a red kayak", Chances(0, 0, 1), Relation.SAME),
        ("I prefer tea over coffee", "I prefer coffee over tea", Chances(0, 0, 1), Relation.UNRELATED),
        ("I rent unit 417", "I rent unit 418", Chances(0, 0, 1), Relation.UNRELATED),
        ("I eat fish", "I don't eat fish", Chances(0, 0, 1), Relation.UNRELATED),
        ("I love action and sci-fi movies", "I love fantasy and sci-fi movies", Chances(0, 0, 1), Relation.UNRELATED),
    ],
)
def test_however_sure_the_classifier_is_it_stays_within_its_bounds(older, newer, sure_of, relation):
    old, new = claims(older)[0], claims(newer)[0]
    assert decided(old, new, Pair(old, new), Relation.UNRELATED, sure_of) is relation


def test_the_fuller_wording_has_more_detail():
    assert detail(claims("I have a beagle named Waffle")[0]) > detail(claims("I've got a beagle")[0])


def test_remembered_sentences_with_swapped_words_stay_apart():
    first, second = (
        extractor().read(f"The ferry runs from {route}.", AT) for route in ("Kiel to Oslo", "Oslo to Kiel")
    )
    assert relate(first, second).relation is Relation.UNRELATED
