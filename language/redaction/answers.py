"""Secrets that are known by the turn before: "What is your password?" … "hunter2!"."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

from nightfold.language.cuts import Span
from nightfold.language.redaction.labels import WORDY, in_context, is_counted
from nightfold.language.redaction.values import Form, Piece, fits, is_year, pieces, plain_secret, whole
from nightfold.language.redaction.words import Label, LabelKind, Words, fold, labels, listed, role

# A question stands at the end of its turn, and the answer at the start of the next.
_END_OF_QUESTION, _START_OF_ANSWER = 400, 26
_SENTENCE = re.compile(r"(?:[^.!?\n。！？]|\.(?=\S))+[.!?。！？]*")
_ASKED: dict[LabelKind, LabelKind] = {
    LabelKind.VAGUE_CODES: LabelKind.PINS,
    LabelKind.VAGUE_PASSWORDS: LabelKind.PASSWORDS,
    LabelKind.LOGINS: LabelKind.PASSWORDS,
}


class AskedSecret(NamedTuple):
    label: Label
    is_direct: bool
    """It asks for the secret itself, not whether it was reset."""


def asked_secrets(question: str) -> list[AskedSecret]:
    """The secrets that the end of a turn asks for, or asks about."""
    found: list[AskedSecret] = []
    for sentence in map(str.strip, _SENTENCE.findall(question[-_END_OF_QUESTION:])):
        folded = fold(sentence)
        named = [label for label in labels(sentence, folded) if in_context(label, folded)]
        is_question = folded.endswith(("?", "？", ":"))
        if not named and is_question and listed(Words.INNOCENT, Words.ABOUT).search(folded):
            found.clear()
        elif is_question or not listed(Words.WARNINGS).search(folded):
            asks = listed(Words.ASKS).search(folded) or (is_question and len(folded) < 20 and folded.count(" ") < 3)
            is_direct = bool(asks) and not listed(Words.ABOUT).search(folded)
            found += [AskedSecret(label, is_direct) for label in named]
    is_asking = re.search("[?？]|:\\s*$", question[-_END_OF_QUESTION:]) or listed(Words.ASKS).search(
        fold(question[-200:])
    )
    return found if is_asking else []


def by_question(asked: list[AskedSecret], text: str, folded: str) -> Iterator[Span]:
    answer: list[Piece] = []
    for line in islice(re.finditer(r"(?:^|(?<=[\n。！？；]))[^\n。！？；]", text[:_END_OF_QUESTION]), 4):
        answer += islice(pieces(text, folded, line.start()), _START_OF_ANSWER - len(answer))
    for secret in asked:
        spans = list(_evident(secret, answer, folded))
        if not spans and secret.is_direct and secret.label.kind in (*WORDY, LabelKind.VAGUE_PASSWORDS):
            spans = list(_plain(secret.label, answer))
        yield from spans


def _evident(secret: AskedSecret, answer: list[Piece], folded: str) -> Iterator[Span]:
    kind = _ASKED.get(secret.label.kind, secret.label.kind)
    is_short = len(answer) <= 6
    for place, piece in enumerate(answer):
        before = answer[max(place - 3, 0) : place]
        if any(listed(Words.INNOCENT).search(other.folded) for other in before) or is_counted(piece, folded):
            continue
        last = role(before[-1].folded, secret.label.language) if before else None
        # "Do" names a place in Polish, but not in "let's do …".
        is_place = (
            last == Words.PLACES and not before[-1].mark and not listed(Words.GRAMMAR).fullmatch(before[-1].folded)
        )
        if is_place or (is_year(piece) and not secret.is_direct):
            continue
        is_stated = secret.is_direct and (is_short or not place or last == Words.LINKS)
        is_quoted = is_stated and piece.form == Form.QUOTED and kind in WORDY and not piece.is_blanked
        may_be = (is_stated or len(piece.text) >= 4) and (secret.is_direct or is_short)
        if is_quoted or (may_be and fits(piece, kind, is_stated=is_stated)):
            yield whole(piece, folded)


def _plain(label: Label, answer: list[Piece]) -> Iterator[Span]:
    """After "sure, it's", the words that end the answer or its first clause."""
    said = list(dropwhile(_is_filler, answer))
    if span := plain_secret(said, label.kind, label.language, ""):
        last, *rest = (piece for piece in said if piece.end >= span[1])
        is_spelled = listed(Words.SPELLING).search(" ".join(piece.folded for piece in rest))
        if last.mark or is_spelled or all(map(_is_filler, rest)):
            yield span


def _is_filler(piece: Piece) -> bool:
    is_wordless = not any(map(str.isalnum, piece.text))
    return is_wordless or bool(listed(Words.FILLERS, Words.LINKS).fullmatch(piece.folded.rstrip("!")))
