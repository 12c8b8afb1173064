"""Secrets that only the turns before give away: an answer to a question, or a password that is said back."""

import re
import threading
from collections.abc import Iterator
from typing import NamedTuple

from cachetools import LRUCache

from nightfold.language.redaction import REDACTED, asks_for_secret, redact_answer
from nightfold.schemas.base import Scope
from nightfold.schemas.content import read_content
from nightfold.schemas.events import Event

_CONVERSATIONS, _LONGEST_QUESTION = 10_000, 1000
_ECHOED_FOR_TURNS, _MOST_SECRETS = 6, 20
# An ordinary word or a year may well come again in its ordinary sense.
_TELLING = re.compile(r"(?=.*[\d!#$%&*+@^~_])(?!(?:19|20)\d\d$).{4,200}")


class _Recent(NamedTuple):
    question: str
    secrets: dict[str, int]
    """With the number of turns for which each is still looked for."""


class RecentSecrets:
    """In this process's memory alone: the worker never sees what was cut."""

    def __init__(self) -> None:
        self._recent: LRUCache[tuple[Scope, str | None], _Recent] = LRUCache(_CONVERSATIONS)
        self._lock = threading.Lock()

    def redact(self, given: Event, cleaned: Event) -> None:
        conversation = given.scope, given.session_id
        with self._lock:
            question, secrets = self._recent.pop(conversation, _Recent("", {}))
        parts = read_content(cleaned.content)
        speech, other = (_without(secrets, "\n".join(texts)) for texts in (parts.speech, parts.other))
        speech = redact_answer(question, speech) if question else speech
        cleaned.content = [speech, {"type": "tool_result", "content": other}] if other else speech
        secrets = {secret: turns - 1 for secret, turns in secrets.items() if turns > 1}
        if REDACTED in speech:
            found = filter(
                _TELLING.fullmatch, _cut_from("\n".join(filter(None, read_content(given.content).speech)), speech)
            )
            secrets = dict(list((secrets | dict.fromkeys(found, _ECHOED_FOR_TURNS)).items())[-_MOST_SECRETS:])
        question = speech[-_LONGEST_QUESTION:] if asks_for_secret(speech) else ""
        if question or secrets:
            with self._lock:
                self._recent[conversation] = _Recent(question, secrets)


def _without(secrets: dict[str, int], text: str) -> str:
    for secret in sorted((secret for secret in secrets if secret in text), key=len, reverse=True):
        text = re.sub(f"(?<![a-zA-Z0-9]){re.escape(secret)}(?![a-zA-Z0-9])", REDACTED, text)
    return text


def _cut_from(original: str, redacted: str) -> Iterator[str]:
    """What the marks stand for, as far as the two texts line up."""
    first, *rest = redacted.split(REDACTED)
    start = len(first) if original.startswith(first) else len(original)
    for piece in rest[:_MOST_SECRETS]:
        if (end := original.find(piece, start + 1) if piece else len(original)) < 0:
            return
        yield original[start:end]
        start = end + len(piece)
