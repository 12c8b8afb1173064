"""The reader may make several constraints of one sentence. "so I avoid satay" is no line by itself."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from nightfold.language.cues import count_cues
from nightfold.query.lineup import View
from nightfold.query.mirror import Mirror
from nightfold.query.passages import Span, span_of
from nightfold.query.template import own_words
from nightfold.query.urgency import urgency_of
from nightfold.schemas.memories import Memory

_JOINT = re.compile(r"[ ,;:，、；：–—-]*(?:[^\W\d]{1,8} )?")
_STOPS = tuple(".!?。！？")


def main_clauses(view: View, constraints: Mapping[int, Memory]) -> dict[int, Memory]:
    """By row, the facts that end where a constraint such as "due to my asthma" begins."""
    mirror, found = view.mirror, {}
    for row, constraint in constraints.items():
        turn, span = mirror.columns.turn.item(row), span_of(constraint)
        if span and mirror.body(turn) and count_cues("dependent", own_words(constraint), constraint.language):
            said = mirror.memory(turn).text
            for other in filter(view.allows, mirror.facts_of.get(turn, ())):
                fact = mirror.memory(other)
                if len(fact.sources) == 1 == len(constraint.sources) and _adjoin(said, span_of(fact), span):
                    found[other] = fact
    return found


def joined(mirror: Mirror, facts: Mapping[int, Memory]) -> dict[int, Memory]:
    """By row. Of adjoining clauses only the most urgent is left, with the words of all, and their ids as evidence."""
    by_turn = defaultdict[int, list[tuple[Span, int]]](list)
    for row, fact in facts.items():
        # One that was said again has another date, and perhaps another turn's words.
        if len(fact.sources) == 1 and (span := span_of(fact)) and mirror.body(turn := mirror.columns.turn.item(row)):
            by_turn[turn].append((span, row))
    whole = dict(facts)
    for turn, clauses in by_turn.items():
        said = mirror.memory(turn).text if len(clauses) > 1 else ""
        verbatim = [(span, row) for span, row in sorted(clauses) if said[slice(*span)] == own_words(facts[row])]
        for (start, end), rows in _runs(said, verbatim):
            lead = max(rows, key=lambda row: (facts[row].type == "user_constraint", urgency_of(facts[row])))
            parts = [whole.pop(row) for row in rows]
            links = [link for part in parts for link in part.links]
            update = {"text": said[start:end], "links": links, "evidence": [part.id for part in parts]}
            whole[lead] = facts[lead].model_copy(update=update)
    return whole


def _runs(said: str, clauses: list[tuple[Span, int]]) -> Iterator[tuple[Span, list[int]]]:
    runs: list[tuple[Span, list[int]]] = []
    for (start, end), row in clauses:
        if runs and _adjoin(said, runs[-1][0], (start, end)):
            (first, _), rows = runs.pop()
            runs.append(((first, end), [*rows, row]))
        else:
            runs.append(((start, end), [row]))
    return (run for run in runs if len(run[1]) > 1)


def _adjoin(said: str, earlier: Span | None, later: Span) -> bool:
    if earlier is None or earlier[1] > later[0] or said.endswith(_STOPS, 0, earlier[1]):
        return False
    return bool(_JOINT.fullmatch(said, earlier[1], later[0]))
