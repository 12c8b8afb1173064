"""Runs the finders over a text, and replaces what they find with a mark."""

import re
from collections.abc import Callable, Iterable

from nightfold.language.cuts import Span
from nightfold.language.redaction.answers import asked_secrets, by_question
from nightfold.language.redaction.labels import by_label
from nightfold.language.redaction.shapes import by_shape
from nightfold.language.redaction.values import REDACTED
from nightfold.language.redaction.words import LabelKind, fold

LEFT_OUT = "[private]"

# One that is never closed runs to the end.
_PRIVATE = re.compile(r"<private\b[^<>]{0,100}>.*?(?:</private\s*>|\Z)", re.IGNORECASE | re.DOTALL)
_MOST_PASSES = 16


def redact(text: str) -> str:
    """The text with each secret, and each `<private>` passage, replaced by a mark. A second pass changes nothing."""
    return _settled(text, _stated)


def redact_answer(question: str, answer: str) -> str:
    """The answer without the secret that the turn before asked for. A second pass changes nothing."""
    asked = asked_secrets(question)
    if not asked:
        return answer
    return _settled(answer, lambda text, folded: (*_stated(text, folded), *by_question(asked, text, folded)))


def asks_for_secret(question: str) -> bool:
    """Whether a bare answer to it could be a credential."""
    return any(
        secret.is_direct and secret.label.kind not in (LabelKind.KEYS, LabelKind.CARDS)
        for secret in asked_secrets(question)
    )


def _stated(text: str, folded: str) -> Iterable[Span]:
    return *by_shape(text, folded), *by_label(text, folded)


def _settled(text: str, find: Callable[[str, str], Iterable[Span]]) -> str:
    """Blanking one secret can bring another within a label's reach, so it is repeated until nothing changes."""
    for _ in range(_MOST_PASSES):
        shown = _PRIVATE.sub(LEFT_OUT, text) if "<" in text else text
        cleaned = _blanked(shown, find(shown, fold(shown)))
        if cleaned == text:
            return text
        text = cleaned
    # Only a text built to uncover one secret in each pass gets here, and it would take quadratic time.
    return REDACTED


def _blanked(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + text[done:]
