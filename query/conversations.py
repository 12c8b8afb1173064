"""The order of a scope's turns, and which of its conversations have more than one voice."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from nightfold.query.columns import NOWHERE, Columns, Mask, Rows

Turn = tuple[float, str, int]
"""Its time, id and row, which sort in the store's order."""

_ASSISTANT, _THE_USER = -1, 0


@dataclass(slots=True)
class _Conversation:
    turns: list[Turn] = field(default_factory=list)
    """What the user and the assistant said, in order."""
    voices: dict[int, int] = field(default_factory=dict)


class Conversations:
    """Keeps the columns `conversation`, `previous` and `following`. Number 0 is no conversation."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._numbers: dict[str | int, int] = {}
        self._conversations = [_Conversation()]
        self.dialogues = bytearray(1)
        """By number: whether more than one voice speaks in it."""

    def in_dialogue(self, rows: Rows) -> Mask:
        return np.array(self.dialogues, np.bool_)[self._columns.conversation[rows]]

    def is_said_to_the_user(self, turn: int) -> bool:
        """A named person said it, in a chat with the user, who has no name there, and with no assistant."""
        voices = self._conversations[self._columns.conversation.item(turn)].voices
        return self._columns.author.item(turn) != _THE_USER and _THE_USER in voices and _ASSISTANT not in voices

    def newest_first(self, session_id: str) -> Iterator[int]:
        return (row for _, _, row in reversed(self._conversations[self.number_of(session_id)].turns))

    def number_of(self, session_id: str | None) -> int:
        return self._numbers.get(session_id or "", 0)

    def add(self, episodes: list[tuple[str | int, Turn]]) -> None:
        """Each with the key of its conversation."""
        columns, rows = self._columns, np.array([turn[2] for _, turn in episodes], np.intp)
        numbers = [self._numbers.setdefault(key, len(self._numbers) + 1) for key, _ in episodes]
        while len(self._conversations) <= len(self._numbers):
            self._conversations.append(_Conversation())
            self.dialogues.append(False)
        columns.conversation[rows] = numbers
        voices = np.where(columns.by_assistant[rows], _ASSISTANT, columns.author[rows]).tolist()
        # An answer follows its question, however many tool calls lie between them.
        spoken = (columns.by_user[rows] | columns.by_assistant[rows]).tolist()
        first_moved: dict[int, int] = {}
        for number, (_, turn) in compress(zip(numbers, episodes, strict=True), spoken):
            turns = self._conversations[number].turns
            turns.insert(place := bisect_left(turns, turn), turn)
            first_moved[number] = min(place, first_moved.get(number, place))
        for (number, voice), count in Counter(compress(zip(numbers, voices, strict=True), spoken)).items():
            self._count_voice(number, voice, count)
        moved = (self._conversations[number].turns[max(place - 1, 0) :] for number, place in first_moved.items())
        if pairs := [(earlier[2], later[2]) for turns in moved for earlier, later in pairwise(turns)]:
            self._link(*np.array(pairs).T)

    def remove(self, row: int) -> None:
        columns, number = self._columns, self._columns.conversation.item(row)
        if columns.by_user[row] or columns.by_assistant[row]:
            conversation = self._conversations[number]
            conversation.turns = [turn for turn in conversation.turns if turn[2] != row]
            self._link(columns.previous[[row]], columns.following[[row]])
            self._count_voice(number, _ASSISTANT if columns.by_assistant[row] else columns.author.item(row), -1)

    def _link(self, earlier: Rows, later: Rows) -> None:
        columns = self._columns
        columns.following[earlier], columns.previous[later] = later, earlier
        columns.following[NOWHERE] = columns.previous[NOWHERE] = NOWHERE

    def _count_voice(self, number: int, voice: int, turns: int) -> None:
        voices = self._conversations[number].voices
        voices[voice] = voices.get(voice, 0) + turns
        if not voices[voice]:
            del voices[voice]
        self.dialogues[number] = len(voices) > 1
