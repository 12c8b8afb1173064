"""What kind of matter a text is about, told by its likeness to a few sample sentences.

"Suggest a dinner" is no nearer to "My son is allergic to eggs" than to any other sentence. It is near "What should I
cook?", though, in every language that the embedding model reads, and that food calls for allergies is known.
"""

from collections.abc import Callable
from enum import Enum

import numpy as np

from nightfold.language.encoders.base import Encoder, Vectors, unit


class Topic(Enum):
    FOOD = (
        "What should I cook for dinner?",
        "Find a restaurant, or order something to eat.",
        "A recipe for a cake, a snack or a drink.",
    )
    HEALTH = ("Which medicine can I take for the pain?", "Plan some exercise or sport.")
    TRAVEL = ("Plan a trip, with flights and a hotel.",)
    OUTINGS = ("Ideas for a party, a gift or a day out with the family.",)
    CODE = (
        "Fix the bug in this Python function.",
        "Write a script or a program that does this.",
        "Refactor the class, and write unit tests for it.",
        "Commit to the main branch in git, run the tests and deploy.",
        "JavaScript and TypeScript modules, imports, exports and React components.",
        "A SQL query on the database, and an API endpoint.",
        "Source code style: indentation, tabs, comments and variable names.",
    )
    WRITING = ("Write an email or a letter.", "Edit the text of my essay, report or blog post.")
    MONEY = ("Pay the invoice, and plan my budget and taxes.",)
    CALENDAR = ("Schedule a meeting in my calendar.",)
    MANNER = (
        "Keep your answers short and polite.",
        "Always reply in German, and call me by my first name.",
        "Do not apologize, use emojis or ask me questions.",
        "Use metric units, British spelling and bullet points.",
        "Explain things simply, and cite your sources.",
    )
    ADVICE = (
        "Can you recommend some good options for me?",
        "What are the best ones for a beginner?",
        "I'm looking for something new. What would you suggest?",
        "Which places should I visit?",
        "What should I buy?",
        "What are some ways to get better at it?",
        "Any ideas for things to do this weekend?",
        "Which products or brands do you recommend?",
        "Where can I learn more about it?",
        "What should I try next?",
    )
    SMALL_TALK = ("Thanks, bye!", "Hello, how are you?")
    REACTION = (
        "I am allergic to that food.",
        "If I eat nuts or shellfish, my throat swells up and I get a rash.",
        "None of that fruit for me, it makes my throat close up.",
    )


IN_PERSON = (Topic.FOOD, Topic.HEALTH, Topic.TRAVEL, Topic.OUTINGS)
"""Where someone else may be along."""
WORK = (*IN_PERSON, Topic.CODE, Topic.WRITING, Topic.MONEY, Topic.CALENDAR)


class Topics:
    """Safe across threads. A topic's samples are embedded when it is first asked about."""

    def __init__(self, encoder: Callable[[], Encoder]) -> None:
        self._encoder = encoder
        self._samples: dict[tuple[str, Topic], Vectors] = {}

    def samples(self, topic: Topic) -> Vectors:
        encoder = self._encoder()
        if (encoder.name, topic) not in self._samples:
            self._samples[encoder.name, topic] = encoder.passages(topic.value)
        return self._samples[encoder.name, topic]

    def likeness(self, vector: Vectors, *topics: Topic) -> float:
        """The cosine of a query's vector to the nearest sample of these topics."""
        cosines = np.concatenate([self.samples(topic) @ vector for topic in topics])
        return float(self._encoder().calibrated(cosines, query=True).max())

    def centre(self, topic: Topic) -> Vectors:
        return unit(self.samples(topic).sum(axis=0))

    def vector(self, text: str) -> Vectors:
        return self._encoder().query(text)
