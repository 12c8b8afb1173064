"""Keyword scores over a snapshot's postings, by rank-bm25."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rank_bm25 import BM25Okapi

from nightfold.storage.arrays import Floats, Rows
from nightfold.storage.features import BM25_B, BM25_K1
from nightfold.storage.postings import Postings

_TERM = "term"
_LENGTH_BITS = 32


def keyword_scores(postings: Postings, query: Sequence[str], size: int) -> Floats:
    """By row. The IDF is Weaviate's: the library's would score a user's only memory below zero."""
    repeats = Counter(query)
    rows, frequencies = postings.frequencies(*repeats)
    if not len(rows):
        return np.zeros(size, np.float32)
    holders = list(map(postings.count, repeats))
    weights = [
        times * math.log(1 + (len(postings) - held + 0.5) / (held + 0.5))
        for times, held in zip(repeats.values(), holders, strict=True)
    ]
    scores = _term_scores(frequencies, postings.lengths[rows], postings.total_length / len(postings))
    return np.bincount(rows, scores * np.repeat(weights, holders), size).astype(np.float32)


def _term_scores(frequencies: Rows, lengths: Rows, mean_length: float) -> Floats:
    """The library visits each document in Python, so it gets one for each pair of frequency and length.

    It has no call that takes a corpus as counts. These are its attributes, which is why its version is pinned.
    """
    pairs, places = np.unique(frequencies << _LENGTH_BITS | lengths, return_inverse=True)
    scorer = BM25Okapi([[_TERM]], k1=BM25_K1, b=BM25_B)
    scorer.doc_freqs = [{_TERM: frequency} for frequency in (pairs >> _LENGTH_BITS).tolist()]
    scorer.doc_len, scorer.avgdl = pairs & (2**_LENGTH_BITS - 1), mean_length
    scorer.corpus_size, scorer.idf = len(pairs), {_TERM: 1.0}
    scores: Floats = scorer.get_scores([_TERM])[places]
    return scores
