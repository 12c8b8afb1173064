"""Finds the sentences that are about health or payment, for a policy that keeps none of that."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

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

# Recall comes first here. Chosen on held-out examples: see `training/evaluate.py`.
LEAST_CHANCE = 0.15
_LONGEST_SENTENCE, _AT_ONCE = 400, 256
_ANY_TIME = datetime.fromtimestamp(0, UTC)


def sentences_on(tagger: Tagger, topics: Sequence[Topic], texts: Sequence[str]) -> list[list[Span]]:
    """Each sentence is read on its own, so that none of a long text goes unread."""
    spans = [list(_pieces(text)) for text in texts]
    said = dict.fromkeys(text[slice(*span)] for text, own in zip(texts, spans, strict=True) for span in own)
    columns = [labels.TOPICS.index(topic) for topic in topics]
    on_topic = {
        sentence
        for batch in batched(said, _AT_ONCE)
        for sentence, found in zip(batch, topic_chances(tagger, batch), strict=True)
        if found[columns].max() >= LEAST_CHANCE
    }
    return [[span for span in own if text[slice(*span)] in on_topic] for text, own in zip(texts, spans, strict=True)]


def topic_chances(tagger: Tagger, said: Sequence[str]) -> list[Vectors]:
    """For each sentence and topic, that of its likeliest token."""
    tagged = tagger.tag([Turn(sentence, False, None, _ANY_TIME) for sentence in said])
    return [chances(np.max(found.scores[:, labels.TOPIC], axis=0, initial=-30)) for found in tagged]


def _pieces(text: str) -> Iterator[Span]:
    for start, end in sentences(text):
        if any(map(str.isalnum, text[start:end].replace(WITHHELD, ""))):
            yield from ((at, min(at + _LONGEST_SENTENCE, end)) for at in range(start, end, _LONGEST_SENTENCE))
