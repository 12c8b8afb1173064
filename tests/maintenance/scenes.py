"""A small store with some of everything, and ways to look into one."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import nightfold
from nightfold.connection import settings_for
from nightfold.engine.local import Engine
from nightfold.storage.features import Features

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
START = datetime(2026, 3, 2, 10, tzinfo=UTC)
TURNS = [
    ("emma", "I live in Berlin."),
    ("emma", "I am allergic to peanuts. I play the cello."),
    ("emma", "I moved to Lisbon."),
    ("liam", "I work at Siemens."),
    ("liam", "Ich habe einen Hund namens Bruno."),
]
# A picture of one pixel. It is uploaded and never read, so no extra is needed.
PICTURE = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")


class Place:
    """A folder, with servers where the overrides name them."""

    def __init__(self, folder, **overrides):
        self.folder, self.overrides = folder, {"embedding_model": MODEL} | overrides

    def connect(self, **more):
        return nightfold.connect(self.folder, **self.overrides | more)

    @contextmanager
    def engine(self, **more):
        engine = Engine(settings_for(self.folder, **self.overrides | more))
        try:
            yield engine
        finally:
            engine.close()

    def run(self, job, *arguments, progress=None, **more):
        with self.engine(**more) as engine:
            return job(engine, *arguments, progress=progress)

    def contents(self):
        """Every row with its terms and vectors, every blob, and every document that is not of one store or log."""
        of_this_place = "header", "scope", "checkpoint", "outbox", "change"
        with self.engine() as engine:
            ledger, header = engine.backends.base_store.ledger, engine.backends.tables.header.get("header")
            store = engine.backends.base_store.edition(header.edition if header else 1)
            scopes = [state.scope for state in engine.backends.tables.scopes.find()]
            records = [record for scope in scopes for record in store.scan(scope, vectors=True)]
            return {
                "rows": {record.memory.id: record.memory for record in records},
                "features": {record.memory.id: Features(record.terms, record.vectors).dump() for record in records},
                "blobs": {
                    (s, d): engine.backends.blobs.get(s, d) for s in scopes for d in engine.backends.blobs.digests(s)
                },
                "ledger": {s: list(ledger.find(s)) for s in ledger.table_names() if s not in of_this_place},
            }


def fill(place):
    """Returns the secret of an API key."""
    with place.connect() as memory:
        for day, (user, text) in enumerate(TURNS):
            event = {"event_id": f"e{day}", "user_id": user, "session_id": "s1", "content": text}
            memory.publish([event | {"timestamp": START + timedelta(days=day)}])
        memory.wait()
        memory.remember("Emma's locker is number 17.", user_id="emma", key="locker")
        memory.remember("Emma's locker is number 23.", user_id="emma", key="locker", pinned=True)
        memory.forget(memory.remember("Liam's bicycle is turquoise.", user_id="liam").id, user_id="liam")
        memory.remember("Noah collects stamps.", user_id="noah")
        memory.erase(user_id="noah")
        memory.attach(PICTURE, user_id="emma")
        memory.consolidate(now=START + timedelta(days=len(TURNS)))
        memory.working(user_id="emma", session_id="s1").set("destination", "Porto", ttl=3600)
        return memory.service.keys.create("default", "read")[1]


def texts(memory, user_id, **options):
    return [row.text for row in memory.memories(user_id=user_id, **options)]


def fact_about(memory, word, user_id="emma"):
    return next(row for row in memory.memories(user_id=user_id, kinds=["fact"], status=None) if word in row.text)


class CutOffError(Exception):
    pass


def cut_off_after(share):
    def progress(done, total):
        if done > share * total:
            raise CutOffError

    return progress
