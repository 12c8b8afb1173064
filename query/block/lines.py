"""The lines of a block's memories, in the order in which they deserve room. A turn and its facts are one line."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nightfold.language.analyzer import analyze
from nightfold.query.block.later_turns import last_word, things_named
from nightfold.query.block.passages import Passage
from nightfold.query.columns import EPISODE, NOWHERE, Mask
from nightfold.query.mirror import Mirror
from nightfold.query.question import Question
from nightfold.query.selection import Result
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, Link, LinkType, Memory
from nightfold.schemas.search import Candidate, Hit

# So many lines get the full length and their adjacent turn. The next get a share of it, and the late ones
# their best sentence.
LEADING, _LATER_SHARE, _LATE = 4, 0.3, 10
# In distinct terms. A turn as short as the first needs the question before it.
_SHORT_ANSWER, _SHORT_QUESTION, _LONG_REPLY = 4, 12, 60
# An assistant's turn with this share of its terms from the turn before only repeats it.
_ECHO = 0.75
_MOST_STEPS = 50


class View(NamedTuple):
    """One scope as a request may see it."""

    mirror: Mirror
    allowed: Mask
    constraints: Collection[int]
    """The facts that are the business of another section."""

    def allows(self, row: int) -> bool:
        return row < len(self.allowed) and bool(self.allowed[row]) and bool(self.mirror.body(row))


@dataclass(slots=True)
class _Line:
    view: View
    row: int
    """The turn, or a memory that stands alone."""
    hit: Hit
    passage: Passage | None
    length: int
    rarities: Mapping[str, float] = field(default_factory=dict)
    questions: bool = False
    leads: bool = False
    """It is among the best matches, by its own words."""
    rivals: list["_Line"] = field(default_factory=list)


class Lines:
    def __init__(self, question: Question, length: int) -> None:
        self._question, self._length = question, length
        self._lines: dict[tuple[str, int], _Line] = {}
        self._order: dict[tuple[str, int], _Line] = {}
        self._found: set[tuple[str, int]] = set()
        self._matched = False
        self.dropped: list[Candidate] = []

    def add_standing(self, view: View, row: int, hit: Hit, *, warns: bool = False) -> None:
        """Something that the request does not name, in as few sentences as hold it."""
        if row in view.constraints:
            # It keeps its section, and takes this place in the order.
            key = view.mirror.scope.user_id, row
            self._lines[key] = self._order[key] = _Line(view, row, hit, None, 0)
            return
        with view.mirror.lock:
            line = self._enter(view, row, hit, self._length if hit.kind == Kind.EPISODE else 0)
        if line and line.passage:
            line.passage.warns |= warns

    def add_found(self, view: View, result: Result, hit: Hit) -> None:
        # The turns beside a question may all outrank it, and it still needs its reply.
        is_first_match, self._matched = bool(hit.matched) and not self._matched, self._matched or bool(hit.matched)
        leading = (len(self._found) < LEADING or is_first_match) and not self._question.recap
        # A list needs many lines more than it needs long ones.
        is_late = (self._question.asks_list or len(self._found) >= _LATE) and not self._question.recap
        length = round(self._length * (1 if leading else 0 if is_late else _LATER_SHARE))
        with view.mirror.lock:
            if line := self._enter(view, result.row, hit, length):
                line.rarities, line.questions = result.rarities, line.questions or bool(self._question.recap)
                if result.inherited:
                    return
                self._found.add(_key(line))
                line.leads |= leading
                if leading and line.passage:
                    self._add_adjacent(line, line.passage)

    def add_last_word(self, view: View, row: int) -> None:
        """On what a line names where it matches. A question about the present may have a later answer."""
        line = self._lines.get((view.mirror.scope.user_id, row))
        if line is None or line.passage is None:
            return
        things = things_named(line.passage.best_match(line.rarities)).difference(line.rarities)
        with view.mirror.lock:
            if view.allows(later := last_word(view.mirror, view.allowed, row, things)):
                reason = "It is the last word on something that a matching turn names."
                if entered := self._enter(view, later, as_hit(view.mirror.memory(later), line.hit.score, reason), 0):
                    entered.rarities = entered.rarities or dict.fromkeys(things, 1.0)

    def finish(self) -> tuple[list[Hit], list[Memory]]:
        """The lines, and those that they conflict with."""
        for line in self._order.values():
            with line.view.mirror.lock:
                # Two of them may be clauses of one turn.
                line.rivals = list({_key(rival): rival for rival in self._rivals(line) if rival is not line}.values())
        worded = {key: hit for key, line in self._lines.items() if (hit := self._worded(line))}
        hits = [worded[key] for key in self._order if key in worded]
        rivals = {_key(rival) for line in self._order.values() for rival in line.rivals}
        return hits, [hit for key, hit in worded.items() if key in rivals]

    def _enter(self, view: View, row: int, hit: Hit, length: int) -> _Line | None:
        if row in view.constraints or not view.allows(row):
            return None
        line = self._line(view, row, hit)
        self._order[_key(line)] = line
        line.length = max(line.length, length)
        return line

    def _line(self, view: View, row: int, hit: Hit) -> _Line:
        mirror, user = view.mirror, view.mirror.scope.user_id
        turn = row if mirror.columns.kind[row] == EPISODE else mirror.columns.turn.item(row)
        # A fact that was said several times is dated by the last, which the rest of its first turn is not.
        if view.allows(turn) and len(hit.sources) <= 1:
            known = self._lines.get((user, turn))
            passage = (
                known.passage
                if known and known.passage
                else Passage(mirror, turn, view.constraints, self._question.now)
            )
            if row == turn or passage.holds(row):
                passage.focus |= {row} - {turn}
                return self._lines.setdefault((user, turn), _Line(view, turn, hit, passage, 0))
        return self._lines.setdefault((user, row), _Line(view, row, hit, None, 0))

    def _add_adjacent(self, line: _Line, passage: Passage) -> None:
        """A question or a problem comes with its reply, and a short answer with its question."""
        view, mirror, columns = line.view, line.view.mirror, line.view.mirror.columns
        if not mirror.conversations.dialogues[columns.conversation[line.row]]:
            return
        before, after = columns.previous.item(line.row), _reply_to(mirror, line.row)
        is_served = columns.by_user[line.row] and columns.by_assistant[after] and not mirror.facts_of.get(line.row)
        # Asked what the user has told, a page of advice on it is no evidence.
        is_told = self._question.is_lookup and not self._question.asks_assistant and passage.states(line.rarities)
        if is_told and columns.by_assistant[after] and columns.size[after] > _LONG_REPLY:
            return
        if is_served or passage.is_question(line.rarities):
            other, reason = after, "It is the reply to a turn that matches."
        elif columns.ends_asking[before] and columns.size[line.row] <= _SHORT_ANSWER and not passage.facts:
            other, reason = before, "It is the question that a matching turn answers."
        else:
            return
        if view.allows(other):
            hit = as_hit(mirror.memory(other), line.hit.score, reason)
            if adjacent := self._enter(view, other, hit, self._length):
                (line if other == after else adjacent).questions = True

    def _rivals(self, line: _Line) -> Iterator[_Line]:
        mirror, passage = line.view.mirror, line.passage
        facts = passage.facts_on(line.rarities) if passage else [line.hit]
        for target in dict.fromkeys(target for fact in facts for target in fact.linked(LinkType.CONFLICTS_WITH)):
            if line.view.allows(row := mirror.rows.get(target, NOWHERE)):
                rival = as_hit(mirror.memory(row), line.hit.score, "It conflicts with a memory that matches.")
                # What a line probably replaces is worth room only where the request is about that line.
                if line.leads or {fact.id for fact in facts}.isdisjoint(rival.linked(LinkType.OUTDATED_BY)):
                    yield self._line(line.view, row, rival)

    def _worded(self, line: _Line) -> Hit | None:
        links = [link for link in line.hit.links if link.type != LinkType.CONFLICTS_WITH]
        links += [Link(type=LinkType.CONFLICTS_WITH, target=rival.hit.id) for rival in line.rivals]
        if line.passage is None:
            return line.hit.model_copy(update={"links": links})
        words = line.passage.words(line.rarities, line.length, questions=line.questions)
        if objection := self._objection(line, words):
            self.dropped.append(dropped(line.hit, objection))
            return None
        # What is outdated has been cut out, and what is only doubted comes with its rival.
        outdated = line.hit.outdated and line.hit.kind != Kind.EPISODE and bool(line.rivals)
        return line.hit.model_copy(update={"text": words, "links": links, "outdated": outdated, "valid_until": None})

    def _objection(self, line: _Line, words: str) -> str | None:
        mirror = line.view.mirror
        if not words:
            return "It holds only small talk, what has been replaced since, or a constraint."
        if (
            line.hit.kind == Kind.EPISODE
            and line.hit.role == Role.USER
            and line.hit.text == self._question.text.strip()
        ):
            return "It is the request itself."
        with mirror.lock:
            before, after = mirror.columns.previous.item(line.row), mirror.columns.following.item(line.row)
            if line.hit.role == Role.ASSISTANT and self._only_asks(line) and not self._has_words(line.view, after):
                return "It is the assistant's question, and the answer gets no line."
            if line.hit.role == Role.ASSISTANT and (mirror.scope.user_id, before) in self._order:
                terms = set(analyze(words))
                if terms and len(terms.intersection(mirror.terms(before))) >= _ECHO * len(terms):
                    return "It only repeats the turn before."
        return None

    def _only_asks(self, line: _Line) -> bool:
        if self._question.recap or self._question.asks_assistant or line.passage is None:
            return False
        return line.view.mirror.columns.size.item(line.row) <= _SHORT_QUESTION and line.passage.is_question(
            line.rarities
        )

    def _has_words(self, view: View, row: int) -> bool:
        line = self._order.get((view.mirror.scope.user_id, row))
        return line is not None and (line.passage is None or bool(line.passage.words(line.rarities, line.length)))


def as_hit(memory: Memory, score: float, reason: str) -> Hit:
    outdated = bool(memory.linked(LinkType.OUTDATED_BY))
    return Hit.model_construct(**vars(memory), score=score, reason=reason, outdated=outdated)


def dropped(hit: Hit, reason: str) -> Candidate:
    return Candidate(section="memories", memory_id=hit.id, text=hit.text, score=hit.score, reason=reason)


def _key(line: _Line) -> tuple[str, int]:
    return line.view.mirror.scope.user_id, line.row


def _reply_to(mirror: Mirror, row: int) -> int:
    """An assistant that works with tools answers in the last of its turns."""
    columns = mirror.columns
    reply: int = columns.following.item(row)
    for _ in range(_MOST_STEPS if columns.by_assistant[reply] else 0):
        if not columns.by_assistant[later := columns.following.item(reply)]:
            break
        reply = later
    return reply
