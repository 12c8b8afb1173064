"""Fit the two classifiers that tell an update from a fact that merely looks like one, and cross-validate them.

Run it after a change to the examples, the lexicons or the rules:  python -m training.train_relations
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.neural_network import MLPClassifier

from nightfold.language.encoders.base import Encoder
from nightfold.language.encoders.load import load_encoder
from nightfold.language.extraction.appraisal import Network, opinions
from nightfold.language.extraction.bounds import is_open
from nightfold.language.extraction.extractor import Extractor, Kept
from nightfold.language.extraction.overlap import describe
from nightfold.language.extraction.pair import Pair, Relation
from nightfold.language.extraction.phrasing import phrases
from nightfold.language.extraction.relations import by_rules, decided
from nightfold.schemas.claims import Claim
from nightfold.schemas.settings.combined import load_settings
from training.corpus import Example, examples
from training.fitting import FOLDS, fit_phrases, save

LABELS = "both", "update", "same"
HIDDEN, NETWORKS = 24, 3
# Most facts that share a word have nothing to do with each other. Such pairs are drawn from different lines, unless
# those lines are so alike that one might well update the other.
STRANGERS, ALIKE = 0.35, 0.45


class Fact(NamedTuple):
    example: Example
    kept: Kept


class Couple(NamedTuple):
    older: Claim
    newer: Claim
    label: str
    fold: int


def class_of(label: str) -> int:
    return LABELS.index(label) if label in LABELS else 0


def marked_facts(encoder: Encoder) -> list[Fact]:
    marked = [example for example in examples() if example.label != "none"]
    facts = []
    for example, found in zip(marked, Extractor(encoder).select([one.turn for one in marked]), strict=True):
        holding = [kept for kept in found if kept.candidate.statement and (example.value or "") in kept.candidate.text]
        facts += [Fact(example, kept) for kept in (holding[:1] if example.value else holding)]
    return facts


def update_phrases(facts: Sequence[Fact]) -> dict[str, list[int]]:
    """A first turn counts as neither an update nor a repeat, at a low weight: an update may be worded just so."""
    labels = [fact.example.label for fact in facts]
    return fit_phrases(
        [phrases(fact.kept.candidate.statement, fact.kept.around) for fact in facts],
        [class_of(label) for label in labels],
        [0.1 if label == "first" else 1 for label in labels],
    )


def held_out_claims(facts: Sequence[Fact]) -> list[Claim]:
    """Each with the leaning of weights that never saw it, as in use."""
    claims: dict[int, Claim] = {}
    for fold in range(FOLDS):
        weights = update_phrases([fact for fact in facts if fact.example.line % FOLDS != fold])
        claims |= {n: fact.kept.claim(weights) for n, fact in enumerate(facts) if fact.example.line % FOLDS == fold}
    return [claims[number] for number in range(len(facts))]


def commonness(facts: Sequence[Fact], claims: Sequence[Claim]) -> dict[str, float]:
    lines: defaultdict[str, set[int]] = defaultdict(set)
    for fact, claim in zip(facts, claims, strict=True):
        for word in claim.gist.get("words", ()):
            lines[word].add(fact.example.line)
    counts = sorted((word, len(held)) for word, held in lines.items())
    return {word: round(min(math.log(count / 2) / 4.5, 1), 2) for word, count in counts if count > 3}


def couples(facts: Sequence[Fact], claims: Sequence[Claim], encoder: Encoder) -> Iterator[Couple]:
    firsts = {
        fact.example.line: claim for fact, claim in zip(facts, claims, strict=True) if fact.example.label == "first"
    }
    vectors = dict(zip(firsts, encoder.passages([claim.text for claim in firsts.values()]), strict=True))
    holders = defaultdict(list)
    for line, claim in firsts.items():
        for term in claim.terms:
            holders[claim.slot, term].append(line)
    draw = random.Random(0)
    for fact, claim in zip(facts, claims, strict=True):
        if (line := fact.example.line) not in firsts:
            continue
        if fact.example.label != "first":
            yield Couple(firsts[line], claim, fact.example.label, line % FOLDS)
        if draw.random() < STRANGERS:
            others = sorted({other for term in claim.terms for other in holders[claim.slot, term]})
            unlike = [other for other in others if vectors[other] @ vectors[line] < ALIKE]
            yield from (Couple(firsts[o], claim, "strangers", line % FOLDS) for o in draw.sample(unlike, bool(unlike)))


def story_couples(facts: Sequence[Fact], claims: Sequence[Claim]) -> Iterator[Couple]:
    stories = defaultdict(list)
    for fact, claim in zip(facts, claims, strict=True):
        if fact.example.label == "story":
            stories[fact.example.line].append(claim)
    for line, story in stories.items():
        yield from filter(meet, (Couple(*two, "story", line % FOLDS) for two in combinations(story, 2)))


def fit_network(inputs: NDArray[np.float32], labels: NDArray[np.intp], names: Sequence[str]) -> dict[str, Any]:
    """Several networks side by side in one hidden layer, which averages them."""
    fitted = [
        MLPClassifier(
            (HIDDEN,), alpha=0.1, batch_size=256, max_iter=25, learning_rate_init=0.003, random_state=seed
        ).fit(inputs, labels)
        for seed in range(NETWORKS)
    ]

    def listed(weights: NDArray[np.float32]) -> Any:
        return weights.astype(float).round(3).tolist()

    return {
        "inputs": dict(zip(names, listed(np.hstack([one.coefs_[0] for one in fitted])), strict=True)),
        "outputs": listed(np.vstack([one.coefs_[1] for one in fitted]) / NETWORKS),
        "biases": [
            listed(np.hstack([one.intercepts_[0] for one in fitted])),
            listed(np.mean([one.intercepts_[1] for one in fitted], axis=0)),
        ],
    }


def report(name: str, outcomes: Sequence[tuple[Couple, Relation]]) -> None:
    print(name)
    for label in "update", "same", "both", "strangers", "story":
        counts = Counter(found for couple, found in outcomes if couple.label == label)
        shares = ", ".join(f"{relation.value} {counts[relation] / counts.total():.3f}" for relation in Relation)
        print(f"  {counts.total():>6} {label:<9} {shares}")


def meet(couple: Couple) -> bool:
    """Whether the pipeline compares them at all."""
    return couple.older.slot == couple.newer.slot and not set(couple.older.terms).isdisjoint(couple.newer.terms)


def main() -> None:
    encoder = load_encoder(load_settings())
    facts = marked_facts(encoder)
    claims = held_out_claims(facts)
    common = commonness(facts, claims)
    settled, opened, found = [], [], []
    for couple in chain(couples(facts, claims, encoder), story_couples(facts, claims)):
        older, newer, pair = couple.older, couple.newer, Pair(couple.older, couple.newer)
        by_rule = by_rules(older, newer, pair) if meet(couple) else Relation.UNRELATED
        if meet(couple) and newer.leaning and is_open(newer, pair, by_rule):
            opened.append((couple, by_rule))
            found.append(describe(older, newer, pair, common) | opinions(by_rule, newer.leaning))
        else:
            settled.append((couple, by_rule))
    names = DictVectorizer(dtype=np.float32, sparse=False)
    inputs = names.fit_transform(found)
    labels = np.array([class_of(couple.label) for couple, _ in opened])
    folds = np.array([couple.fold for couple, _ in opened])
    judged = []
    for fold in range(FOLDS):
        stored = fit_network(inputs[folds != fold], labels[folds != fold], names.feature_names_)
        network = Network(stored | {"commonness": common})
        for place in np.flatnonzero(folds == fold):
            (older, newer, *_), by_rule = opened[place]
            chances = network.chances(found[place])
            judged.append((opened[place][0], decided(older, newer, Pair(older, newer), by_rule, chances)))
    report("The rules alone", settled + opened)
    report("With the classifiers, cross-validated", settled + judged)
    save("update_phrases", update_phrases(facts))
    save("pairs", fit_network(inputs, labels, names.feature_names_) | {"commonness": common})


if __name__ == "__main__":
    main()
