"""Text to search terms. Memories and queries pass through the same function, whichever store holds them."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any

import Stemmer

from nightfold.language.detect import HAN, KANA_AND_HANGUL, detect
from nightfold.language.lexicon import lexicons

# Stores record it. Raise it with any change to the terms that a text yields, in the lexicons too.
VERSION = 1

# Names and loan words cross languages, so every word also gets this language's stem.
_COMMON_LANGUAGE = "en"
_LONGEST_TERM = 64
_SHORTEST_PART = 3
_UNSPACED = f"{HAN}{KANA_AND_HANGUL}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# `\w` leaves out the vowel signs of Indic scripts.
_PIECE = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])++"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_PIECE}(?:(?:[-./@:+']|_+){_PIECE})*(?:(?:\+\+|#)(?!\w))?)")
_JOINT = re.compile(r"[-./@:+_#]+")
_QUANTITY = re.compile(
    r"[^@]*'.*|\d{1,4}|\d+[.:/-]\d{1,2}|[\d.:]+-?[a-z]{1,2}|\d+(?:-[^\W\d]+)+|\d{1,4}(?:[./-]\d{1,2}){2}"
)
_CODE = re.compile(r"[\d_@]|\w\w\.\w+[./]\w")
_POSSESSIVE = re.compile(r"'s\b")
_ACCENT = re.compile("[\u0300-\u036f]")
# Normalizing sorts a letter's marks in quadratic time. Unicode's remedy is a joiner after every thirty (UAX #15).
_MANY_MARKS, _JOINER = re.compile(r"(?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){30}"), "\u034f"
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class _Language:
    def __init__(self, table: dict[str, Any]) -> None:
        self.stop_words = frozenset(table.get("stop_words", "").casefold().split())
        self.letters = frozenset(table.get("letters", ""))
        self._lemmas = {
            form: lemma for lemma, forms in table.get("lemmas", {}).items() for form in forms.casefold().split()
        }
        # A stemmer keeps state between calls.
        self._lock = threading.Lock()
        self._stemmer = Stemmer.Stemmer(table["stemmer"], 0)
        parts = frozenset(table.get("compound_parts", "").casefold().translate(_UMLAUTS).split())
        endings: list[str] = table.get("compound_endings", [""])
        # Each way to write a known part within a compound, and that part. The earlier ending wins.
        self._parts = {part + ending: part for ending in reversed(endings) for part in parts}

    def stem(self, word: str) -> str:
        with self._lock:
            return str(self._stemmer.stemWord(self._lemmas.get(word, word)))

    def split(self, word: str) -> list[str]:
        """The parts of a compound. One known part is enough, as long as the rest could be a word too."""
        best, most = [], 0
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1) if self._parts else ():
            halves = word[:cut], word[cut:]
            if self._parts.keys().isdisjoint(halves):
                continue
            known = [self._parts.get(half, "") for half in halves]
            letters = sum(map(len, known))
            if letters > most and (all(known) or (letters > _SHORTEST_PART and min(map(len, halves)) > _SHORTEST_PART)):
                best, most = [part or half for part, half in zip(known, halves, strict=True)], letters
        return [piece for part in best for piece in (part, *self.split(part))]


@cache
def _languages() -> dict[str, _Language]:
    tables = {code: found.get("analyzer", {}) for code, found in lexicons().items()}
    return {code: _Language(table) for code, table in tables.items() if "stemmer" in table}


@cache
def _unspaced_stop_words() -> re.Pattern[str]:
    tables = [found.get("analyzer", {}) for found in lexicons().values()]
    words = [word for table in tables if "stemmer" not in table for word in table.get("stop_words", "").split()]
    return re.compile("|".join(sorted(words, key=len, reverse=True)))


def analyze(text: str) -> list[str]:
    """Stems, the parts of compounds, whole identifiers, and the characters and pairs of scripts without spaces."""
    language = detect(text)
    terms: list[str] = []
    for run, token in _TOKEN.findall(_normalized(text)):
        terms += _characters_and_pairs(run) if run else _token_terms(token, language)
    return terms


def identifiers(text: str) -> list[str]:
    """The terms that name one thing exactly: order numbers, error codes, addresses. Years and amounts do not."""
    return [_bounded(token) for _, token in _TOKEN.findall(_normalized(text)) if _is_identifier(token)]


def _normalized(text: str) -> str:
    text = text if text.isascii() else _MANY_MARKS.sub(rf"\g<0>{_JOINER}", text)
    return _POSSESSIVE.sub("", unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


def _is_identifier(token: str) -> bool:
    return len(token) > _SHORTEST_PART and bool(_CODE.search(token)) and not _QUANTITY.fullmatch(token)


def _bounded(term: str) -> str:
    return term if len(term) <= _LONGEST_TERM else blake2b(term.encode(), digest_size=16).hexdigest()


def _characters_and_pairs(run: str) -> list[str]:
    terms: list[str] = []
    for piece in _unspaced_stop_words().split(run):
        terms += piece
        terms += (piece[start : start + 2] for start in range(len(piece) - 1))
    return terms


def _token_terms(token: str, language: str | None) -> tuple[str, ...]:
    words = [token] if token.isalpha() else _JOINT.split(token)
    terms = tuple(term for word in words if word for term in _word_terms(_bounded(word), language))
    is_whole_a_term = len(words) > 1 and (_CODE.search(token) or "." in token or not words[-1])
    return (_bounded(token), *terms) if is_whole_a_term else terms


@lru_cache(maxsize=32_768)
def _word_terms(word: str, language: str | None) -> tuple[str, ...]:
    known = _languages()
    if any(word in known[code].stop_words for code in (_COMMON_LANGUAGE, language) if code in known):
        return ()
    if "'" in word:
        pieces = [piece for piece in word.split("'") if len(piece) >= _SHORTEST_PART] or word.split("'")[:1]
        return tuple(term for piece in pieces for term in _word_terms(piece, language))
    if any(map(str.isdigit, word)):
        return (word,)
    spelled_out = _unaccented(word.translate(_UMLAUTS))
    terms = [known[_COMMON_LANGUAGE].stem(spelling) for spelling in (spelled_out, _unaccented(word))]
    for code, rules in known.items():
        if code != _COMMON_LANGUAGE and (language not in known or language == code or rules.letters & set(word)):
            terms += map(rules.stem, (spelled_out, *rules.split(spelled_out)))
    return tuple(dict.fromkeys(filter(None, terms)))


def _unaccented(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
