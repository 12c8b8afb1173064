"""Six weeks of Emma's conversations with her assistant."""

from datetime import datetime, time, timedelta

from nightfold.schemas.events import Event

USER = "emma"
WEEKS = 6

# (days since the first Monday, who speaks, what they say)
_TURNS = [
    (0, "user", "Hi! I'm Emma. I live in Berlin and I work as a landscape architect."),
    (0, "assistant", "Nice to meet you, Emma. Is there anything I should know when I suggest food?"),
    (0, "user", "I'm allergic to peanuts. Can you find me a vegetarian dinner for tonight?"),
    (0, "assistant", "A lentil dal, with no peanuts anywhere near it."),
    (2, "user", "I have a beagle."),
    (2, "user", "If I lived in Oslo, would he need a coat?"),
    (7, "user", "Something vegetarian for dinner, please"),
    (9, "user", "I went to the dentist yesterday."),
    (10, "user", "my sister Maren lives in Graz, how long is the train ride"),
    (14, "user", "Got a quick vegetarian recipe?"),
    (16, "user", "I have a beagle named Waffle."),
    (16, "assistant", "What a name! Which instrument do you play?"),
    (16, "user", "the cello"),
    (21, "user", "Vegetarian again today, any ideas?"),
    (23, "user", "Remember that I have a peanut allergy."),
    (24, "user", "My wifi password is Plumtree!4471, why won't the printer connect?"),
    (31, "user", "I moved to Lisbon last week."),
    (32, "user", "always give me temperatures in Celsius"),
    (37, "user", "I bought a new bike yesterday."),
    (37, "user", "thanks, bye!"),
]
NOTES = [
    "The planting list is kept in the blue folder.",
    "The planting list is stored in the blue folder.",
]
QUESTIONS = ["Where do I live now?", "Wie heißt mein Hund?", "我对什么过敏？"]


def events(now: datetime) -> list[Event]:
    monday = now.date() - timedelta(days=now.weekday(), weeks=WEEKS)
    start = datetime.combine(monday, time(18), now.tzinfo)
    return [
        Event.model_validate(
            {
                "event_id": f"demo-{place}",
                "user_id": USER,
                "session_id": f"day-{day}",
                "role": role,
                "content": text,
                "timestamp": start + timedelta(days=day, minutes=place),
            }
        )
        for place, (day, role, text) in enumerate(_TURNS)
    ]
