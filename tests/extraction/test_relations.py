import pytest

from nightfold.language.extraction.relations import Relation, detail, relate
from tests.extraction.reading import AT, claims, extractor

PAIRS = {
    Relation.SAME: [
        ("I'm allergic to peanuts", "Remember that I have a peanut allergy."),
        ("no emojis please", "stop using emojis"),
        ("ich hab ne erdnussallergie", "bin allergisch gegen erdnüsse"),
    ],
    Relation.SUPERSEDES: [
        ("I live in Berlin", "I moved to Lisbon"),
        ("I drink Sumatran coffee every morning", "I don't drink coffee any more"),
        ("rent is 1200", "rent went up to 1350"),
        ("I prefer tea over coffee", "I prefer coffee over tea"),
        ("我在华为上班", "从华为离职了，现在在大疆"),
    ],
    Relation.CONFLICTS: [("my flight is on March 3", "my flight is on March 4")],
    Relation.UNRELATED: [
        ("I am allergic to peanuts", "my son is allergic to peanuts"),
        ("I like tea", "I like coffee"),
        ("我住在北京", "我住在酒店，出差三天"),
        ("I like tea", "I like tea ceremonies"),
        ("I'm allergic to coffee", "I quit coffee"),
        ("I live in Leeds", "I'm moving to York in June"),
        ("my laptop is a Dell", "my laptop is overheating"),
        ("I cook with my kids on Sundays", "I finally took my kids to the aquarium"),
    ],
}


@pytest.mark.parametrize(("older", "newer", "relation"), [(*pair, r) for r, pairs in PAIRS.items() for pair in pairs])
def test_how_two_statements_relate(older, newer, relation):
    old, new = claims(older)[0], claims(newer)[0]
    assert relate(old, new) is relation
    if relation is not Relation.UNRELATED:
        assert old.slot == new.slot
        assert set(old.terms) & set(new.terms)


def test_the_fuller_wording_has_more_detail():
    assert detail(claims("I have a beagle named Waffle")[0]) > detail(claims("I've got a beagle")[0])


def test_remembered_sentences_with_swapped_words_stay_apart():
    first, second = (
        extractor().read(f"The ferry runs from {route}.", AT) for route in ("Kiel to Oslo", "Oslo to Kiel")
    )
    assert relate(first, second) is Relation.UNRELATED
