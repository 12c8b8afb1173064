"""Whether a row is the sort of thing that a question asks for: by whom, from when, and with what in it."""

import numpy as np

from nightfold.query.columns import EPISODE, Columns, Floats, Rows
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
# Against the user's 1: an assistant's turn up to the size of a report, what each doubling takes, and the floor.
_REPORT, _WORDY, _LEAST = 0.7, 0.5, -1
_SPOKEN_OF, _NAMED_LATER = 0.5, 0.5


def fit(mirror: Mirror, question: Question, pool: Rows, weights: Weights) -> dict[str, Floats]:
    """Factors for the evidence."""
    columns = mirror.columns
    expected = question.asks_time * (columns.dates[pool, 0, 0] > 0) | question.asks_name * columns.has_name[pool]
    shares = {
        "speaker": (weights.speaker, _named_speaker(mirror, question, pool)),
        "role": (weights.role, _voice(columns, question, pool)),
        "date": (weights.date, dated(columns, question, pool)),
        "answer_type": (weights.answer_type, expected),
        "former": (0 if question.looks_back else weights.former, columns.former[pool]),
        "substance": (weights.substance, _substance(columns, pool)),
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


def _voice(columns: Columns, question: Question, pool: Rows) -> Floats:
    """An assistant's short turn reports what was done. Its long one is advice, and holds many a word by chance."""
    if question.asks_assistant:
        return columns.by_assistant[pool].astype(np.float32)
    brevity = _REPORT - np.log2(np.maximum(columns.size[pool] / _REPORT_SIZE, 1)) * _WORDY
    voice: Floats = np.where(columns.by_user[pool], 1, np.maximum(brevity, _LEAST))
    return voice


def _substance(columns: Columns, pool: Rows) -> Floats:
    """A fragment such as "Nice!" falls short, and so does a turn that has room for little but its question."""
    size = columns.size[pool]
    telling = np.log1p(np.minimum(size, _STATEMENT_SIZE)) / np.log1p(_STATEMENT_SIZE)
    only_asks = columns.ends_asking[pool] & (size <= 2 * _STATEMENT_SIZE)
    substance: Floats = np.where(columns.kind[pool] == EPISODE, telling * ~only_asks, 1)
    return substance
