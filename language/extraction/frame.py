"""One statement's structure: whom or what it is about, its attribute and value, polarity and tense."""

from dataclasses import dataclass, field
from typing import Literal

from nightfold.language.extraction.tokens import Token, any_has

Subject = Literal["self", "dropped", "person", "thing", "other", "it", "you"]
Tense = Literal["past", "present", "future"]


@dataclass(slots=True)
class Frame:
    tokens: list[Token]
    tags: frozenset[str]
    """Those of all its tokens."""
    subject: Subject = "dropped"
    named: list[Token] = field(default_factory=list)
    """The subject as it was said, for a later clause that leaves it out."""
    who: list[Token] = field(default_factory=list)
    """The person it is about, if not the speaker."""
    topic: list[Token] = field(default_factory=list)
    """The attribute in the sentence's own nouns: "shipping address"."""
    rest: list[Token] = field(default_factory=list)
    """What is said of the subject."""
    verb: Token | None = None
    attribute: str | None = None
    head: Token | None = None
    """The word that names the attribute."""
    value: list[Token] = field(default_factory=list)
    inferred: bool = False
    """No word names the attribute: "I'm a nurse"."""
    announced: bool = False
    """No copula ties the topic to its value: "budget 500", "switched gyms, I train at Ironhaus"."""
    remark: bool = False
    """It tells how its topic is, not which it is: "my laptop is overheating"."""
    polarity: bool = True
    ended: bool = False
    tense: Tense = "present"

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def equates(self) -> bool:
        """It says what its topic is, or where or when."""
        linked = self.announced or (self.verb is None and any_has(self.rest, "copula", "colon", "change"))
        return bool(self.topic) and linked and not self.remark

    @property
    def acquires(self) -> bool:
        """It tells of taking something up: "got a Pixel", "went vegan"."""
        if self.has("kind:status") and self.has("past", "maybe_past", "date", "have") and not self.has("copula"):
            return True
        return self.has("acquired") and self.has("product", "kind:diet", "kind:status")

    @property
    def objects(self) -> list[Token]:
        """The content words that are neither subject nor predicate."""
        skipped = self.verb, self.head, *self.topic, *self.who
        return [t for t in self.tokens if t.terms and not t.has("light", "vague", "date") and t not in skipped]
