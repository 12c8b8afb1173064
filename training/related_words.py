"""Builds language/lexicons/related_words.npz: for each English term, the terms that the default model finds nearest.

python -m training.related_words

The words are the whole words of the English reranker's vocabulary. No text is read.
"""

from pathlib import Path

import numpy as np

from nightfold.language.analyzer import analyze
from nightfold.language.encoders.base import unit
from nightfold.language.encoders.checkpoint import Task, read_checkpoint
from nightfold.language.encoders.load import load_encoder
from nightfold.language.related_words import SAME_MEANING, TABLE
from nightfold.schemas.settings.models import DEFAULT_RERANK_MODEL, ModelSettings

MOST_NEIGHBOURS, LEAST_COSINE = 64, 0.5
ROWS_AT_ONCE = 1000


def words_by_term() -> dict[str, str]:
    """The vocabulary is in order of frequency, so each term gets its most common spelling."""
    vocabulary = read_checkpoint(DEFAULT_RERANK_MODEL, Task.RERANK).tokenizer["model"]["vocab"]
    words: dict[str, str] = {}
    for word in sorted(vocabulary, key=vocabulary.get):
        if len(word) > 2 and word.isascii() and word.isalpha():
            # Stop words around it make the analyzer read it as English.
            for term in analyze(f"it is the {word}")[:1]:
                words.setdefault(term, word)
    return dict(sorted(words.items()))


def main() -> None:
    words = words_by_term()
    vectors = load_encoder(ModelSettings()).passages(list(words.values()))
    # Single words all lie in one corner of the model's space.
    vectors = unit(vectors - vectors.mean(axis=0))
    neighbours, likeness = [], []
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        cosines = vectors[start : start + ROWS_AT_ONCE] @ vectors.T
        np.fill_diagonal(cosines[:, start:], 0)
        for shares in (cosines - LEAST_COSINE) / (1 - LEAST_COSINE):
            near = np.flatnonzero(shares * SAME_MEANING >= 1)
            near = near[np.argsort(-shares[near])[:MOST_NEIGHBOURS]]
            neighbours.append(near.astype(np.uint16))
            likeness.append((shares[near].clip(max=1) * SAME_MEANING).astype(np.uint8))
    np.savez(
        Path(__file__).parents[1] / "language" / TABLE,
        terms=np.array(list(words), np.bytes_),
        starts=np.cumsum([0, *map(len, neighbours)], dtype=np.uint32),
        neighbours=np.concatenate(neighbours),
        likeness=np.concatenate(likeness),
    )


if __name__ == "__main__":
    main()
