"""BM25 over postings that grow with each write."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi

from nightfold.storage.features import BM25_B, BM25_K1


class GrowingBM25(BM25Okapi):  # type: ignore[misc]
    """The parent's formula, with Weaviate's IDF: the parent's would score a user's only memory below zero.

    Documents are numbered as they are added. One without terms is not counted.
    """

    def __init__(self) -> None:
        super().__init__([], k1=BM25_K1, b=BM25_B)
        self.doc_len = array("f")
        self._total_length = 0.0
        # Document and frequency alternate in one array: most terms are rare, and each array costs 80 bytes.
        self._postings: dict[str, array[int]] = {}

    def _initialize(self, corpus: object) -> None:
        """The parent cannot start empty."""

    def _calc_idf(self, nd: object) -> None:
        """Each write would change every term's IDF, so a query computes those that it needs."""

    def add(self, terms: Sequence[str]) -> None:
        document = len(self.doc_len)
        for term, frequency in Counter(terms).items():
            if (postings := self._postings.get(term)) is None:
                postings = self._postings[term] = array("i")
            postings.append(document)
            postings.append(frequency)
        self.doc_len.append(len(terms))
        self._total_length += len(terms)
        self.corpus_size += bool(terms)

    def remove(self, document: int) -> None:
        """Its postings stay, and are skipped by its length of zero."""
        self.corpus_size -= bool(self.doc_len[document])
        self._total_length -= self.doc_len[document]
        self.doc_len[document] = 0

    def get_scores(self, query: Sequence[str]) -> NDArray[np.float32]:
        all_lengths = np.array(self.doc_len, np.float32)
        scores = np.zeros_like(all_lengths)
        for term, repeats in Counter(query).items():
            if term not in self._postings or not self.corpus_size:
                continue
            documents, frequencies = np.array(self._postings[term], np.intp).reshape(-1, 2).T
            lengths = all_lengths[documents]
            holders = np.count_nonzero(lengths)
            idf = math.log(1 + (self.corpus_size - holders + 0.5) / (holders + 0.5))
            damping = self.k1 * (1 - self.b) + lengths * (self.k1 * self.b * self.corpus_size / self._total_length)
            scores[documents] += (repeats * idf * (self.k1 + 1)) * frequencies / (frequencies + damping)
        scores[all_lengths == 0] = 0
        return scores
