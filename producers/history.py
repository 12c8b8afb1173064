"""Recognises the messages of a call that its conversation already has, and gives them the ids that they have there."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from nightfold.language.cuts import is_partly_cut, same_words
from nightfold.language.redaction import redact, redact_answer
from nightfold.producers.episode import episode_of
from nightfold.schemas.base import digest, utc_now
from nightfold.schemas.errors import InvalidInputError, UnavailableError
from nightfold.schemas.events import Event, Role
from nightfold.schemas.memories import Memory

# One exchange is two messages. More may be a history.
_FEWEST_OF_A_HISTORY = 3
_FURTHER_BACK = 50


def recognise(events: Sequence[Event], last_turns: Callable[[int], list[Memory]], *, transcript: bool) -> None:
    """Sets their ids in place. A system prompt is known by its words alone, and so is stored once a conversation."""
    if transcript and any(event.session_id is None for event in events):
        raise InvalidInputError("transcript=True needs a session_id, to tell one conversation from the next.")
    spoken = [event for event in events if event.role != Role.SYSTEM]
    for event in events:
        if event.role == Role.SYSTEM:
            event.event_id = digest(event.session_id, event.project, redact(_turn(event).text))
    if not spoken or not (transcript or len(spoken) >= _FEWEST_OF_A_HISTORY):
        return
    try:
        stored = [turn for turn in last_turns(len(events) + _FURTHER_BACK) if turn.role != Role.SYSTEM]
    except UnavailableError:
        stored = []  # Publishing must work without the store. A whole transcript gives the same ids even so.
    turns = list(map(_turn, spoken))
    texts = [redact_answer(before, redact(text)) for before, text in pairwise(["", *(turn.text for turn in turns)])]
    sent = [_line(turn, text) for turn, text in zip(turns, texts, strict=True)]
    known = _align(sent, _as_sent(stored, sent))
    if transcript:
        _chain(spoken, sent, stored, known)
    elif _is_history(spoken, stored, known):
        for place, there in known.items():
            spoken[place].event_id = stored[there].event_ids[0]


def _turn(event: Event) -> Memory:
    return episode_of(event.model_copy(update={"event_id": "new"}), utc_now())


def _line(turn: Memory, text: str) -> str:
    return f"{turn.role} {turn.speaker}: {text}"


def _as_sent(stored: Sequence[Memory], sent: Sequence[str]) -> list[str]:
    """A turn from which words were cut counts as the message that it fits."""
    lines = [_line(turn, turn.text) for turn in stored]
    return [
        next((words for words in sent if same_words(line, words)), line) if is_partly_cut(turn.text) else line
        for turn, line in zip(stored, lines, strict=True)
    ]


def _align(sent: Sequence[str], stored: Sequence[str]) -> dict[int, int]:
    """By its place in the call, each known message's place among the stored turns."""
    # Mostly the call starts with the conversation's last turns. Where they repeat themselves, take the most.
    for overlap in range(min(len(sent), len(stored)), 0, -1):
        if sent[:overlap] == stored[-overlap:]:
            return {place: len(stored) - overlap + place for place in range(overlap)}
    # Otherwise turns were forgotten, edited or summarised. One "yes" that matches on its own proves nothing.
    blocks = [block for block in SequenceMatcher(None, sent, stored, False).get_matching_blocks() if block.size]
    sure = [b for b in blocks if b.size > 1 or b.b + b.size == len(stored) or (b.a, b.b, len(sent) > 1) == (0, 0, True)]
    blocks = [block for block in blocks if block.a <= sure[-1].a] if sure else []
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def _chain(events: Sequence[Event], sent: Sequence[str], stored: Sequence[Memory], known: dict[int, int]) -> None:
    """A new message's id comes from the one before it, so it is the same when it is sent again, or was forgotten."""
    before = min(known.values(), default=0)
    previous = stored[before - 1].event_ids[0] if before else events[0].session_id
    if stored and not known:
        previous = stored[-1].event_ids[0]
    for place, (event, words) in enumerate(zip(events, sent, strict=True)):
        previous = event.event_id = stored[known[place]].event_ids[0] if place in known else digest(previous, words)


def _is_history(events: Sequence[Event], stored: Sequence[Memory], known: dict[int, int]) -> bool:
    """The same exchange may well happen twice. A history starts where the conversation does, or goes on beyond it."""
    if 0 not in known or any(events[p].timestamp not in (None, stored[t].valid_from) for p, t in known.items()):
        return False
    return known[0] == 0 or 1 < len(known) < len(events)
