"""A second opinion on the best results, from a model that reads the query and each text together."""

import math
import re
from collections.abc import Sequence

from nightfold.language.encoders.base import Reranker
from nightfold.query.columns import EPISODE
from nightfold.query.excerpts import excerpt
from nightfold.query.question import Question
from nightfold.query.selection import Result
from nightfold.schemas.memories import Memory

RERANKED = 30
# If one of the first few is in another language, the model would bury it.
_DECIDING = 10
_PASSAGE_CHARACTERS, _LEAD_CHARACTERS = 600, 300
_QUESTION = re.compile(r"[^.!?。！？]*[?？]")


def rerank(results: Sequence[Result], question: Question, model: Reranker, weight: float) -> None:
    """Change the evidence of these results, which come best first. Nothing changes for a language it cannot read."""
    read = [_with_lead(result) for result in results[:RERANKED]]
    languages = {question.language, *(memory.language for memory, _ in read[:_DECIDING])}
    if model.languages is not None and not _reads(model.languages, languages, question):
        return
    logits = model.scores(question.text, [_passage(memory, lead, question) for memory, lead in read]).tolist()
    for place, result in enumerate(results):
        logit = logits[place] if place < len(logits) else min(logits)
        result.signals["rerank"] = math.exp(weight * logit)
        result.evidence *= result.signals["rerank"]


def _reads(known: frozenset[str], languages: set[str | None], question: Question) -> bool:
    """None is a bare name or an unknown language, which the other texts tell apart."""
    named = {language for language in languages if language}
    return bool(named) and named <= known and (question.language is not None or question.text.isascii())


def _with_lead(result: Result) -> tuple[Memory, Memory | None]:
    mirror = result.mirror
    with mirror.lock:
        columns = mirror.columns
        in_dialogue = (
            columns.kind[result.unit] == EPISODE and mirror.conversations.dialogues[columns.conversation[result.unit]]
        )
        before = int(columns.previous[result.unit]) if in_dialogue else 0
        # It may have been forgotten since it was ranked.
        said = Memory.model_validate_json(mirror.body(result.unit) or result.body)
        return said, mirror.memory(before) if before else None


def _passage(memory: Memory, lead: Memory | None, question: Question) -> str:
    text = _said(memory, excerpt(memory.text, question.terms, _PASSAGE_CHARACTERS))
    # Only the questions of the turn before: with all of it, a mere "Nice!" would be scored for what it answers.
    asked = _QUESTION.findall(lead.text[-_LEAD_CHARACTERS:])[-2:] if lead else []
    return f"{_said(lead, ''.join(asked).strip())} {text}" if lead and asked else text


def _said(memory: Memory, text: str) -> str:
    return f"{memory.speaker}: {text}" if memory.speaker else text
