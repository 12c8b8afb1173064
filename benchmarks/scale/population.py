"""Made-up users, written straight into a store with prepared vectors, so that 100,000 memories cost no encoding.

Half of the rows are turns and half are their facts, made without the reader. Words follow Zipf's law. A
text's vector is the sum of its words' random vectors, so that texts which share words are near each other.
"""

import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from itertools import accumulate, product
from zlib import crc32

import numpy as np

from nightfold.consumers.indexing import index_rows
from nightfold.consumers.ingest.facts import facts_of
from nightfold.engine.local import Engine
from nightfold.language.encoders.base import Vectors, unit
from nightfold.producers.episode import episode_of
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.claims import Claim
from nightfold.schemas.events import Event
from nightfold.storage.ledger_tables import ScopeState
from nightfold.storage.paging import batched

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::5]
random.Random(0).shuffle(_WORDS)
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))
_SENTENCES = [
    "I like {} {} with {}.",
    "I bought a {} {} for the {} yesterday.",
    "I visited the {} {} in {} last week.",
    "My friend {} collects {} {}.",
    "I keep a {} {} in the {}.",
    "The {} report on {} is filed under {}.",
]
_TURNS_A_SESSION = 20
# The same at any size, so that a consolidation finds the same share of the memories decayed.
_HISTORY = timedelta(days=35)


def _words(chance: random.Random, count: int) -> list[str]:
    return chance.choices(_WORDS, cum_weights=_ZIPF, k=count)


def sentences(seed: object) -> Iterator[str]:
    chance = random.Random(str(seed))
    while True:
        yield chance.choice(_SENTENCES).format(*_words(chance, 3))


def questions(count: int, seed: int = 0) -> list[str]:
    chance = random.Random(seed)
    return ["What did I say about the {} {}?".format(*_words(chance, 2)) for _ in range(count)]


class _PreparedVectors:
    def __init__(self, engine: Engine) -> None:
        encoder = engine.backends.encoder()
        self.name, self.calibrated, width = encoder.name, encoder.calibrated, len(encoder.query("width"))
        self._word = cache(lambda word: np.random.default_rng(crc32(word.encode())).standard_normal(width, np.float32))

    def passages(self, texts: Sequence[str]) -> Vectors:
        return unit(
            np.array([sum(self._word(word) for word in text.strip(".").split() if len(word) > 3) for text in texts])
        )

    def chunks(self, text: str) -> list[str]:
        return [text]


def populate(engine: Engine, users: Sequence[str], memories: int) -> None:
    engine.backends.editions.claim()
    vectors, now = _PreparedVectors(engine), utc_now()
    for user in users:
        scope, turns = Scope(engine.settings.tenant, user), memories // 2
        for batch in batched(zip(range(turns), sentences(user), strict=False), 1000):
            rows = []
            for place, text in batch:
                said_at, session = now - _HISTORY * (1 - place / turns), f"s{place // _TURNS_A_SESSION}"
                event = Event(event_id=str(place), user_id=user, session_id=session, content=text, timestamp=said_at)
                episode = episode_of(event, now)
                rows += [episode, *facts_of(episode, [Claim(text=text, span=(0, len(text)), subject="user")])]
            engine.backends.store.put(scope, index_rows(rows, vectors), 1)
        engine.backends.tables.scopes.put(
            ScopeState(**scope._asdict(), epoch="prepared", version=1, due=0, empty=False)
        )
