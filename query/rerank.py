"""A second opinion on the best results, from a model that reads the query and each text together."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from nightfold.language.encoders.base import Reranker
from nightfold.query.columns import EPISODE
from nightfold.query.excerpts import excerpt
from nightfold.query.question import Question
from nightfold.query.selection import Result
from nightfold.schemas.memories import Memory

RERANKED = 40
# If one of the first few is in another language, the model would bury it.
_DECIDING = 10
_PASSAGE_CHARACTERS, _LEAD_CHARACTERS = 600, 300
# An answer is often spread over two turns, so each has at least its neighbour's logit, less this.
_NEXT_DOOR = 4
_QUESTION = re.compile(r"[^.!?。！？]*[?？]")


class _Read(NamedTuple):
    said: Memory
    lead: Memory | None
    """The turn before, in a dialogue."""


def rerank(results: Sequence[Result], question: Question, default: Reranker, weight: float) -> None:
    """Change the evidence of these results, which come best first. Nothing changes if no model reads their language."""
    read = [_with_lead(result) for result in results[:RERANKED]]
    languages = {question.language, *(memory.language for memory, _ in read[:_DECIDING])}
    is_read = default.languages is None or _reads(default.languages, languages, question)
    if (model := default if is_read else default.for_other_languages()) is None:
        return
    passages = [_passage(memory, lead, question) for memory, lead in read]
    # Several facts of one turn are read once.
    distinct = list(dict.fromkeys(passages))
    scores = dict(zip(distinct, model.scores(question.text, distinct).tolist(), strict=True))
    logits = _shared_with_neighbours(read, [scores[passage] for passage in passages])
    for place, result in enumerate(results):
        logit = logits[place] if place < len(logits) else min(logits)
        result.signals["rerank"] = math.exp(weight * logit)
        result.evidence *= result.signals["rerank"]


def _shared_with_neighbours(read: list[_Read], logits: list[float]) -> list[float]:
    own = {said.id: logit for (said, _), logit in zip(read, logits, strict=True)}
    shared = dict(own)
    for said, lead in read:
        if lead and lead.id in own:
            shared[said.id] = max(shared[said.id], own[lead.id] - _NEXT_DOOR)
            shared[lead.id] = max(shared[lead.id], own[said.id] - _NEXT_DOOR)
    return [shared[said.id] for said, _ in read]


def _reads(known: frozenset[str], languages: set[str | None], question: Question) -> bool:
    """None is a bare name or an unknown language, which the other texts tell apart."""
    named = {language for language in languages if language}
    return bool(named) and named <= known and (question.language is not None or question.text.isascii())


def _with_lead(result: Result) -> _Read:
    mirror = result.mirror
    with mirror.lock:
        columns = mirror.columns
        in_dialogue = (
            columns.kind[result.unit] == EPISODE and mirror.conversations.dialogues[columns.conversation[result.unit]]
        )
        before = int(columns.previous[result.unit]) if in_dialogue else 0
        # It may have been forgotten since it was ranked.
        said = Memory.model_validate_json(mirror.body(result.unit) or result.body)
        return _Read(said, mirror.memory(before) if before else None)


def _passage(memory: Memory, lead: Memory | None, question: Question) -> str:
    text = _said(memory, excerpt(memory.text, question.terms, _PASSAGE_CHARACTERS))
    # Only the questions of the turn before: with all of it, a mere "Nice!" would be scored for what it answers.
    asked = _QUESTION.findall(lead.text[-_LEAD_CHARACTERS:])[-2:] if lead else []
    return f"{_said(lead, ''.join(asked).strip())} {text}" if lead and asked else text


def _said(memory: Memory, text: str) -> str:
    return f"{memory.speaker}: {text}" if memory.speaker else text
