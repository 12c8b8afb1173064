"""The rows of a stretch of time, for a question that names no topic: "What did we discuss yesterday?"."""

import numpy as np

from nightfold.query.columns import EPISODE, FACT, Mask
from nightfold.query.mirror import Mirror
from nightfold.query.question import Question, Recap


def rows_of_period(mirror: Mirror, allowed: Mask, question: Question, session_id: str | None) -> Mask:
    columns = mirror.columns
    if question.recap == Recap.LAST_TIME:
        number = _last_conversation(mirror, allowed, question, session_id)
        turns: Mask = (columns.conversation == number) & (number > 0)
        return allowed & (turns | turns[columns.turn])
    then = np.zeros(columns.capacity, np.bool_)
    for first, last in question.days:
        then |= (columns.day >= first) & (columns.day <= last)
        if question.recap == Recap.EVENTS:
            starts, ends = columns.dates[:, :, 0], columns.dates[:, :, 1]
            then |= ((starts <= last) & (ends >= first) & (ends - starts <= last - first)).any(axis=1)
    return allowed & then & (columns.kind <= FACT)


def _last_conversation(mirror: Mirror, allowed: Mask, question: Question, session_id: str | None) -> int:
    """The latest but for the one that is going on."""
    columns = mirror.columns
    turns = allowed & (columns.kind == EPISODE) & (columns.first_said <= question.now.timestamp())
    going_on = mirror.conversations.number_of(session_id)
    if session_id is None and turns.any():
        latest = int(np.argmax(np.where(turns, columns.first_said, -np.inf)))
        # The caller may have stored the question before asking it.
        going_on = columns.conversation.item(latest) if mirror.memory(latest).text == question.text.strip() else 0
    turns &= columns.conversation != going_on
    return int(columns.conversation[np.argmax(np.where(turns, columns.first_said, -np.inf))])
