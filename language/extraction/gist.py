"""A statement's meaning as sets of normalised words: all that `relate` compares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from nightfold.language.extraction.clauses import any_has
from nightfold.language.extraction.frames import Frame
from nightfold.language.extraction.vocabulary import Token, Vocabulary

_KIND = "kind:"
_LONGEST_APPOSITION = 2


@dataclass(frozen=True)
class Gist:
    attribute: frozenset[str]
    """One of the lexicons' attributes, or none."""
    who: frozenset[str]
    topic: frozenset[str]
    verb: frozenset[str]
    """Empty for a verb that says next to nothing, such as "use"."""
    value: frozenset[str]
    words: frozenset[str]
    """The main clause's content words, with its topic and verb."""
    extra: frozenset[str]
    """Words of what trails the main clause, and broader words: "alcohol" for "wine"."""
    modifiers: frozenset[str]
    """Words that only qualify the next one, as "phone" does in "phone case"."""
    replaces: frozenset[str]
    traits: frozenset[str]
    link: frozenset[str]
    """The preposition that leads to the value."""
    order: tuple[str, ...]
    kinds: Mapping[str, frozenset[str]]
    """Values by kind: days, numbers, editors, diets."""

    @cached_property
    def mentioned(self) -> frozenset[str]:
        return self.words | self.extra

    def dump(self) -> dict[str, list[str]]:
        parts = {name: sorted(getattr(self, name)) for name in _SETS} | {"order": list(self.order)}
        parts |= {_KIND + kind: sorted(values) for kind, values in self.kinds.items()}
        return {name: values for name, values in parts.items() if values}

    @classmethod
    def load(cls, parts: Mapping[str, Sequence[str]]) -> "Gist":
        kinds = {name.removeprefix(_KIND): frozenset(parts[name]) for name in parts if name.startswith(_KIND)}
        sets = {name: frozenset(parts.get(name, ())) for name in _SETS}
        return cls(**sets, order=tuple(parts.get("order", ())), kinds=kinds)

    def keys(self) -> list[str]:
        """Two claims that share none of these cannot bear on each other."""
        names = [
            f"@{name}" for name in (*self.attribute - {"like", "own", "use"}, *self.kinds.keys() - {"number", "day"})
        ]
        return sorted({*self.mentioned, *self.who, *self.replaces, *self.value, *names, *(f"@{v}" for v in self.verb)})


_SETS = [part.name for part in fields(Gist) if part.name not in {"order", "kinds"}]


def terms(tokens: Iterable[Token]) -> list[str]:
    return [term for token in tokens for term in token.terms]


def gist_of(frame: Frame, tail: list[Token], replaces: Iterable[str], traits: set[str], words: Vocabulary) -> Gist:
    aside = [token for token in tail if _counts(token)]
    core = [token for token in frame.tokens if _counts(token) and not any(token is named for named in frame.who)]
    if len(aside) <= _LONGEST_APPOSITION and words.spaced and frame.polarity and "apposition" in traits:
        core, aside = core + aside, []
    verb = frame.verb if frame.verb and not frame.verb.has("usage") else None
    ordered = _ordered_terms(frame, core, words)
    pairs = zip(frame.tokens, frame.tokens[1:], strict=False)
    return Gist(
        attribute=frozenset([frame.attribute] if frame.attribute else ()),
        who=frozenset(token.lemma for token in frame.who),
        topic=frozenset(terms(frame.topic)),
        verb=frozenset(terms([verb] if verb else ())),
        value=frozenset(terms(frame.value)),
        words=frozenset(ordered),
        extra=frozenset([*terms(aside), *(term for t in frame.tokens for term in words.broader.get(t.lemma, ()))]),
        modifiers=frozenset(terms(first for first, second in pairs if words.spaced and _is_compound(first, second))),
        replaces=frozenset(replaces),
        traits=frozenset(traits | _traits(frame)),
        link=frozenset([token.word for token in frame.rest if token.has("preposition", "indefinite")][:1])
        - {token.word for token in frame.rest if token.has("indefinite")},
        order=tuple(dict.fromkeys(ordered)),
        kinds=_kinds(aside) | _kinds(core),
    )


def _counts(token: Token) -> bool:
    return bool(token.terms) and (not token.has("vague", "light", "clock") or any(_kinds([token])))


def _ordered_terms(frame: Frame, core: list[Token], words: Vocabulary) -> list[str]:
    objects = [token for token in core if not (token is frame.verb and token.has("usage"))]
    found = terms(objects)
    if frame.head:
        own = frame.head.terms if not words.spaced else frame.head.lemma.split()
        found = [term for term in found if term not in own] + terms(frame.value)
    if found:
        return found
    implied = [term for token in frame.tokens for term in words.implied.get(token.lemma, ())]
    return implied or terms(token for token in [frame.verb] if token)


def _is_compound(first: Token, second: Token) -> bool:
    return bool(first.terms and second.terms) and not second.has("date", "product", "kind:number", "verb", "kind:email")


def _kinds(tokens: list[Token]) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for token in tokens:
        for kind in (
            ["day"] if token.has("date") else [t.removeprefix(_KIND) for t in token.tags if t.startswith(_KIND)]
        ):
            found[kind] = found.get(kind, frozenset()) | set(token.terms)
    return found


def _traits(frame: Frame) -> set[str]:
    tokens = frame.tokens
    traits = {
        "ended": frame.ended,
        "equates": frame.equates,
        "several": any_has(frame.topic[-1:], "several", "person") or any_has(frame.topic, "person"),
        "one_of_many": len(frame.who) == 1 and frame.who[0].has("person"),
        "single": bool(frame.verb and frame.verb.has("single")),
        "measured": any_has(tokens, "unit", "clock") or _counts_things(tokens),
        "compares": any_has(tokens, "comparison"),
        "listed": any_has(tokens, "and"),
        "former": any_has(tokens, "former"),
        "temporary": any_has(tokens, "temporary"),
        "product": any_has(tokens, "product"),
        "favourite": any_has(tokens, "favourite"),
        "inferred": frame.attribute == "occupation" and frame.head is None,
        "consumes": any_has(tokens, "consume"),
    }
    return {name for name, holds in traits.items() if holds}


def _counts_things(tokens: list[Token]) -> bool:
    """ "Two cats" is a quantity, which a later one replaces; "unit 417" is a name."""
    pairs = zip(tokens, tokens[1:], strict=False)
    return any(first.has("kind:number") and (second.terms or not first.lemma.isdigit()) for first, second in pairs)
