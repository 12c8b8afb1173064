"""The ranker's constants. One set serves every user, language and store; docs/search.md shows what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    # Evidence, which is added up.
    meaning: float = 1.0
    """The cosine, less what unrelated texts have."""
    keywords: float = 0.12
    """BM25."""
    coverage: float = 1.0
    """How much of the query's wording the turn holds."""
    spread: float = 0.8
    """What is left of a term with each turn of distance."""
    variants: float = 0.8
    """A related word, against the word itself."""
    introduces: float = 0.4
    """Terms that the turn brings up, and does not just repeat."""
    answers: float = 0.3
    """The match of a question just before it."""
    continues: float = 0.08
    """The match of the turns around it."""
    conversation: float = 0.25
    """The best match in its conversation."""
    second_hop: float = 0.4
    """Rare terms that it shares with the best match."""
    attribute: float = 0.8
    """It states the attribute that the query asks after, such as where someone lives."""

    # Fit, which multiplies the evidence by one plus each.
    speaker: float = 0.2
    role: float = 0.2
    date: float = 0.5
    answer_type: float = 0.15
    """It has a date where the query asks when, or a name where it asks who or where."""
    substance: float = 0.1
    """It is more than a fragment or a question."""
    former: float = -0.2
    """It tells how things used to be, and the query does not look back."""
    subject: float = -0.3
    """It states the attribute asked after, but of someone else."""
    variety: float = 0.08
    """What a turn loses for each better one of its conversation, where the query asks for a list."""
    lift: float = 0.7
    """The share of the best evidence that fit multiplies too."""

    # The most that age takes from a score, and that use adds to it.
    decay: float = 0.03
    heat: float = 0.03

    reword: bool = True
    """Put a question about a speaker in that speaker's own words."""
    rerank: float = 0.08
    """The cross-encoder's logit, as an exponent on the evidence."""
    depth: int = 120
    """How many rows the store nominates by keyword, and as many by vector."""
