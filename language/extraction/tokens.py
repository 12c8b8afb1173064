"""A word with what its lexicon says about it, and the questions that are asked of a run of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

KIND = "kind:"
FINITE = "copula", "have", "auxiliary"
PRONOUNS = "self", "you", "other", "it", "my"
PEOPLE = "person", "partner", "role"
NEEDS = "kind:diet", "kind:restriction", "kind:condition", "kind:medication"

_CORE = frozenset(
    {*FINITE, *PRONOUNS, "user", "ask", "request", "negation", "condition", "supposition", "subordinate", "ended"}
)


@dataclass(slots=True, eq=False)
class Token:
    start: int
    end: int
    word: str
    lemma: str
    tags: frozenset[str]
    """The lexicon's classes that it belongs to."""
    terms: tuple[str, ...]
    """What it adds to a statement's meaning. Empty for a function word."""

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def shifted(self, by: int) -> "Token":
        return Token(self.start + by, self.end + by, self.word, self.lemma, self.tags, self.terms)

    @property
    def kinds(self) -> list[str]:
        """The kinds of value that it is, as tags."""
        return ["kind:day"] if "date" in self.tags else [tag for tag in self.tags if tag.startswith(KIND)]


def any_has(tokens: Iterable[Token], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 - the hottest loop of extraction; a generator takes twice as long
        if not token.tags.isdisjoint(tags):
            return True
    return False


def find(tokens: Sequence[Token], *tags: str) -> int | None:
    """The place of the first token with one of these tags."""
    for place, token in enumerate(tokens):
        if not token.tags.isdisjoint(tags):
            return place
    return None


def lead(tokens: Sequence[Token]) -> int:
    """The place of the first token that is more than an adverb or an interjection."""
    for place, token in enumerate(tokens):
        if (
            token.terms
            or not token.tags.isdisjoint(_CORE)
            or (token.has("verb", "command") and not token.has("filler"))
        ):
            return place
    return len(tokens)


def terms(tokens: Iterable[Token]) -> list[str]:
    return [term for token in tokens for term in token.terms]


def substance(tokens: Iterable[Token]) -> list[Token]:
    """The words that say something. "That's a great idea" has none."""
    return [token for token in tokens if token.terms and not token.has("vague", "light")]
