"""Packs constraints, memories, working values and the last turns into one block of a given size."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from nightfold.query.block import template as wording
from nightfold.query.block.severity import Severity, severity_of
from nightfold.query.block.tokens import estimate_tokens
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, LinkType, Memory
from nightfold.schemas.search import Candidate, Context, ContextParts, Hit

# Of the room that is left when their turn comes. What one section does not use goes to the others.
_RULES_SHARE, _STANDING_SHARE, _WORKING_SHARE, _TURNS_SHARE = 0.5, 0.4, 0.25, 0.35
_STANDING = (MemoryType.USER_PREFERENCE, MemoryType.USER_PROFILE, MemoryType.USER_CONSTRAINT)
# So many hits come before the rules that their share did not hold.
_FIRST_HITS = 4
_SHORTEST_CUT = 20
_MOST_RIVALS = 2
# No tokenizer packs more characters into a token than this, on average.
_MOST_CHARACTERS_PER_TOKEN = 16
_WHY_SHOWN = dict.fromkeys(Severity, "A person's own needs enter every block.") | {
    Severity.PINNED: "A pinned constraint enters every block.",
    Severity.OTHERS_NEED: "It is someone else's need, and the request may bear on it.",
    Severity.TASTE: "It is a firm like or dislike.",
    Severity.RULE: "It is a rule that may bear on the request.",
}
_SAID_ALREADY = "Another line says it already."


class _Entry(NamedTuple):
    section: str
    line: str
    memory: Memory | None = None


class _Block:
    """Entries in the order of their importance, and the tokens that they take."""

    def __init__(
        self, template: wording.Template, max_tokens: int, count_tokens: Callable[[str], int], *, name_projects: bool
    ) -> None:
        self._template, self._count, self.max_tokens = template, count_tokens, max_tokens
        self._name_projects = name_projects
        self.entries: list[_Entry] = []
        self._begun: set[str] = set()
        self.used = 0
        self.truncated = False
        self.objections: dict[str, str] = {}
        """By id: why a memory was left out, if not for lack of room."""

    def shows(self, section: str) -> bool:
        return section in self._template.sections

    def entry(self, section: str, memory: Memory, word: Callable[[Memory], str] = wording.memory_line) -> _Entry:
        is_named = self._name_projects and section != "turns"
        return _Entry(section, wording.with_project(word(memory), memory) if is_named else word(memory), memory)

    def text(self, entries: list[_Entry]) -> str:
        lines: dict[str, list[str]] = {}
        for entry in sorted(entries, key=_place_in_story):
            if entry.line:
                lines.setdefault(entry.section, []).append(entry.line)
        lines.get("turns", []).reverse()
        return self._template.render(lines)

    def share(self, of_the_rest: float) -> int:
        """As a ceiling."""
        return self.used + int((self.max_tokens - self.used) * of_the_rest)

    def size_of(self, entries: list[_Entry]) -> int:
        text = self.text(entries)
        return self._count(text) if text else 0

    def size_with(self, entry: _Entry) -> int:
        if entry.section in self._begun:
            return self.used + self._count(entry.line + "\n")
        return self.size_of([*self.entries, entry])

    def add(self, entry: _Entry, ceiling: int | None = None) -> bool:
        size = self.size_with(entry) if entry.line else self.used
        if size > (self.max_tokens if ceiling is None else ceiling):
            return False
        self.entries.append(entry)
        self.used = size
        if entry.line:
            self._begun.add(entry.section)
        return True

    def add_in_order(self, section: str, memories: list[Memory], ceiling: int) -> bool:
        """All or none, dated and oldest first: a model settles at a glance what we could not."""
        shown = {memory.id for memory in self.memories("constraints", "memories")}
        before = list(self.entries)
        wanted = sorted((memory for memory in memories if memory.id not in shown), key=wording.last_said)
        if all(self.add(self.entry(section, memory), ceiling) for memory in wanted):
            return True
        self.reset(before)
        return False

    def reset(self, entries: list[_Entry]) -> None:
        self.entries, self._begun = entries, {entry.section for entry in entries if entry.line}
        self.used = self.size_of(entries)

    def add_cut(self, section: str, memory: Memory, line: Callable[[Memory], str], ceiling: int) -> bool:
        """Add as much of the text's beginning as fits."""

        def entry(length: int) -> _Entry:
            cut = memory.model_copy(update={"text": memory.text[:length].rstrip() + "…"})
            return self.entry(section, cut, line)

        lengths = range(_SHORTEST_CUT, min(len(memory.text), ceiling * _MOST_CHARACTERS_PER_TOKEN))
        fitting = bisect_left(lengths, True, key=lambda length: self.size_with(entry(length)) > ceiling)
        self.truncated = True
        return fitting > 0 and self.add(entry(lengths[fitting - 1]), ceiling)

    def memories(self, *sections: str) -> list[Memory]:
        return [entry.memory for entry in self.entries if entry.memory and entry.section in sections]

    def finish(self) -> Context:
        # A tokenizer's count of the whole may exceed the sum of its counts of the lines.
        while (tokens := self.size_of(self.entries)) > self.max_tokens:
            self.entries.pop()
            self.truncated = True
        return Context(
            text=self.text(self.entries),
            memories=self.memories("constraints", "memories"),
            messages=[{"role": turn.role or Role.USER, "content": turn.text} for turn in self.memories("turns")[::-1]],
            truncated=self.truncated,
            tokens=tokens,
        )


def pack(
    parts: ContextParts,
    max_tokens: int,
    template: str | wording.Template | None = None,
    count_tokens: Callable[[str], int] | None = None,
    *,
    name_projects: bool = False,
) -> Context:
    """The block is empty if nothing is known, or if not even one line fits. One that lacks an allergy is refused."""
    template = wording.DEFAULT_TEMPLATE if template is None else template
    layout = wording.Template(template) if isinstance(template, str) else template
    block = _Block(layout, max_tokens, count_tokens or estimate_tokens, name_projects=name_projects)
    rivals = {memory.id: memory for memory in parts.rivals}
    constraints = _distinct(block, parts.constraints) if block.shows("constraints") else []
    needs = [memory for memory in constraints if severity_of(memory) > Severity.RULE]
    rules, tastes = ([m for m in constraints if severity_of(m) == kind] for kind in (Severity.RULE, Severity.TASTE))
    hits = parts.hits if block.shows("memories") else []
    working = [_Entry("working", wording.working_line(*item)) for item in parts.working.items()]
    working = working if block.shows("working") else []
    turns = parts.turns[::-1] if block.shows("turns") else []

    unmet = _add_needs(block, needs, rivals)
    rules = _add_constraints(block, rules, rivals, block.share(_RULES_SHARE if hits else 1))
    standing = list(takewhile(lambda hit: hit.type in _STANDING, hits[:_FIRST_HITS]))
    ceiling = block.share(_STANDING_SHARE if turns or working else 1)
    for hit in standing:
        if hit.type == MemoryType.USER_CONSTRAINT:
            _add_constraints(block, [taste for taste in tastes if taste.id == hit.id], rivals, ceiling)
        else:
            _add_memories(block, [hit], rivals, ceiling)
    block.add(_Entry("instruction", wording.INSTRUCTION))
    working = _add_each(block, working, block.share(_WORKING_SHARE))
    turns = _add_turns(block, turns, block.share(_TURNS_SHARE if hits else 1))
    hits = [hit for hit in hits if hit.type != MemoryType.USER_CONSTRAINT]
    _add_memories(block, hits[:_FIRST_HITS], rivals, max_tokens)
    rules = _add_constraints(block, rules + tastes, rivals, max_tokens)
    _add_memories(block, hits[_FIRST_HITS:], rivals, max_tokens)
    working = _add_each(block, working, max_tokens)
    turns = _add_turns(block, turns, max_tokens)
    block.truncated |= bool(unmet or rules or working or turns)
    context = block.finish()
    if parts.dropped is not None:
        context.candidates = [*_candidates(block, parts), *parts.dropped]
    return context


def _place_in_story(entry: _Entry) -> float:
    """Memories are told in the order in which they were said. The other sections keep theirs."""
    return wording.last_said(entry.memory).timestamp() if entry.memory and entry.section == "memories" else 0


def _candidates(block: _Block, parts: ContextParts) -> Iterator[Candidate]:
    def candidate(section: str, memory: Memory | None, text: str, shown: bool, why: str) -> Candidate:
        if not shown:
            lacking = "There was no room for it." if block.shows(section) else "The template has no place for it."
            why = block.objections.get(memory.id, lacking) if memory else lacking
        score = memory.score if isinstance(memory, Hit) else None
        return Candidate(
            section=section, memory_id=memory.id if memory else None, text=text, score=score, shown=shown, reason=why
        )

    recalled = {memory.id for memory in block.memories("constraints", "memories")}
    for memory in parts.constraints:
        yield candidate("constraints", memory, memory.text, memory.id in recalled, _WHY_SHOWN[severity_of(memory)])
    for hit in parts.hits:
        if hit.type != MemoryType.USER_CONSTRAINT:
            yield candidate("memories", hit, hit.text, hit.id in recalled, hit.reason)
    listed = {memory.id for memory in (*parts.constraints, *parts.hits)}
    for rival in {rival.id: rival for rival in parts.rivals if rival.id not in listed}.values():
        yield candidate("memories", rival, rival.text, rival.id in recalled, "It conflicts with a line that is shown.")
    lines, turns = {entry.line for entry in block.entries}, {turn.id for turn in block.memories("turns")}
    for line in (wording.working_line(*item) for item in parts.working.items()):
        yield candidate("working", None, line.removeprefix("- "), line in lines, "It is a value of this conversation.")
    for turn in parts.turns:
        yield candidate("turns", turn, turn.text, turn.id in turns, "It is among the last turns.")


def _plain(memory: Memory) -> tuple[str | None, ...]:
    return memory.project, memory.speaker, "".join(filter(str.isalnum, wording.own_words(memory).casefold()))


def _add_each(block: _Block, entries: list[_Entry], ceiling: int) -> list[_Entry]:
    """Returns those that did not fit."""
    return [entry for entry in entries if not block.add(entry, ceiling)]


def _rivals_of(memory: Memory, rivals: Mapping[str, Memory]) -> list[Memory]:
    found = [rivals[target] for target in memory.linked(LinkType.CONFLICTS_WITH) if target in rivals]
    return sorted(found, key=wording.last_said)[-_MOST_RIVALS:]


def _distinct(block: _Block, constraints: list[Memory]) -> list[Memory]:
    by_words: dict[tuple[str | None, ...], Memory] = {}
    for memory in constraints:
        if by_words.setdefault(_plain(memory), memory) is not memory:
            block.objections[memory.id] = _SAID_ALREADY
    return list(by_words.values())


def _add_needs(block: _Block, needs: list[Memory], rivals: Mapping[str, Memory]) -> list[Memory]:
    """A block without a person's allergy, or without any of their needs, would pass for all that there is to heed."""
    own = [memory for memory in needs if severity_of(memory) > Severity.OTHERS_NEED]
    vital = [memory for memory in own if severity_of(memory) == Severity.ALLERGY] or own[:1]
    bare = [block.entry("constraints", memory, wording.constraint_line) for memory in vital]
    if (needed := block.size_of(bare)) > block.max_tokens:
        raise InvalidInputError(
            f"max_tokens={block.max_tokens} cannot hold the constraints that no block may lack, such as an allergy. "
            f"They need {needed} tokens: give at least that many."
        )
    if _add_constraints(block, vital, rivals, block.max_tokens):
        # Rather without what disputes them than not at all.
        block.reset(bare)
    return _add_constraints(block, [memory for memory in needs if memory not in vital], rivals, block.max_tokens)


def _add_constraints(
    block: _Block, constraints: list[Memory], rivals: Mapping[str, Memory], ceiling: int
) -> list[Memory]:
    """Never cut: half a constraint may say the opposite. Returns those that did not fit."""
    shown, left = {memory.id for memory in block.memories("constraints", "memories")}, []
    for memory in constraints:
        if (others := _rivals_of(memory, rivals)) and block.add_in_order("constraints", [memory, *others], ceiling):
            shown.update(other.id for other in others)
        elif memory.id not in shown and not block.add(
            block.entry("constraints", memory, wording.constraint_line), ceiling
        ):
            left.append(memory)
    return left


def _add_turns(block: _Block, newest_first: list[Memory], ceiling: int) -> list[Memory]:
    """Go back from the newest turn, leaving no gap. Returns the turns that were not reached."""
    recalled = block.memories("memories")
    cited = {(memory.user_id, event_id) for memory in recalled for event_id in memory.event_ids}
    constraints = {_plain(memory) for memory in block.memories("constraints")}
    for place, turn in enumerate(newest_first):
        if any((turn.user_id, event_id) in cited for event_id in turn.event_ids):
            return newest_first[place:]
        line = "" if _plain(turn) in constraints else wording.turn_line(turn)
        if block.add(_Entry("turns", line, turn), ceiling):
            continue
        if not block.memories("turns") and block.add_cut("turns", turn, wording.turn_line, ceiling):
            return []
        return newest_first[place:]
    return []


def _add_memories(block: _Block, hits: list[Hit], rivals: Mapping[str, Memory], ceiling: int) -> None:
    shown = block.memories("constraints", "memories", "turns")
    said = {_plain(memory) for memory in shown}
    # A pattern quotes its turns.
    ids = {memory_id for memory in shown for memory_id in (memory.id, *memory.evidence)}
    in_turns = {(turn.user_id, event_id) for turn in block.memories("turns") for event_id in turn.event_ids}
    for hit in hits:
        if hit.id in ids or _plain(hit) in said or any((hit.user_id, event) in in_turns for event in hit.event_ids):
            block.objections[hit.id] = _SAID_ALREADY
        else:
            added = _add_memory(block, hit, _rivals_of(hit, rivals), ceiling)
            said.update(map(_plain, added))
            ids.update(memory_id for memory in added for memory_id in (memory.id, *memory.evidence))


def _add_memory(block: _Block, hit: Hit, rivals: list[Memory], ceiling: int) -> list[Memory]:
    """Returns what it added."""
    if rivals and block.add_in_order("memories", [hit, *rivals], ceiling):
        return [hit, *rivals]
    block.truncated |= bool(rivals)
    if hit.outdated:
        block.objections[hit.id] = "A later statement probably replaces it, and the two cannot be shown together."
        return []
    if block.add(block.entry("memories", hit), ceiling):
        return [hit]
    block.truncated = True
    if hit.kind == Kind.EPISODE and not block.memories("constraints", "memories"):
        block.add_cut("memories", hit, wording.memory_line, ceiling)
    return []
