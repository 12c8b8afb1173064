"""Factors for a match: who said it, when, and what sort of turn it is."""

import numpy as np

from nightfold.query.columns import EPISODE, NOWHERE, Columns, Floats, Rows
from nightfold.query.labels import address_label
from nightfold.query.mirror import Mirror
from nightfold.query.question import FIRST_DAY, LAST_DAY, Question, terms_of_name
from nightfold.query.weights import Weights

# People tell of a day in the week after it.
_TOLD_WITHIN_DAYS = 7
# "Last year" in a turn says little about a question on one day of that year.
_VAGUEST_DAYS = 31
# In distinct terms.
_STATEMENT_SIZE, _REPORT_SIZE = 10, 30
# Shares of the role's weight: for an assistant's turn up to the size of a report, for each doubling, and at most.
_REPORT, _PER_DOUBLING, _MOST_ROLE = 0.3, 0.5, 2
# Shares of the speaker's weight: for what others say about them, and for the query's second name.
_SPOKEN_OF, _NAMED_LATER = 0.3, 0.5
_OPENING_TURNS = 5


def boosts(mirror: Mirror, question: Question, pool: Rows, weights: Weights) -> dict[str, Floats]:
    """Each is 1 for a plain statement by the user."""
    columns = mirror.columns
    expected = question.asks_time * (columns.dates[pool, 0, 0] > 0) | question.asks_name * columns.has_name[pool]
    shares = {
        "speaker": (weights.speaker, _named_speaker(mirror, question, pool)),
        "date": (weights.date, dated(columns, question, pool)),
        "answer_type": (weights.answer_type, expected),
        "role": (weights.role, _other_role(columns, question, pool)),
        "follow_up": (weights.follow_up, _lateness(mirror, pool)),
        "substance": (weights.substance, _lack_of_substance(columns, pool)),
        "former": (0 if question.looks_back else weights.former, columns.former[pool]),
    }
    return {name: (1 + weight * share).astype(np.float32) for name, (weight, share) in shares.items()}


def dated(columns: Columns, question: Question, rows: Rows | slice) -> Floats:
    """From 0 to 1: it was said on the days asked about or soon after, and it speaks of them."""
    day = columns.day[rows]
    best = np.zeros(len(day), np.float32)
    for first, last in question.days:
        starts, ends = columns.dates[rows, :, 0], columns.dates[rows, :, 1]
        mentions = (starts <= last) & (ends >= first) & (ends - starts <= max(_VAGUEST_DAYS, last - first))
        then = (day >= first) & (day <= last)
        if first == FIRST_DAY or last == LAST_DAY:
            # What names a date happened then, whenever it was told.
            within = ((starts >= first) & (ends <= last)).any(axis=1)
            best = np.maximum(best, np.where(starts[:, 0] > 0, within, then))
            continue
        around = (day >= first - 1) & (day <= last + _TOLD_WITHIN_DAYS)
        best = np.maximum(best, np.minimum(np.sum([then, around, mentions.any(axis=1)], axis=0) / 2, 1))
    return best


def _named_speaker(mirror: Mirror, question: Question, pool: Rows) -> Floats:
    """The first name is the question's subject. What others say about them counts too."""
    shares = np.zeros(len(pool), np.float32)
    for place, (name, speaker) in enumerate(question.people):
        about = np.zeros(mirror.columns.capacity, np.bool_)
        about[mirror.vocabulary.rows(*terms_of_name(name)[:1])] = True
        about[mirror.labels.rows(address_label(name))] = False
        theirs = np.maximum(mirror.columns.author[pool] == mirror.speakers.get(speaker, -1), _SPOKEN_OF * about[pool])
        shares = np.maximum(shares, theirs * (_NAMED_LATER if place else 1))
    return shares


def _other_role(columns: Columns, question: Question, pool: Rows) -> Floats:
    """An assistant's short turn reports what was done. Its long one is advice, and holds many a word by chance."""
    if question.asks_assistant:
        return (~columns.by_assistant[pool]).astype(np.float32)
    doublings = np.log2(np.maximum(columns.size[pool] / _REPORT_SIZE, 1))
    share: Floats = np.minimum(_REPORT + _PER_DOUBLING * doublings, _MOST_ROLE) * ~columns.by_user[pool]
    return share


def _lateness(mirror: Mirror, pool: Rows) -> Floats:
    """From 0 for the first turn of a dialogue to 1 for those after its opening."""
    rows, before = pool * mirror.conversations.in_dialogue(pool), np.zeros(len(pool), np.float32)
    for _ in range(_OPENING_TURNS):
        rows = mirror.columns.previous[rows]
        before += rows != NOWHERE
    return before / np.float32(_OPENING_TURNS)


def _lack_of_substance(columns: Columns, pool: Rows) -> Floats:
    """Up to 1 for a fragment such as "Nice!", and for a turn that has room for little but its question."""
    size = columns.size[pool]
    fullness = np.log1p(np.minimum(size, _STATEMENT_SIZE)) / np.log1p(_STATEMENT_SIZE)
    only_asks = columns.ends_asking[pool] & (size <= 2 * _STATEMENT_SIZE)
    lack: Floats = (1 - fullness * ~only_asks) * (columns.kind[pool] == EPISODE)
    return lack
