"""One language's lexicon, compiled: cuts a text into tokens and says what each of them is."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from threading import Lock
from typing import Any, NamedTuple

import Stemmer

from nightfold.language.detect import HAN
from nightfold.language.extraction.tokens import PEOPLE, Token
from nightfold.language.lexicon import lexicons

_LETTER = rf"[^\W{HAN}]"
_PIECE = re.compile(
    rf"(?P<han>[{HAN}]+)|\[REDACTED\]|[$€£¥#]?{_LETTER}+"
    rf"(?:(?:[-'’./@+&]|://|(?<=\d)[:,](?=\d)){_LETTER}+)*(?:\+\+|[#%€])?"
    rf"|(?<=[{HAN}]) +(?=[{HAN}])|(?<= )[-–]+(?= )|[.!?。！？…\n,;:，；：、—()（）@&=~～\0]"
)
_SIGNS = {
    **dict.fromkeys(".!。！…\n\0", "stop"),
    **dict.fromkeys("?？", "question"),
    **dict.fromkeys(",;，；—-–~～ ", "comma"),
    **dict.fromkeys(":：=", "colon"),
    **dict.fromkeys("()（）", "bracket"),
}
_SHAPES = re.compile(
    r"(?P<email>[^@]+@.+\..+)|(?P<day>\d\d?(?:st|nd|rd|th))|(?P<number>[$€£¥#+]?\d[\d.,:/-]*[^\W\d]{0,3}[%€]?)"
    r"|(?P<identifier>.*\d.*|.+://.+)"
)
# A word of these classes still says something by itself: "ate" is in the past, and it is eating.
_SOFT = frozenset({"aside", "reported", "retraction", "past", "comparison", "remember", "swap", "third"})
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}")
_NEVER_OWNED = "indefinite", "article", "preposition", "negation", "naming", "degree", "copula", "kind:number"
_AGENTS = {"kind:occupation", "role", "person"}
_ANSWER_CLASSES = "yes", "no"
_SHORTEST_COMPOUND_PART = 4
_LONGEST_WORD = 60


class Entry(NamedTuple):
    word: str
    lemma: str
    tags: frozenset[str]
    terms: tuple[str, ...]


class Rule(NamedTuple):
    """A way to state an attribute, filed under its head word."""

    attribute: str
    markers: frozenset[str]
    valued: bool
    anywhere: bool


class Vocabulary:
    def __init__(self, code: str, lexicon: dict[str, Any]) -> None:
        self.code = code
        self.lexicon = lexicon
        self.grammar: dict[str, Any] = lexicon["grammar"]
        self.spaced: bool = self.grammar.get("spaced", True)
        self.verb_last: bool = self.grammar.get("verb_last", False)
        self._stemmer = Stemmer.Stemmer(self.grammar["stemmer"]) if "stemmer" in self.grammar else None
        self._stemming = Lock()
        self._forms = _inverted(lexicon.get("forms", {}))
        self._contractions = _inverted(lexicon.get("contractions", {}))
        self._classes = _index((name, _listed(text)) for name, text in lexicon["words"].items())
        self._lemmas = _index((name, map(self._stem, words)) for name, words in self._content_words())
        self.rules: dict[str, list[Rule]] = defaultdict(list)
        known = {*self._classes, *self._forms, *self._forms.values(), *self._read_rules()}
        known.update(word for _, words in self._content_words() for word in words)
        self._known = known
        self._verbs = {*_listed(lexicon["lemmas"]["verb"])}
        self._longest = _longest_by_start(known)
        self._beginnings = {entry[:end] for entry in known for end, letter in enumerate(entry) if letter == " "}
        self.implied = self._related("implied")
        self.broader = self._related("broader")
        self.entry = lru_cache(maxsize=20_000)(self._entry)

    def tokens(self, text: str) -> list[Token]:
        words = list(self._words(text))
        tokens, place = [], 0
        while place < len(words):
            start, end, word = words[place]
            length = self._phrase_length(words, place) if word in self._beginnings else 1
            if length > 1:
                end, word = words[place + length - 1][1], " ".join(part[2] for part in words[place : place + length])
            tokens.append(Token(start, end, *self.entry(word)))
            place += length
            if len(tokens) > 1 and "possessive" in tokens[-2].tags and tokens[-1].has(*_NEVER_OWNED):
                # "My car's a Fiesta".
                tokens[-2].tags -= {"possessive"}
                tokens.insert(-1, Token(tokens[-2].start, tokens[-2].end, *self.entry(self.grammar["contracted"])))
        return tokens

    def _phrase_length(self, words: list[tuple[int, int, str]], place: int) -> int:
        phrase, length = words[place][2], 1
        for end in range(place + 1, len(words)):
            if phrase not in self._beginnings:
                break
            phrase += " " + words[end][2]
            length = end + 1 - place if phrase in self._known else length
        return length

    def _words(self, text: str) -> Iterator[tuple[int, int, str]]:
        for match in _PIECE.finditer(text):
            if match.lastgroup and not self.spaced:
                yield from self._segments(match[0], match.start())
                continue
            word = match[0].lower().replace("’", "'")
            if word in self._contractions:
                yield from ((*match.span(), part) for part in self._contractions[word].split())
            else:
                yield *match.span(), word

    def _segments(self, run: str, offset: int) -> Iterator[tuple[int, int, str]]:
        """The longest known word at each place; what lies between known words stays in one piece."""
        place = done = 0
        while place < len(run):
            lengths = range(min(self._longest.get(run[place], 0), len(run) - place), 0, -1)
            length = next((n for n in lengths if run[place : place + n] in self._known), 0)
            if length:
                if done < place:
                    yield offset + done, offset + place, run[done:place]
                done = place + length
                yield offset + place, offset + done, run[place:done]
            place += length or 1
        if done < len(run):
            yield offset + done, offset + len(run), run[done:]

    def _entry(self, word: str) -> Entry:
        if word not in self._classes and (sign := _SIGNS.get(word[0]) or (word == "[redacted]" and "secret")):
            return Entry(word, word, frozenset({sign}), ())
        if (plain := _DRAWN_OUT.sub(r"\1", word)) in self._classes:
            word = plain
        bare = word.removesuffix("'s") if "contracted" in self.grammar else word
        parts = self._parts(bare)
        tags = {*self._classes.get(word, ()), *self._lemmas.get(parts[-1], ())}
        if "verb" in tags and not tags.isdisjoint(_AGENTS) and word not in self._verbs:
            # "Manager" and "manage" share a stem.
            tags -= {"verb", "usage", "single"} if self._is_listed(bare) else _AGENTS
        function_word = not _SOFT.issuperset(self._classes.get(word, ()))
        if function_word:
            tags -= {*PEOPLE}  # "Nicht" has the stem of "Nichte".
        if " " in word and self._classes.get(last := word.rpartition(" ")[2], set()) & {"preposition"}:
            tags |= self._classes[last] & {"preposition", "to"}
        if shape := _SHAPES.fullmatch(parts[-1][:_LONGEST_WORD]):
            tags.add(f"kind:{shape.lastgroup}")
        if not function_word or "verb" in tags:
            tags.update(self._inflection(word, "verb" in tags))
        if bare != word:
            tags.add("possessive")
        if word in self._known or parts[-1] in self._lemmas:
            tags.add("known")
        silent = function_word and not any(tag.startswith("kind:") for tag in tags)
        return Entry(word, parts[-1], frozenset(tags), () if silent else self._terms(parts))

    def _is_listed(self, word: str) -> bool:
        return word in self._known or word.removesuffix("s") in self._known

    def _inflection(self, word: str, is_verb: bool) -> Iterator[str]:
        for name in "past", "gerund", "third_person", "quality":
            if name in self.grammar and re.fullmatch(self.grammar[name], word):
                yield name if is_verb else f"maybe_{name}"

    def _terms(self, parts: list[str]) -> tuple[str, ...]:
        if not self.spaced and not parts[0].isascii():
            return tuple(parts[0])
        return tuple(term for part in parts for term in part.split())

    def _parts(self, word: str) -> list[str]:
        """The lemma, or the lemmas of a compound's parts."""
        lemma = self._stem(word)
        if lemma in self._lemmas or lemma in self.rules or word in self._known or len(word) > _LONGEST_WORD:
            return [lemma]
        for pattern in self.grammar.get("conjugated", ()):
            if (match := re.fullmatch(pattern, word)) and "verb" in self._lemmas.get(stem := self._stem(match[1]), ()):
                return [stem]
        if "-" in word and word.replace("-", "").isalpha():
            return [self._stem(part) for part in word.split("-")]
        if self.grammar.get("compounds") and word.isalpha():
            for cut in range(_SHORTEST_COMPOUND_PART, len(word) - _SHORTEST_COMPOUND_PART):
                first, last = self._stem(word[:cut].removesuffix("s")), self._stem(word[cut:])
                if "favourite" in self._lemmas.get(first, ()) or self._ends_compounds(last):
                    return [first, last]
        return [lemma]

    def _ends_compounds(self, lemma: str) -> bool:
        classes = self._lemmas.get(lemma, set())
        return bool(classes & {"noun", "several", "kind:occupation"}) and "verb" not in classes

    def _stem(self, word: str) -> str:
        word = self._forms.get(word) or self._forms.get(word.removesuffix("s"), word)
        if self._stemmer is None or not word.replace(" ", "").isalpha():
            return word
        with self._stemming:
            stem: str = " ".join(self._stemmer.stemWords(word.split()))
        # A doubled letter is the commonest slip: "adress", "appartment".
        return re.sub(r"(.)\1", r"\1", stem) if len(stem) > 5 else stem

    def _content_words(self) -> Iterator[tuple[str, list[str]]]:
        yield from ((name, _listed(text)) for name, text in self.lexicon["lemmas"].items())
        yield from ((f"kind:{name}", _listed(text)) for name, text in self.lexicon["kinds"].items())
        for name, text in _product_names().items():
            yield f"kind:{name}", _listed(text)
            yield "product", _listed(text)

    def _read_rules(self) -> Iterator[str]:
        """File each rule under its heads, and yield the words that the rules name."""
        for attribute, rules in self.lexicon["attributes"].items():
            for rule in rules:
                heads, *markers = (part.replace("_", " ").split("|") for part in rule.strip("* _").split())
                marked = frozenset(markers[0] if markers else ())
                for head in heads:
                    self.rules[self._stem(head)].append(Rule(attribute, marked, rule[-1] == "_", rule[0] == "*"))
                yield from (*heads, *marked)

    def _related(self, table: str) -> dict[str, tuple[str, ...]]:
        pairs = _inverted(self.lexicon.get(table, {})).items()
        return {self._stem(word.replace("_", " ")): self._terms([self._stem(other)]) for word, other in pairs}


def _listed(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


def _inverted(table: dict[str, str]) -> dict[str, str]:
    return {variant: word for word, variants in table.items() for variant in variants.split()}


def _index(classes: Iterable[tuple[str, Iterable[str]]]) -> dict[str, set[str]]:
    index = defaultdict(set)
    for name, words in classes:
        for word in words if name not in _ANSWER_CLASSES else ():
            index[word].add(name)
    return dict(index)


def _longest_by_start(known: Iterable[str]) -> dict[str, int]:
    """How many characters to look ahead after each one, where there are no spaces."""
    return {word[0]: len(word) for word in sorted(known, key=len)}


@cache
def _product_names() -> dict[str, str]:
    return tomllib.loads((files(__package__) / "names.toml").read_text(encoding="utf-8"))


def languages() -> list[str]:
    return [code for code, lexicon in lexicons().items() if "grammar" in lexicon]


@cache
def vocabulary(code: str) -> Vocabulary:
    return Vocabulary(code, lexicons()[code])
