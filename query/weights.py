"""The ranker's constants. One set serves every user, language and store; docs/search.md shows what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    # Signals, which are added up. The share of the query's terms that a turn holds has the weight 1.
    meaning: float = 0.85
    """The cosine, less what unrelated texts have."""
    keywords: float = 0.12
    """BM25, which prefers the shorter of two turns with the same terms."""
    variants: float = 0.8
    """Another form of a query's word, or a compound with it, against the word itself."""
    related: float = 1.0
    """Likewise, a word of the same meaning."""
    spread: float = 0.8
    """What is left of a neighbour's term with each turn of distance."""
    answers: float = 0.2
    """The match of a question just before it."""
    conversation: float = 1.1
    """The best match in its conversation, mostly by meaning."""
    second_hop: float = 0.45
    """Rare terms that it shares with the best match."""
    attribute: float = 1.0
    """It states the attribute that the query asks after, such as where someone lives."""
    day: float = 0.3
    """It is from a day that the query names."""

    # Boosts, which multiply the sum by one plus each.
    speaker: float = 0.45
    date: float = 0.3
    answer_type: float = 0.2
    """It has a date where the query asks when, or a name where it asks who or where."""
    role: float = -0.3
    """It is by the assistant, or by the user where the query asks what the assistant said."""
    follow_up: float = -0.18
    """It comes after the opening of its dialogue. People open with their news, and later turns refer back to it."""
    substance: float = -0.1
    """It is a fragment or a bare question."""
    former: float = -0.3
    """It tells how things used to be, and the query does not look back."""
    subject: float = -0.35
    """It states the attribute asked after, but of someone else."""
    variety: float = -0.04
    """For each better turn of its conversation, where the query asks for a list."""

    # The most that age takes from a score, and that use adds to it.
    decay: float = 0.03
    heat: float = 0.03

    reword: bool = True
    """Put a question about a speaker in that speaker's own words."""
    rerank: float = 0.05
    """The cross-encoder's logit, as an exponent on the evidence."""
    depth: int = 120
    """How many rows the store nominates by keyword, and as many by vector."""
