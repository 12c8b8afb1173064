"""Fit what decides whether a statement is a fact: its phrases' weights, and each usual model's heads on the embedding.

Run it after a change to the examples:  python -m training.train_heads [MODEL ...]
"""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.language.encoders.load import load_encoder
from nightfold.language.extraction import heads
from nightfold.language.extraction.candidates import Candidate, candidates_of
from nightfold.language.extraction.phrasing import phrases
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.weights import shipped
from nightfold.schemas.settings.combined import load_settings
from training.corpus import FIRST_DAY, examples
from training.fitting import FOLDS, fit_phrases, save

OTHER_MODELS = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
PENALTY = 0.0005
# What each source counts for in all. The corpus has ten facts for each statement that is none.
SHARES = {"sentences": 1.0, "facts": 1.0, "none": 0.8}

Labelled = tuple[Candidate, str, str]
"""With its label and its source."""


def from_corpus() -> list[Labelled]:
    """What the rules find in the first two turns of each line."""
    found, seen = [], Counter[int]()
    for example in examples():
        seen[example.line] += 1
        for candidate in candidates_of(example.turn) if seen[example.line] <= 2 else ():
            if example.label == "none":
                found.append((candidate, "chat", "none"))
            elif example.value and example.value in candidate.text:
                found.append((candidate, "user_profile", "facts"))
    return found


def from_sentences() -> list[Labelled]:
    found = []
    for label, text in heads.examples():
        read = candidates_of(Turn(text, "user", None, FIRST_DAY))
        found.append((Candidate(text, (0, len(text)), 0, read[0].statement if read else None), label, "sentences"))
    return found


def targets_of(labelled: Sequence[Labelled]) -> Vectors:
    """How much each counts as one to keep, and as one to drop. The mean is 1."""
    _, labels, sources = zip(*labelled, strict=True)
    sizes = Counter(sources)
    targets = heads.worth_targets(labels) * np.float32([[SHARES[source] / sizes[source]] for source in sources])
    return targets * len(targets) / targets.sum()


def fact_phrases(labelled: Sequence[Labelled]) -> dict[str, list[int]]:
    rows = [
        (phrases(candidate.statement), keep, weight)
        for (candidate, _, _), targets in zip(labelled, targets_of(labelled).tolist(), strict=True)
        for keep, weight in zip((1, 0), targets, strict=True)
        if candidate.statement and weight
    ]
    return fit_phrases(*zip(*rows, strict=True))


def accuracy(vectors: Vectors, targets: Vectors) -> float:
    right = 0.0
    for fold in range(FOLDS):
        held = np.arange(len(vectors)) % FOLDS == fold
        weights = heads.fit(vectors[~held], targets[~held], PENALTY)
        chosen = (vectors[held] @ weights[:-1] + weights[-1]).argmax(axis=1)
        right += float(np.take_along_axis(targets[held], chosen[:, None], axis=1).sum())
    return right / float(targets.sum())


def train(encoder: Encoder, labelled: Sequence[Labelled]) -> Vectors:
    vectors, targets = encoder.passages([candidate.text for candidate, _, _ in labelled]), targets_of(labelled)
    print(f"{encoder.name}: {len(vectors):,} examples, {accuracy(vectors, targets):.2f} rightly kept or dropped")
    return np.hstack([heads.train(encoder)[:, : len(heads.LABELS)], heads.fit(vectors, targets, PENALTY)])


def main() -> None:
    labelled = from_sentences() + from_corpus()
    save("fact_phrases", fact_phrases(labelled))
    stored = dict(shipped("heads"))
    for model in sys.argv[1:] or [load_settings().embedding_model, *OTHER_MODELS]:
        encoder = load_encoder(load_settings(embedding_model=model))
        stored[encoder.name] = train(encoder, labelled).astype(float).round(3).tolist()
    save("heads", stored)


if __name__ == "__main__":
    main()
