"""Packs constraints, memories, working values and the last turns into one block of a given size."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import NamedTuple

from nightfold.query import template as wording
from nightfold.query.tokens import estimate_tokens
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import Context, ContextParts, Hit

# Of the room that the constraints leave. What one section does not use goes to the others.
_WORKING_SHARE, _TURNS_SHARE = 0.25, 0.35
_SHORTEST_CUT = 20
_MOST_RIVALS = 2
# No tokenizer packs more characters into a token than this, on average.
_MOST_CHARACTERS_PER_TOKEN = 16


class _Entry(NamedTuple):
    section: str
    line: str
    memory: Memory | None = None


class _Block:
    """Entries in the order of their importance, and the tokens that they take."""

    def __init__(self, template: wording.Template, max_tokens: int, count_tokens: Callable[[str], int]) -> None:
        self._template, self._count, self.max_tokens = template, count_tokens, max_tokens
        self.entries: list[_Entry] = []
        self._begun: set[str] = set()
        self.used = 0
        self.truncated = False

    def shows(self, section: str) -> bool:
        return section in self._template.sections

    def text(self, *more: _Entry) -> str:
        lines: dict[str, list[str]] = {}
        for entry in (*self.entries, *more):
            if entry.line:
                lines.setdefault(entry.section, []).append(entry.line)
        lines.get("turns", []).reverse()
        return self._template.render(lines)

    def size_with(self, entry: _Entry) -> int:
        if entry.section in self._begun:
            return self.used + self._count(entry.line + "\n")
        return self._count(self.text(entry))

    def add(self, entry: _Entry, ceiling: int | None = None) -> bool:
        size = self.size_with(entry) if entry.line else self.used
        if size > (self.max_tokens if ceiling is None else ceiling):
            return False
        self.entries.append(entry)
        self.used = size
        if entry.line:
            self._begun.add(entry.section)
        return True

    def add_in_order(self, section: str, memories: list[Memory]) -> bool:
        """All or none, dated and oldest first: a model settles at a glance what we could not."""
        shown = {memory.id for memory in self.memories("constraints", "memories")}
        count, used, begun = len(self.entries), self.used, set(self._begun)
        wanted = sorted((memory for memory in memories if memory.id not in shown), key=wording.last_said)
        if all(self.add(_Entry(section, wording.memory_line(memory), memory)) for memory in wanted):
            return True
        self.entries, self.used, self._begun = self.entries[:count], used, begun
        return False

    def add_cut(self, section: str, memory: Memory, line: Callable[[Memory], str], ceiling: int) -> bool:
        """Add as much of the text's beginning as fits."""

        def entry(length: int) -> _Entry:
            cut = memory.model_copy(update={"text": memory.text[:length].rstrip() + "…"})
            return _Entry(section, line(cut), cut)

        lengths = range(_SHORTEST_CUT, min(len(memory.text), ceiling * _MOST_CHARACTERS_PER_TOKEN))
        fitting = bisect_left(lengths, True, key=lambda length: self.size_with(entry(length)) > ceiling)
        self.truncated = True
        return fitting > 0 and self.add(entry(lengths[fitting - 1]), ceiling)

    def memories(self, *sections: str) -> list[Memory]:
        return [entry.memory for entry in self.entries if entry.memory and entry.section in sections]

    def finish(self) -> Context:
        # A tokenizer's count of the whole may exceed the sum of its counts of the lines.
        while self.entries and self._count(self.text()) > self.max_tokens:
            self.entries.pop()
            self.truncated = True
        text = self.text()
        return Context(
            text=text,
            memories=self.memories("constraints", "memories"),
            messages=[{"role": turn.role or "user", "content": turn.text} for turn in self.memories("turns")[::-1]],
            truncated=self.truncated,
            tokens=self._count(text) if text else 0,
        )


def pack(
    parts: ContextParts,
    max_tokens: int,
    template: str | wording.Template | None = None,
    count_tokens: Callable[[str], int] | None = None,
) -> Context:
    """The block is empty if nothing is known, or if not even one line fits."""
    template = wording.DEFAULT_TEMPLATE if template is None else template
    layout = wording.Template(template) if isinstance(template, str) else template
    block = _Block(layout, max_tokens, count_tokens or estimate_tokens)
    rivals = {memory.id: memory for memory in parts.rivals}
    _add_constraints(block, parts.constraints if block.shows("constraints") else [], rivals)
    block.add(_Entry("instruction", wording.INSTRUCTION))
    room = max_tokens - block.used
    working = [_Entry("working", wording.working_line(*item)) for item in parts.working.items()]
    working = _add_each(block, working if block.shows("working") else [], block.used + int(room * _WORKING_SHARE))
    turns = parts.turns[::-1] if block.shows("turns") else []
    turns = _add_turns(block, turns, block.used + int(room * _TURNS_SHARE) if parts.hits else max_tokens)
    if block.shows("memories"):
        _add_memories(block, parts.hits, rivals)
    working = _add_each(block, working, max_tokens)
    turns = _add_turns(block, turns, max_tokens)
    block.truncated |= bool(working or turns)
    return block.finish()


def _plain(memory: Memory) -> tuple[str | None, str]:
    return memory.speaker, "".join(filter(str.isalnum, wording.own_words(memory).casefold()))


def _add_each(block: _Block, entries: list[_Entry], ceiling: int) -> list[_Entry]:
    """Returns those that did not fit."""
    return [entry for entry in entries if not block.add(entry, ceiling)]


def _rivals_of(memory: Memory, rivals: Mapping[str, Memory]) -> list[Memory]:
    found = [rivals[target] for target in memory.linked("conflicts_with") if target in rivals]
    return sorted(found, key=wording.last_said)[-_MOST_RIVALS:]


def _add_constraints(block: _Block, constraints: list[Memory], rivals: Mapping[str, Memory]) -> None:
    # Never cut: half a constraint may say the opposite.
    shown = set[str]()
    for line, memory in {wording.constraint_line(memory): memory for memory in constraints}.items():
        if (others := _rivals_of(memory, rivals)) and block.add_in_order("constraints", [memory, *others]):
            shown.update(other.id for other in others)
        elif memory.id not in shown:
            block.truncated |= not block.add(_Entry("constraints", line, memory))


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


def _add_memories(block: _Block, hits: list[Hit], rivals: Mapping[str, Memory]) -> None:
    shown = block.memories("constraints", "turns")
    ids = {memory.id for memory in shown}
    said = {_plain(memory) for memory in shown}
    in_turns = {(turn.user_id, event_id) for turn in block.memories("turns") for event_id in turn.event_ids}
    for hit in hits:
        words = _plain(hit)
        if hit.id in ids or words in said or any((hit.user_id, event_id) in in_turns for event_id in hit.event_ids):
            continue
        said.add(words)
        # A pattern quotes its turns.
        ids.update(hit.evidence)
        if others := _rivals_of(hit, rivals):
            if block.add_in_order("memories", [hit, *others]):
                said.update(map(_plain, others))
                continue
            block.truncated = True
        if not hit.outdated and not block.add(_Entry("memories", wording.memory_line(hit), hit)):
            block.truncated = True
            if hit.kind == "episode" and not block.memories("memories"):
                block.add_cut("memories", hit, wording.memory_line, block.max_tokens)
