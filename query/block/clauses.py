"""Constraints as whole statements. The reader marks clauses, and "it makes my tongue swell" is no line by itself."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nightfold.language.cues import Cue, count_cues, opens_with
from nightfold.language.cuts import FORGOTTEN
from nightfold.query.block.lines import View
from nightfold.query.block.passages import Span, sentences_around, span_of
from nightfold.query.block.severity import Severity, severity_of
from nightfold.query.block.template import own_words
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Memory

_JOINT = re.compile(r"[ ,;:，、；：–—-]*(?:[^\W\d]{1,8} )?")
_STOPS = tuple(".!?。！？")
_ASKING = re.compile("[?？]")
_LONGEST_ADDITION = 120


class _Clause(NamedTuple):
    span: Span
    row: int
    fact: Memory


def statements(view: View, constraints: Mapping[int, Memory]) -> dict[int, Memory]:
    """By row. Of adjoining clauses only the most urgent is left, with the words of all, and their ids as evidence."""
    mirror, whole = view.mirror, dict(constraints)
    for turn in filter(view.allows, {mirror.columns.turn.item(row) for row in constraints}):
        said = mirror.memory(turn).text
        facts = ((row, constraints.get(row) or mirror.memory(row)) for row in mirror.facts_of.get(turn, ()))
        clauses = sorted(_Clause(span, row, fact) for row, fact in facts if (span := span_of(fact)))
        # One that was edited or reworded stands by itself.
        verbatim = [one for one in clauses if view.allows(one.row) and said[slice(*one.span)] == own_words(one.fact)]
        for run in _runs(said, verbatim):
            if stated := [clause for clause in run if clause.row in constraints]:
                lead = max(stated, key=lambda clause: severity_of(clause.fact))
                others = [clause.span for clause in clauses if clause not in run]
                start, end = _widened(said, (run[0].span[0], run[-1].span[1]), others, lead.fact)
                for clause in stated:
                    del whole[clause.row]
                whole[lead.row] = _worded(lead.fact, [clause.fact for clause in run], said[start:end].strip())
    return whole


def _worded(lead: Memory, parts: list[Memory], text: str) -> Memory:
    if text == own_words(lead):
        return lead
    links = [link for part in parts for link in part.links]
    return lead.model_copy(update={"text": text, "links": links, "evidence": [part.id for part in parts]})


def _runs(said: str, clauses: list[_Clause]) -> list[list[_Clause]]:
    runs: list[list[_Clause]] = []
    for clause in clauses:
        if runs and _continues(said, runs[-1][-1], clause):
            runs[-1].append(clause)
        else:
            runs.append([clause])
    return runs


def _continues(said: str, earlier: _Clause, later: _Clause) -> bool:
    """A constraint goes on from another, and from any fact if it begins like "due to my asthma"."""
    end, start, fact = earlier.span[1], later.span[0], later.fact
    if end > start or said.endswith(_STOPS, 0, end) or not _JOINT.fullmatch(said, end, start):
        return False
    is_dependent = opens_with(Cue.DEPENDENT, own_words(fact), fact.language)
    return fact.type == MemoryType.USER_CONSTRAINT and (earlier.fact.type == fact.type or is_dependent)


def _widened(said: str, span: Span, others: list[Span], constraint: Memory) -> Span:
    """A need gets the rest of its sentence, which may name the food. A rule does not: the rest is that day's task."""
    if (severity := severity_of(constraint)) == Severity.RULE:
        return span

    def is_spare(start: int, end: int) -> bool:
        words = said[start:end]
        if len(words) > _LONGEST_ADDITION or FORGOTTEN in words or any(a < end and b > start for a, b in others):
            return False
        return not (_ASKING.search(words) or count_cues(Cue.ASKS_ADVICE, words, constraint.language))

    (start, end), (first, last) = span, sentences_around(said, span)
    stands_alone = severity != Severity.ALLERGY and opens_with(Cue.FIRST_PERSON, said[start:end], constraint.language)
    return first if is_spare(first, start) and not stands_alone else start, last if is_spare(end, last) else end
