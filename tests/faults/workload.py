"""Seeded conversations with repeats, changes of mind and short answers, and what a store makes of them."""

import random
from datetime import UTC, datetime, timedelta

import nightfold

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_CHOICES = {
    "city": ["Lisbon", "Berlin", "Oslo", "Porto", "Vienna", "Dublin"],
    "firm": ["Siemens", "Airbus", "Spotify", "Bosch"],
    "food": ["sushi", "curry", "pizza", "olives", "ramen"],
    "allergen": ["peanuts", "shellfish", "penicillin"],
    "name": ["Anna", "Tom", "Mei", "Lukas"],
    "hobby": ["hiking", "chess", "climbing", "painting", "swimming"],
}
_EXCHANGES = [
    ["I live in {city}."],
    ["I moved to {city}."],
    ["I work at {firm}."],
    ["I love {food}."],
    ["I really like {food}."],
    ["I don't like {food} anymore."],
    ["I'm allergic to {allergen}."],
    ["My sister {name} lives in {city}."],
    ["I enjoy {hobby}. I went {hobby} with {name} yesterday."],
    ["Where do you live?", "{city}"],
    ["How can I help?", "Can you look up order {number} for me?"],
    ["Ich wohne in {city}."],
]


def conversations(count, users, start, seed=7):
    """`count` events, with the users' turns interleaved."""
    chance, events = random.Random(seed), []
    while len(events) < count:
        user = f"user-{chance.randrange(users)}"
        words = {slot: chance.choice(values) for slot, values in _CHOICES.items()} | {"number": len(events)}
        exchange = chance.choice(_EXCHANGES)
        for role, text in zip(["assistant", "user"][-len(exchange) :], exchange, strict=True):
            at = start + timedelta(days=20) * len(events) / count
            events.append(
                {
                    "event_id": f"e{len(events)}",
                    "user_id": user,
                    "session_id": f"day-{at:%j}",
                    "role": role,
                    "content": text.format(**words),
                    "timestamp": at.isoformat(),
                }
            )
    return events[:count]


def three_weeks_ago():
    """Recent enough that nothing is about to be archived while two runs are compared."""
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=21)


def active_memories(memory):
    """By user. Ids are left out where a run's id goes into them."""
    found = {
        user: sorted(
            (row.kind, row.text, row.type or "", sorted(row.event_ids), row.id if row.event_ids else "")
            for row in memory.memories(user_id=user)
        )
        for user in memory.users()
    }
    return {user: rows for user, rows in found.items() if rows}


def stored_event_ids(memory):
    """One entry for each episode, so that a doubled event shows twice."""
    episodes = (row for user in memory.users() for row in memory.memories(user_id=user, kinds=["episode"], status=None))
    return sorted(event_id for episode in episodes for event_id in episode.event_ids)


def undisturbed(folder, *days):
    """The active memories after one process, left in peace, has stored each day's events and consolidated them."""
    with nightfold.connect(folder, embedding_model=MODEL) as memory:
        for events in days:
            memory.wait(memory.publish(events), timeout=1800)
            memory.consolidate()
        return active_memories(memory)


def announcements(memory):
    told, page = set(), memory.changes()
    while page.items:
        told.update((item.memory_id, item.action) for item in page.items)
        page = memory.changes(page.cursor)
    return told


def unannounced(memory, read_earlier=()):
    """The memories whose making, or whose last change of status, the change feed has not told."""
    told = announcements(memory).union(read_earlier)
    missed = []
    for row in (row for user in memory.users() for row in memory.memories(user_id=user, status=None)):
        due = {"created" if row.kind in ("episode", "fact") else "composed", row.status} - {"active"}
        missed += [(row.id, action) for action in due if (row.id, action) not in told]
    return missed
