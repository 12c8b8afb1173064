"""A statement's meaning as sets of normalised words: all that `relate` compares."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

from nightfold.language.extraction.frame import Frame
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import KIND, Token, any_has, find, substance, terms

ROOT = 5
"""Words that begin with as many letters alike are taken for relatives."""
PART = "~"
"""Marks the start or end of a word among a claim's terms."""
_LONGEST_APPOSITION = 2
_PLAIN = frozenset({"own", "use"})
_NOTHING: frozenset[str] = frozenset()
# Traits that one word of a class is enough for.
_TRAIT_CLASSES = {
    "compares": ("comparison",),
    "listed": ("and",),
    "former": ("former",),
    "product": ("product",),
    "favourite": ("favourite",),
    "consumes": ("consume",),
    "mine": ("my", "self"),
    "new": ("adjective",),
    "musing": ("wish", "unreal"),
    "vague": ("vague",),
    "addresses": ("you",),
}


@dataclass(slots=True)
class Gist:
    attribute: frozenset[str]
    """One of the lexicons' attributes, or none."""
    who: frozenset[str]
    topic: frozenset[str]
    label: frozenset[str]
    """All that stands before "is", however long, or else the topic of an equation."""
    verb: frozenset[str]
    """Empty for a verb that says next to nothing, such as "use"."""
    value: frozenset[str]
    words: frozenset[str]
    """The main clause's content words, with its topic and verb."""
    tail: frozenset[str]
    extra: frozenset[str]
    """Any verb, and broader words: "alcohol" for "wine"."""
    modifiers: frozenset[str]
    """Words that only qualify the next one, as "phone" does in "phone case"."""
    replaces: frozenset[str]
    context_words: frozenset[str]
    """For an update, the words of its turn that belong to no fact. They often name what it is about."""
    traits: frozenset[str]
    link: frozenset[str]
    """The preposition that leads to the value."""
    order: tuple[str, ...]
    kinds: Mapping[str, frozenset[str]]
    """Values by kind: days, numbers, editors, diets."""

    @property
    def special(self) -> frozenset[str]:
        """The attribute, unless it is mere having or using."""
        return self.attribute - _PLAIN

    @property
    def mentioned(self) -> frozenset[str]:
        return self.words | self.tail | self.extra

    @property
    def everything(self) -> frozenset[str]:
        return self.mentioned | self.who | self.topic | self.label

    @property
    def size(self) -> float:
        return size(self.words)

    @property
    def units(self) -> frozenset[str]:
        """The "kg" of "79kg"."""
        numbers = (number for number in self.values("number") if number[0].isdigit())
        return frozenset(number.lstrip("0123456789.,:") for number in numbers) - {"", "am", "pm"}

    def values(self, *kinds: str) -> frozenset[str]:
        """Those of the given kinds, or of any."""
        return _NOTHING.union(*(self.kinds.get(kind, ()) for kind in kinds or self.kinds))

    def context(self, kinds: Collection[str]) -> frozenset[str]:
        """The words around the values of these kinds."""
        return self.words - self.values(*kinds) if kinds else self.words

    def nominations(self, *, compounds: bool) -> list[str]:
        """Two claims that share none of these cannot bear on each other."""
        kinds = {"diet" if kind == "meat" else kind for kind in self.kinds} - {"number", "day"}
        classes = (self.special - {"like"}) | kinds | self.units
        words = self.everything | self.replaces | self.value | self.context_words
        long = [word for word in words if len(word) >= ROOT and word.isalpha()] if compounds else []
        parts = {PART + part for word in long for part in (word[:ROOT], word[-ROOT:])}
        return sorted(words | parts | {f"@{name}" for name in classes})

    def dump(self) -> dict[str, list[str]]:
        parts = {name: sorted(getattr(self, name)) for name in _SETS} | {"order": list(self.order)}
        parts |= {KIND + kind: sorted(values) for kind, values in sorted(self.kinds.items())}
        return {name: values for name, values in parts.items() if values}

    @classmethod
    def load(cls, parts: Mapping[str, Sequence[str]]) -> "Gist":
        kinds = {name.removeprefix(KIND): frozenset(parts[name]) for name in parts if name.startswith(KIND)}
        sets = {name: frozenset(parts[name]) if name in parts else _NOTHING for name in _SETS}
        return cls(**sets, order=tuple(parts.get("order", ())), kinds=kinds)


_SETS = [part.name for part in fields(Gist) if part.name not in {"order", "kinds"}]


def size(words: Collection[str]) -> float:
    """About how many words these terms are. In an unspaced language a term is one character, half a word."""
    return sum(1 if len(term) > 1 or term.isascii() else 0.5 for term in words)


def gist_of(statement: Statement, trailing: list[Token], context_words: Iterable[str]) -> Gist:
    frame, words = statement.frame, statement.words
    tail = [token for token in trailing if _counts(token)]
    core = [token for token in frame.tokens if _counts(token) and token not in frame.who]
    if len(tail) <= _LONGEST_APPOSITION and words.spaced and frame.polarity:
        core, tail = core + tail, []
    instructs = frame.attribute == "instruction"
    verb = [frame.verb] if frame.verb and not instructs else []
    ordered = _ordered_terms(statement, core)
    compounds = pairwise(frame.tokens) if words.spaced and not instructs else ()
    return Gist(
        attribute=frozenset([frame.attribute] if frame.attribute else ()),
        who=frozenset(token.lemma for token in frame.who),
        topic=frozenset(terms(frame.topic)),
        label=frozenset(terms(_label(frame))),
        verb=frozenset(terms(token for token in verb if not token.has("usage"))),
        value=frozenset(terms(frame.value)),
        words=frozenset(ordered),
        tail=frozenset(terms(tail)),
        extra=frozenset(terms([] if frame.topic else verb)).union(
            *(words.broader.get(t.lemma, ()) for t in frame.tokens)
        ),
        modifiers=frozenset(
            terms(one for one, other in compounds if other is not frame.head and _qualifies(one, other))
        ),
        replaces=frozenset(statement.replaces),
        context_words=frozenset(context_words).difference(ordered),
        traits=_traits(statement) | ({"temporary"} if any_has(trailing, "temporary") and not statement.cues else set()),
        link=_link(frame),
        order=tuple(dict.fromkeys(ordered)),
        kinds=_kinds(tail) | _kinds(core),
    )


def _label(frame: Frame) -> list[Token]:
    before = frame.tokens[: find(frame.tokens, "copula") or 0]
    if not any_has(before, "change", "ended", "comma") and (
        nouns := [t for t in substance(before) if not t.has("date")]
    ):
        return nouns
    return frame.topic if frame.equates and not frame.has("change") else []


def _counts(token: Token) -> bool:
    return bool(token.terms) and (not token.has("vague", "light", "clock") or bool(token.kinds))


def _ordered_terms(statement: Statement, core: list[Token]) -> list[str]:
    frame, words = statement.frame, statement.words
    if frame.attribute == "instruction":
        wanted = (
            t for t in core if t.has("style") or not (t.has("usage", "prohibition", "command") or t is frame.head)
        )
        return terms(wanted) or terms(core)
    found = terms(token for token in core if not (token is frame.verb and token.has("usage")))
    if frame.head:
        own = frame.head.lemma.split() if words.spaced else frame.head.terms
        found = [term for term in found if term not in own] + terms(frame.value)
    implied = (term for token in frame.tokens for term in words.implied.get(token.lemma, ()))
    return found or list(implied) or list(frame.verb.terms if frame.verb else ())


def _qualifies(first: Token, second: Token) -> bool:
    if not first.terms or not second.terms or first.has("verb", "light", "kind:number", "favourite"):
        return False
    return not second.has("verb", "vague") and not second.kinds


def _kinds(tokens: list[Token]) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for token in tokens:
        for kind in (tag.removeprefix(KIND) for tag in token.kinds):
            found[kind] = found.get(kind, _NOTHING).union(token.terms)
    return found


def _link(frame: Frame) -> frozenset[str]:
    first = next((t for t in frame.rest if t.has("preposition") or (t.terms and t is not frame.verb)), None)
    return frozenset([first.word] if first and first.has("preposition") else ())


def _traits(statement: Statement) -> frozenset[str]:
    frame = statement.frame
    traits = {
        "strong": "change" in statement.cues or bool(statement.replaces),
        "merely_new": statement.cues == {"change"} and all(t.has("adjective") for t in frame.tokens if t.has("change")),
        "corrects": "correction" in statement.cues,
        "impersonal": statement.impersonal,
        "in_passing": statement.in_passing,
        "temporary": any(t.has("temporary") and not (t.has("date") and statement.cues) for t in frame.tokens),
        "ended": frame.ended,
        "equates": frame.equates,
        "remark": frame.remark,
        "inferred": frame.inferred,
        "several": any_has(frame.topic[-1:], "several") or any_has(frame.topic, "person"),
        "kin": any_has(frame.topic, "person"),
        "one_of_many": len(frame.who) == 1 and frame.who[0].has("person"),
        "unnamed": frame.attribute == "employer" and frame.has("indefinite") and not frame.has("naming"),
        "single": bool(frame.verb and frame.verb.has("single")),
        "measured": frame.has("kind:number") and _gives_quantity(frame.tokens),
    }
    traits |= {name: frame.has(*classes) for name, classes in _TRAIT_CLASSES.items()}
    return frozenset(name for name, holds in traits.items() if holds)


def _gives_quantity(tokens: list[Token]) -> bool:
    """A quantity ("two cats", "80kg") is replaced by a later one. The number in "unit 417" is a name."""
    numbers = [place for place, token in enumerate(tokens) if token.kinds == ["kind:number"]]
    return any(
        not tokens[place].lemma.isdigit() or any(t.terms and not t.has("date") for t in tokens[place + 1 : place + 2])
        for place in numbers
    )
