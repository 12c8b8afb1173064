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

    @property
    def units(self) -> frozenset[str]:
        """The "kg" of "79kg"."""
        numbers = (number for number in self.kinds.get("number", ()) if number[0].isdigit())
        return frozenset(number.lstrip("0123456789.,:") for number in numbers) - {"", "am", "pm"}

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
        kinds = {"diet" if kind == "meat" else kind for kind in self.kinds} - {"number", "day"}
        classes = (self.attribute - {"like", "own", "use"}) | kinds | self.units
        return sorted(self.mentioned | self.who | self.replaces | self.value | {f"@{name}" for name in classes})


_SETS = [part.name for part in fields(Gist) if part.name not in {"order", "kinds"}]


def terms(tokens: Iterable[Token]) -> list[str]:
    return [term for token in tokens for term in token.terms]


def gist_of(frame: Frame, tail: list[Token], replaces: Iterable[str], traits: set[str], words: Vocabulary) -> Gist:
    aside = [token for token in tail if _counts(token)]
    core = [token for token in frame.tokens if _counts(token) and not any(token is named for named in frame.who)]
    if len(aside) <= _LONGEST_APPOSITION and words.spaced and frame.polarity and "apposition" in traits:
        core, aside = core + aside, []
    verb = frame.verb if frame.verb and not frame.verb.has("usage") and frame.attribute != "instruction" else None
    ordered = _ordered_terms(frame, core, words)
    pairs = zip(frame.tokens, frame.tokens[1:], strict=False)
    return Gist(
        attribute=frozenset([frame.attribute] if frame.attribute else ()),
        who=frozenset(token.lemma for token in frame.who),
        topic=frozenset(terms(frame.topic)),
        verb=frozenset(terms([verb] if verb else ())),
        value=frozenset(terms(frame.value)),
        words=frozenset(ordered),
        extra=frozenset([*terms(aside), *_broader(frame, words)]),
        modifiers=frozenset(
            terms(
                first
                for first, second in pairs
                if words.spaced
                and frame.attribute != "instruction"
                and second is not frame.head
                and _is_compound(first, second)
            )
        ),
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
    if frame.attribute == "instruction":
        objects = [token for token in core if not token.has("usage", "prohibition", "command") or token.has("style")]
    found = terms(objects)
    if frame.head:
        own = frame.head.terms if not words.spaced else frame.head.lemma.split()
        found = [term for term in found if term not in own] + terms(frame.value)
    implied = [term for token in frame.tokens for term in words.implied.get(token.lemma, ())]
    if frame.attribute == "instruction":
        return found or terms(core)
    return found or implied or terms(token for token in [frame.verb] if token)


def _is_compound(first: Token, second: Token) -> bool:
    plain = not second.has("date", "verb", "vague") and not any(tag.startswith(_KIND) for tag in second.tags)
    return bool(first.terms and second.terms) and plain and not first.has("verb", "light", "kind:number", "favourite")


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
        "measured": _counts_things(tokens),
        "compares": any_has(tokens, "comparison"),
        "listed": any_has(tokens, "and"),
        "former": any_has(tokens, "former"),
        "temporary": any_has(tokens, "temporary"),
        "product": any_has(tokens, "product"),
        "favourite": any_has(tokens, "favourite"),
        "inferred": frame.guessed or (frame.attribute == "occupation" and frame.head is None),
        "consumes": any_has(tokens, "consume"),
    }
    return {name for name, holds in traits.items() if holds}


def _counts_things(tokens: list[Token]) -> bool:
    """Whether it gives a quantity ("two cats", "80kg"), which a later one replaces. "Unit 417" is a name."""
    numbers = [place for place, token in enumerate(tokens) if token.has("kind:number") and not token.has("date")]
    return any(
        not tokens[place].lemma.isdigit() or any(t.terms and not t.has("date") for t in tokens[place + 1 : place + 2])
        for place in numbers
    )


def _broader(frame: Frame, words: Vocabulary) -> list[str]:
    found = [term for token in frame.tokens for term in words.broader.get(token.lemma, ())]
    return found + (list(frame.verb.terms) if frame.verb and not frame.topic else [])
