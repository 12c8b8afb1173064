"""Tells what was made of each clause of a stored turn, and why."""

from collections.abc import Iterator, Sequence

from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.episodes import CONTEXT_TURNS, SPEAKING_ROLES, TurnInContext
from nightfold.consumers.ingest.extraction import is_in_play
from nightfold.consumers.ingest.facts import facts_in
from nightfold.engine.backends import Backends
from nightfold.extraction.masking import foreign_blocks, quotations
from nightfold.language.analyzer import analyze
from nightfold.language.cuts import FORGOTTEN, WITHHELD, Span
from nightfold.language.mentions import sentences
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.claims import Request
from nightfold.schemas.explanations import Clause, Explanation
from nightfold.schemas.memories import LinkType, Status
from nightfold.schemas.receipts import Outcome, OutcomeStatus
from nightfold.schemas.stored import StoredMemory, episode_id, session_tag
from nightfold.storage.store import Selection

_MOST_CLAUSES = 200


def explain(backends: Backends, scope: Scope, outcome: Outcome) -> Explanation:
    found = Explanation(event_id=outcome.event_id, status=outcome.status, reason=outcome.reason)
    draft = Draft(backends.store, backends.tables.state(scope))
    turn = next(iter(draft.get([episode_id(scope, outcome.event_id)]).values()), None)
    if turn is None or turn.has_expired(utc_now()):
        gone = (
            "It was forgotten, or has expired."
            if outcome.status == OutcomeStatus.STORED
            else "No turn with this id is stored."
        )
        return found.model_copy(update={"reason": found.reason or gone})
    earlier = Selection(
        tags=[session_tag(turn.session_id)], before=(turn.stated_at, turn.id), newest_first=True, limit=CONTEXT_TURNS
    )
    placed = TurnInContext(turn, draft.stored(earlier)[::-1])
    found.turn, found.reason = turn.public(), _why_unread(placed)
    facts = [(span, fact) for fact in facts_in(draft, [turn]) for s in fact.own_sources() if (span := s.span)]
    clauses = [Clause(text=turn.text[slice(*at)], span=at, reason=_why_kept(f), fact=f.public()) for at, f in facts]
    rest = [] if found.reason else _why_not_kept(backends, placed)
    for span, reason in [*rest, *((span, found.reason or "") for span in sentences(turn.text) if found.reason)]:
        for start, end in _uncovered(turn.text, span, [clause.span for clause in clauses]):
            clauses.append(Clause(text=turn.text[start:end], span=(start, end), reason=reason))
        if len(clauses) >= _MOST_CLAUSES:
            break
    found.clauses = sorted(clauses, key=lambda clause: clause.span)
    return found


def _why_unread(placed: TurnInContext) -> str | None:
    if placed.row.role not in SPEAKING_ROLES:
        return f"A {placed.row.role} message gives no facts."
    if placed.row.request == Request.PRIVATE:
        return "Its speaker asked that it not be remembered."
    return "It is part of a role-play." if is_in_play(placed) else None


def _why_kept(fact: StoredMemory) -> str:
    if fact.forgets:
        return "It asks to forget something."
    by_rule = fact.claim and fact.claim.kept
    why = f"by the policy's rule {fact.attribute}" if by_rule else f"with a confidence of {fact.confidence:.2f}"
    made = f"Kept as a {fact.type}, {why}."
    for other in fact.linked(LinkType.MERGED_INTO) + fact.linked(LinkType.SUPERSEDED_BY):
        return f"{made} It {'says the same as' if fact.status == Status.MERGED else 'is replaced by'} {other}."
    if fact.status != Status.ACTIVE:
        return f"{made} It is {fact.status}: {fact.history[-1].reason}."
    return f"{made} It expires at {fact.expires_at:%Y-%m-%d %H:%M %z}." if fact.expires_at else made


def _why_not_kept(backends: Backends, placed: TurnInContext) -> Iterator[tuple[Span, str]]:
    """Spans that gave no fact, with the reason, most specific first. Reasons are not stored, so it reads again."""
    turn, text = placed.turn, placed.row.text
    yield (len(turn.text), len(text)), "It is a tool's call or output."
    yield from ((span, "It is code, a document or a recalled block.") for span in foreign_blocks(turn.text))
    (reading,) = backends.worker_dependencies().reader.read([turn])
    yield from reading.refused
    for claim in reading.claims:
        yield claim.span, "Today's reader would keep it. An older one or an LLM read the turn, or the fact was deleted."
    yield from ((span, "It is quoted.") for span in quotations(turn.text))
    nothing = (
        "An assistant's words are kept only as what it has done." if turn.by_assistant else "It states nothing lasting."
    )
    for span in sentences(text):
        said = text[slice(*span)]
        if WITHHELD in said or FORGOTTEN in said:
            yield span, "The policy withholds it." if WITHHELD in said else "It was forgotten."
        else:
            yield span, "It is a question." if said[-1] in "?？" else nothing


def _uncovered(text: str, span: Span, taken: Sequence[Span]) -> list[Span]:
    """The parts of the span that have words and are not yet taken."""
    start, pieces = span[0], []
    for first, last in sorted(other for other in taken if other[0] < span[1] and span[0] < other[1]):
        pieces.append((start, first))
        start = max(start, last)
    pieces = [
        (first, last)
        for first, last in (*pieces, (start, span[1]))
        if _is_a_clause(text[first:last], (first, last) == span)
    ]
    return [
        (last - len(text[first:last].lstrip(" ,;\n")), first + len(text[first:last].rstrip())) for first, last in pieces
    ]


def _is_a_clause(words: str, is_whole: bool) -> bool:
    """False for a bare connective, such as the "and" between two facts."""
    return any(map(str.isalnum, words)) and (is_whole or bool(analyze(words)) or len(words.split()) > 1)
