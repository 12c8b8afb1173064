"""A term's relatives among the user's own words, which takes no dictionary.

They are what stemming leaves apart: "paint" and "painter", "trip" and "roadtrip", "Segel" and "Segelboot".
"""

from nightfold.storage.postings import Postings

_SHORTEST_ROOT = 4
_SHARED_PREFIX = 5
_MOST_VARIANTS = 16


def variants_of(term: str, vocabulary: Postings) -> list[str]:
    if len(term) < _SHORTEST_ROOT or not term.isalpha():
        return []
    found = set(filter(str.isalpha, [*vocabulary.starting_with(term[:_SHARED_PREFIX]), *vocabulary.ending_with(term)]))
    found.update(part for cut in range(_SHORTEST_ROOT, len(term)) for part in (term[:cut], term[-cut:]))
    return sorted(filter(vocabulary.count, found - {term}), key=lambda word: (len(word), word))[:_MOST_VARIANTS]
