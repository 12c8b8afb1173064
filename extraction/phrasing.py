"""Makes a span stand on its own, in nothing but words that were said."""

import re
from functools import lru_cache

from nightfold.extraction.masking import without_envelopes
from nightfold.extraction.spans import whole_words
from nightfold.extraction.turn import Turn
from nightfold.extraction.windows import Place
from nightfold.language.analyzer import analyze
from nightfold.language.cues import addressed, capitalised
from nightfold.language.redaction import REDACTED

_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=\w))+[.!?。！？]*")
_LONGEST_QUESTION, _LONGEST_MENTION = 200, 80
_REACH = 2000
_REST_OF_URL = re.compile(r"[!-~]{0,500}[\w/]", re.ASCII)
_REST_OF_LIST = re.compile(r"(?:, \w+){0,20},? (?:and|or|und|oder|et|ou|en|[yeoi]) \w+(?=[.,;!?]|$)")
_IN_A_LIST = re.compile(r"\w, \w+$")
_SECRET = re.compile(rf"[ :=/：]{{0,3}}{re.escape(REDACTED)}")
_STOPS = ".!。！"
_PAIRS = list(zip('"“(（《「«', '"”)）》」»', strict=True))


def completed(text: str, place: Place) -> Place:
    """With the rest of its last URL, list or secret, the quote or bracket it leaves open, and its full stop."""
    start, end = place
    if "://" in "".join(text[start:end].split()[-1:]) and (rest := _REST_OF_URL.match(text, end)):
        end = rest.end()
    if _IN_A_LIST.search(text[max(start, end - _LONGEST_MENTION) : end]) and (rest := _REST_OF_LIST.match(text, end)):
        end = rest.end()
    if secret := _SECRET.match(text, end):
        end = secret.end()
    for opening, closing in _PAIRS:
        words = text[start:end]
        is_open = words.count(opening) % 2 if opening == closing else words.count(opening) > words.count(closing)
        if is_open and (found := text.find(closing, end, end + _LONGEST_MENTION)) >= 0:
            end = found + 1
    return start, end + (text[end : end + 1] in tuple(_STOPS) and text[end + 1 : end + 2] not in tuple(_STOPS))


def question_before(turn: Turn) -> str | None:
    """The last question of the turn before. An assistant may also ask without a question mark."""
    return _last_question(turn.before.text, turn.before.by_assistant) if turn.before else None


@lru_cache(maxsize=1)  # Each fact of a turn may ask.
def _last_question(text: str, by_assistant: bool) -> str | None:
    sentences = [found.strip() for found in _SENTENCE.findall(without_envelopes(text)[-_REACH:])]
    sentences = [sentence for sentence in sentences if any(map(str.isalpha, sentence))]
    asked = [sentence for sentence in sentences if "?" in sentence or "？" in sentence]
    asked = asked or (sentences if by_assistant else [])
    return asked[-1] if asked and len(asked[-1]) <= _LONGEST_QUESTION else None


def sentence_naming_someone(text: str, end: int) -> str | None:
    """The one that ends here, if it has a name in it. A need with no subject may be that person's."""
    sentence = "".join(_SENTENCE.findall(text[max(end - _LONGEST_QUESTION, 0) : end].rstrip())[-1:]).strip()
    return sentence if sentence.endswith(tuple(_STOPS)) and capitalised(sentence) else None


def words_at(turn: Turn, place: Place) -> str | None:
    """What a mention says. Nothing, if that is only a pronoun, or the name by which someone is addressed."""
    text, (start, end) = turn.text, place
    if start < 0 and turn.before:
        text = turn.before.text
        start, end = start + len(text) + 1, end + len(text) + 1
    words = text[slice(*whole_words(text, start, end))].strip(_STOPS + "?？")
    around = text[max(start - _REACH, 0) : end + _REACH]
    return words if len(words) <= _LONGEST_MENTION and analyze(words) and words not in addressed(around) else None


def subject_of(mention: str) -> str:
    """ "My sister Maren" and "sister Maren" are one subject."""
    return " ".join(word for word in mention.casefold().split() if analyze(word)) or mention.casefold()


def standing_alone(words: str, lead: str | None, speaker: str | None) -> str:
    text = f"({lead}) {words}" if lead else words
    return f"{speaker}: {text}" if speaker else text
