"""Writes a sample in which facts have every status: `python -m tests.maintenance.freeze_life`, once for each format."""

import json
import sys
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

from nightfold.engine.maintenance.backup import backup
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL
from nightfold.storage.header import FORMAT
from tests.maintenance.freeze import FORMATS
from tests.maintenance.scenes import START, Place, fact_about

TURNS = [
    "I live in Berlin.",
    "I'm allergic to peanuts.",
    "I work at Siemens.",
    "I have a beagle.",
    "My sister Maren lives in Graz and works at Lumen.",
    "I have a beagle named Waffle.",
    "I moved to Lisbon.",
    "I have a peanut allergy.",
    "I drink Sumatran coffee every morning.",
    "I don't drink coffee any more.",
    "My dentist is Dr. Halvorn.",
    "I play the cello. I have diabetes.",
    "My flight is on March 30.",
    "My flight is on March 31.",
    "Vegetarian again today, any ideas?",
    "I want a function that sorts my list.",
    "I collect stamps.",
    "My favourite tea is Darjeeling.",
    "My favourite tea is rooibos now.",
    "Ich wohne seit Mai nicht mehr allein.",
    "我对芒果过敏。",
    "My sister Maren has two kids.",
    "I live in sweatpants.",
]
NOTES = [
    "The garden plan for the school must be sent to the city.",
    "The garden plan must be sent to the city.",
    "A large invoice was mailed to the customer.",
    "A big invoice was mailed to the customer.",
]


def live(memory):
    user = {"user_id": "emma"}
    turns = [("user", text) for text in TURNS[:-1]] + [("assistant", "Which car do you drive?"), ("user", "a Skoda")]
    for day, (role, text) in enumerate(turns):
        at = START + timedelta(days=day)
        memory.publish(
            [user | {"event_id": f"e{day}", "session_id": "s", "role": role, "content": text, "timestamp": at}]
        )
    for day, text in enumerate(["I live in Cork.", TURNS[-1]]):
        memory.publish([{"user_id": "liam", "content": text, "timestamp": START + timedelta(days=day)}])
    memory.wait(timeout=600)
    memory.remember("The locker is number 17.", key="locker", **user)
    memory.remember("The locker is number 23.", key="locker", **user)
    for note in NOTES:
        memory.remember(note, type="task_result", **user)
    memory.update(fact_about(memory, "Siemens").id, pinned=True, **user)
    memory.update(fact_about(memory, "Halvorn").id, text="My dentist is Dr. Pemberly.", **user)
    memory.forget(fact_about(memory, "diabetes").id, **user)
    memory.restore(fact_about(memory, "Darjeeling").id, **user)
    memory.consolidate(now=START + timedelta(days=len(turns)))
    rows = (row for name in ("emma", "liam") for row in memory.memories(user_id=name, status=None))
    return [row.model_dump(mode="json", exclude_defaults=True) for row in rows]


def freeze(sample):
    with tempfile.TemporaryDirectory() as scratch:
        place = Place(Path(scratch), embedding_model=DEFAULT_EMBEDDING_MODEL)
        with place.connect() as memory:
            rows = live(memory)
        sample.mkdir(parents=True)
        (sample / "memories.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        place.run(backup, sample / "backup.jsonl.gz")
        with tarfile.open(sample / "folder.tar.gz", "w:gz") as folder:
            for name in ("store.db", "log.db"):
                folder.add(place.folder / name, name)


if __name__ == "__main__":
    if (sample := FORMATS / str(FORMAT) / "life").exists():
        sys.exit(f"{sample} exists, and a released sample is never made again. Raise the format's number first.")
    freeze(sample)
