"""Gets facts from turns with the reader, or queues the turns for the LLM."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.indexing import chunks_of
from nightfold.consumers.ingest.episodes import TurnInContext
from nightfold.consumers.ingest.facts import store_facts
from nightfold.consumers.ingest.policy_keep import with_kept
from nightfold.consumers.ingest.withdrawal import withdraw_turn
from nightfold.extraction.reader import VERSION
from nightfold.extraction.turn import Reading
from nightfold.language.cuts import WITHHELD
from nightfold.language.redaction import redact_answer
from nightfold.schemas.claims import Claim, Request
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Status
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import Extraction

# About a third of the tokens whose states the trunk keeps.
_CHARACTERS_AT_ONCE = 16_000
_NOT_TO_REMEMBER = (Request.PRIVATE, Request.UNSAY)


def extract(
    deps: Dependencies, work: Sequence[tuple[Draft, Sequence[TurnInContext], datetime]], by: str | None = None
) -> None:
    """All scopes' turns go to the reader together, so that every core has work."""
    readings: list[Reading] = []
    for draft, turns, _ in work:
        _redact_answers(draft, turns)
    for portion in _portions([(draft, placed) for draft, turns, _ in work for placed in turns]):
        readings += deps.reader.read([placed.turn for _, placed in portion])
        # While the trunk still has their states.
        unwritten = (placed.row for draft, placed in portion if placed.row.id in draft.changes.reworded)
        deps.encoder.passages([chunk for row in unwritten for chunk in chunks_of(row, deps.encoder)])
    remaining = iter(readings)
    for draft, turns, at in work:
        claims: dict[str, tuple[StoredMemory, list[Claim]]] = {}
        for placed, reading in zip(turns, remaining, strict=False):
            for row in _apply_request(draft, placed, reading, at, by or placed.row.event_ids[0]):
                claims[row.id] = row, []
            claims[placed.row.id] = placed.row, _claims_to_store(deps, placed, reading)
        if deps.settings.llm_url:
            for placed in filter(is_for_llm, turns):
                job = Extraction(**draft.scope._asdict(), event_id=placed.row.event_ids[0], at=at, run_id=draft.run_id)
                draft.changes.queued_extractions.append(job)
                del claims[placed.row.id]
        store_facts(deps, draft, list(claims.values()), at, by)


def is_for_llm(placed: TurnInContext) -> bool:
    """The reader deals with a turn that asks for anything, and with what the assistant says."""
    return placed.row.role == Role.USER and placed.row.request in (None, Request.EARNEST) and not is_in_play(placed)


def _redact_answers(draft: Draft, turns: Sequence[TurnInContext]) -> None:
    """The publisher does this too, but only where it has seen the question."""
    for row, before in turns:
        if before and row.spoken is None and (text := redact_answer(before[-1].text, row.text)) != row.text:
            row.text = text
            draft.save(row, reworded=True)


def _portions(turns: Sequence[tuple[Draft, TurnInContext]]) -> Iterator[Sequence[tuple[Draft, TurnInContext]]]:
    start, size = 0, 0
    for end, (_, placed) in enumerate(turns, 1):
        size += len(placed.turn.text)
        if size >= _CHARACTERS_AT_ONCE or end == len(turns):
            yield turns[start:end]
            start, size = end, 0


def _apply_request(draft: Draft, placed: TurnInContext, reading: Reading, at: datetime, by: str) -> list[StoredMemory]:
    """Note what the turn asks for, and withdraw what is not to be remembered. Return the turn that it takes back."""
    row, before = placed.row, placed.before
    request = Request.PRIVATE if row.request == Request.PRIVATE else reading.request
    if row.held_at and row.status != Status.WITHDRAWN and request in _NOT_TO_REMEMBER and row.reader:
        request = None  # A caller has restored it.
    earlier, row.request = (row.request, row.reader, row.in_play), request
    row.reader, row.in_play = VERSION, is_in_play(placed)
    if (row.request, row.reader, row.in_play) != earlier:
        draft.save(row)
    if request in _NOT_TO_REMEMBER:
        withdraw_turn(draft, row, at, "its speaker asked that it not be remembered", by)
    elif (
        row.role == Role.ASSISTANT and before and before[-1].role == Role.USER and before[-1].status == Status.WITHDRAWN
    ):
        withdraw_turn(draft, before[-1], at, "", by)
    own = [turn for turn in before if turn.role == Role.USER and turn.speaker == row.speaker]
    taken_back = [turn for turn in own[-1:] if request == Request.UNSAY and not turn.held_at]
    for turn in taken_back:
        turn.request = Request.PRIVATE
        draft.save(turn)
        withdraw_turn(draft, turn, at, "its speaker took it back", by)
    return taken_back


def _claims_to_store(deps: Dependencies, placed: TurnInContext, reading: Reading) -> list[Claim]:
    row = placed.row
    if row.request == Request.PRIVATE or is_in_play(placed):
        return []
    if placed.before and placed.before[-1].request in (Request.PRIVATE, Request.FORGET):
        # Nothing may quote that turn: not the reply, and not a fact that borrows a name from it.
        return [c for c in reading.claims if row.role == Role.USER and row.text[slice(*c.span)] == _words(c, row)]
    return with_kept(deps, row, [claim for claim in reading.claims if WITHHELD not in claim.text])


def _words(claim: Claim, row: StoredMemory) -> str:
    return claim.text.removeprefix(f"{row.speaker}: ")


def is_in_play(placed: TurnInContext) -> bool:
    stances = [row.request for row in placed.before if row.request in (Request.PLAY, Request.EARNEST)]
    return stances[-1:] == [Request.PLAY] and placed.row.request != Request.EARNEST
