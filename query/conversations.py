"""The order of a scope's turns, and which of its conversations have more than one voice."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from nightfold.query.columns import NOWHERE, Columns
from nightfold.schemas.stored import StoredMemory

_ASSISTANT = -1


@dataclass(slots=True)
class _Conversation:
    turns: list[tuple[float, str, int]] = field(default_factory=list)
    """Of what the user and the assistant said: each turn's time, id and row, in the store's order."""
    voices: Counter[int] = field(default_factory=Counter)


class Conversations:
    """Keeps the columns `conversation`, `previous` and `following`. Number 0 is no conversation."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._numbers: dict[str | int, int] = {}
        self._conversations = [_Conversation()]
        self.dialogues = bytearray(1)
        """By number: whether more than one voice speaks in it."""

    def newest_first(self, session_id: str) -> Iterator[int]:
        return (row for _, _, row in reversed(self._conversations[self.number_of(session_id)].turns))

    def number_of(self, session_id: str | None) -> int:
        return self._numbers.get(session_id or "", 0)

    def add(self, row: int, episode: StoredMemory) -> None:
        # Turns without a session are taken for one conversation a day.
        key = episode.session_id or episode.stated_at.toordinal()
        number = self._numbers.setdefault(key, len(self._conversations))
        if number == len(self._conversations):
            self._conversations.append(_Conversation())
            self.dialogues.append(False)
        self._columns.conversation[row] = number
        # An answer follows its question, however many tool calls lie between them.
        if not (self._columns.by_user[row] or self._columns.by_assistant[row]):
            return
        turns, turn = self._conversations[number].turns, (episode.stated_at.timestamp(), episode.id, row)
        place = bisect_left(turns, turn)
        self._link(turns[place - 1][2] if place else NOWHERE, row)
        self._link(row, turns[place][2] if place < len(turns) else NOWHERE)
        turns.insert(place, turn)
        self._count_voice(row, 1)

    def remove(self, row: int) -> None:
        conversation = self._conversations[self._columns.conversation[row]]
        conversation.turns = [turn for turn in conversation.turns if turn[2] != row]
        self._link(self._columns.previous[row], self._columns.following[row])
        self._count_voice(row, -1)

    def _link(self, earlier: int, later: int) -> None:
        if earlier:
            self._columns.following[earlier] = later
        if later:
            self._columns.previous[later] = earlier

    def _count_voice(self, row: int, turns: int) -> None:
        columns, number = self._columns, self._columns.conversation.item(row)
        if columns.by_user[row] or columns.by_assistant[row]:
            voices = self._conversations[number].voices
            voice = _ASSISTANT if columns.by_assistant[row] else columns.author.item(row)
            voices[voice] += turns
            if not voices[voice]:
                del voices[voice]
            self.dialogues[number] = len(voices) > 1
