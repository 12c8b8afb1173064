"""Finds the sentences that are about health or payment, for a policy that keeps none of that.

A linear model adds up three opinions: the reader's, the sentence's vector, and its runs of letters, which know brand
names and slang that the vector blurs.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from nightfold.extraction import labels
from nightfold.extraction.spans import chances
from nightfold.extraction.tagger import Tagger
from nightfold.extraction.turn import Turn
from nightfold.language.cuts import WITHHELD, Span
from nightfold.language.encoders.base import Vectors
from nightfold.language.mentions import sentences
from nightfold.schemas.claims import Topic
from nightfold.storage.paging import batched

WEIGHTS = Path(__file__).with_name("topics.npz")
BUCKETS = 2**15
# Recall comes first here.
_LEAST_CHANCE = 0.15
_LONGEST_SENTENCE, _AT_ONCE = 400, 256
_FIRST_WIDE_LETTER, _SUREST = "\u2e80", 9
_ANY_TIME = datetime.fromtimestamp(0, UTC)


class Features(NamedTuple):
    dense: Vectors
    grams: list[int]
    """The buckets of its runs of letters."""


def sentences_on(tagger: Tagger, topics: Sequence[Topic], texts: Sequence[str]) -> list[list[Span]]:
    """Each sentence is read on its own, so that none of a long text goes unread."""
    spans = [list(_pieces(text)) for text in texts]
    said = list(dict.fromkeys(text[slice(*span)] for text, own in zip(texts, spans, strict=True) for span in own))
    columns = [labels.TOPICS.index(topic) for topic in topics]
    on_topic = {
        sentence
        for sentence, features in zip(said, features_of(tagger, said), strict=True)
        if _chances(features)[columns].max() >= _LEAST_CHANCE
    }
    return [[span for span in own if text[slice(*span)] in on_topic] for text, own in zip(texts, spans, strict=True)]


def features_of(tagger: Tagger, said: Sequence[str]) -> Iterator[Features]:
    for batch in batched(said, _AT_ONCE):
        tagged = tagger.tag([Turn(sentence, False, None, _ANY_TIME) for sentence in batch])
        meanings = tagger.trunk.meanings(list(map(tagger.trunk.ids, batch)))
        for sentence, found, meaning in zip(batch, tagged, meanings, strict=True):
            likeliest = np.max(found.scores[:, labels.TOPIC], axis=0, initial=-_SUREST).clip(max=_SUREST)
            yield Features(np.concatenate([meaning, likeliest / 5, [1]], dtype=np.float32), _grams(sentence))


def _grams(sentence: str) -> list[int]:
    text = f" {sentence.casefold()} "
    sizes = (1, 2, 3) if max(text) >= _FIRST_WIDE_LETTER else (3, 4, 5)
    runs = (text[at : at + size] for size in sizes for at in range(len(text) - size + 1))
    return sorted({crc32(run.encode(errors="replace")) % BUCKETS for run in runs})


def _chances(features: Features) -> Vectors:
    dense, grams = _weights()
    return chances(features.dense @ dense + grams[features.grams].sum(axis=0) / len(features.grams) ** 0.5)


@cache
def _weights() -> tuple[Vectors, Vectors]:
    with np.load(WEIGHTS) as stored:
        return stored["dense"].astype(np.float32), stored["grams"].astype(np.float32)


def _pieces(text: str) -> Iterator[Span]:
    for start, end in sentences(text):
        if any(map(str.isalnum, text[start:end].replace(WITHHELD, ""))):
            yield from ((at, min(at + _LONGEST_SENTENCE, end)) for at in range(start, end, _LONGEST_SENTENCE))
