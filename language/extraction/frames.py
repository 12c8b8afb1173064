"""Reads one statement's structure: who or what it is about, its attribute and value, polarity and tense."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from nightfold.language.extraction.clauses import FINITE, any_has, lead
from nightfold.language.extraction.vocabulary import Rule, Token, Vocabulary

Subject = Literal["self", "dropped", "person", "thing", "other", "it", "you"]
Tense = Literal["past", "present", "future"]

PEOPLE = "person", "partner", "role"
_NOT_A_NAME = "kind:number", "kind:day", "kind:daytime", "kind:email", "date", "vague", "unit", "nowhere"
_PREDICATES = (*FINITE, "colon", "negation", "ended", "verb", "wish", "maybe_past", "future")
_LONGEST_TOPIC = 10


@dataclass(slots=True)
class Frame:
    tokens: list[Token]
    subject: Subject = "dropped"
    named: list[Token] = field(default_factory=list)
    """The subject as it was said, for a later clause that leaves it out."""
    who: list[Token] = field(default_factory=list)
    """The person it is about, if not the speaker."""
    topic: list[Token] = field(default_factory=list)
    """The attribute in the sentence's own nouns: "shipping address"."""
    rest: list[Token] = field(default_factory=list)
    attribute: str | None = None
    head: Token | None = None
    marker: Token | None = None
    value: list[Token] = field(default_factory=list)
    verb: Token | None = None
    polarity: bool = True
    guessed: bool = False
    """The attribute comes from the head, not from a rule."""
    ended: bool = False
    tense: Tense = "present"

    @property
    def equates(self) -> bool:
        """It says what its topic is, or where or when."""
        return bool(self.topic) and self.verb is None and any_has(self.rest, "copula", "colon", "change")

    @property
    def acquires(self) -> bool:
        """Whether it tells of taking something up: "got a Pixel", "went vegan"."""
        return any_has(self.tokens, "acquired") and any_has(self.tokens, "product", "kind:diet", "kind:status")


def parse(tokens: list[Token], words: Vocabulary) -> Frame:
    frame = Frame(tokens)
    _find_subject(frame, words)
    frame.verb = _main_verb(frame, words)
    _find_attribute(frame, words)
    _settle_subject(frame, words)
    _find_polarity(frame, words)
    frame.tense = _tense(frame, words)
    return frame


def _find_subject(frame: Frame, words: Vocabulary) -> None:
    tokens = frame.tokens
    start = lead(tokens)
    while start < len(tokens) - 1 and tokens[start].has("date"):
        start += 1 + lead(tokens[start + 1 :])
    speaker = _speaker_place(tokens, start, words)
    if speaker is not None:
        frame.subject, frame.named = "self", [tokens[speaker]]
        frame.rest = tokens[speaker + 1 :] if not words.verb_last else tokens[:speaker] + tokens[speaker + 1 :]
    elif (
        any_has(tokens[start : start + 1], "anyone")
        and any_has(tokens, "change", "ended")
        and any_has(tokens, "my", "article")
    ):
        # "They moved my appointment": who did it is beside the point.
        frame.rest = tokens[start + 1 :]
    elif start < len(tokens) and tokens[start].has("you", "other", "it") and not tokens[start].has("article"):
        frame.subject = "you" if tokens[start].has("you") else "other" if tokens[start].has("other") else "it"
        frame.named, frame.rest = [tokens[start]], tokens[start + 1 :]
    else:
        frame.rest = tokens
        _find_noun_subject(frame, start, words)


def _speaker_place(tokens: list[Token], start: int, words: Vocabulary) -> int | None:
    if any_has(tokens[start : start + 1], "user") and not tokens[start].has("possessive"):
        return start
    place = next((place for place, token in enumerate(tokens) if token.has("self")), None)
    if place is None:
        return None
    if not words.spaced:
        # Without spaces the pronoun is its own possessive: 我妈妈, 我邮箱是.
        after = tokens[place + 1 :]
        before_copula = after[: next((n for n, token in enumerate(after) if token.has("copula")), 0)]
        owns = any_has(after[:1], *PEOPLE) or (
            bool(before_copula) and bool(before_copula[-1].terms) and not any_has(before_copula, "have")
        )
        return None if owns or any_has(tokens[:place], *PEOPLE, "other", "you") else place
    if words.verb_last:
        return None if any_has(tokens[:place], "subordinate") and place > 2 else place
    return None if any_has(tokens[:place], *FINITE, "third_person", "reported", "it", "other") else place


def _find_noun_subject(frame: Frame, start: int, words: Vocabulary) -> None:
    tokens = frame.tokens
    if words.verb_last and words.spaced and any_has(tokens[start : start + 1], *FINITE, "verb") and start:
        # Verb second: "Jetzt wohnt meine Schwester in Graz".
        owner = start + 1 + lead(tokens[start + 1 :])
        if any_has(tokens[owner : owner + 1], "my") and not tokens[start].has("have"):
            end = owner + 1 + next((n + 1 for n, t in enumerate(tokens[owner + 1 :]) if t.terms), 0)
            tokens = [*tokens[owner:end], *tokens[: start + 1], *tokens[end:]]
            start = 0
    if start >= len(tokens) or (any_has(tokens[:start], "preposition") and not any_has(tokens[:start], "now", "habit")):
        return
    tokens = _uninverted(tokens, start)
    end = _person_end(tokens, start, words)
    if end:
        frame.subject, frame.named = "person", tokens[start:end]
        frame.who = [token for token in frame.named if token.terms]
    topic_end = _topic_end(
        tokens, end or start, words, determined=tokens[start].has("my") or any_has(tokens[:start], "article")
    )
    if end and not (any_has(tokens[topic_end : topic_end + 1], "copula", "colon") or tokens[end - 1].has("possessive")):
        topic_end = end
    frame.topic = [token for token in tokens[end or start : topic_end] if token.terms]
    if frame.topic and not end:
        frame.subject, frame.named = "thing", tokens[start:topic_end]
    if frame.subject != "dropped":
        frame.rest = tokens[topic_end:]


def _person_end(tokens: list[Token], start: int, words: Vocabulary) -> int:
    """The end of "my older sister Maren", or 0."""
    for place, token in enumerate(tokens[start : start + 4], start):
        if token.has(*PEOPLE):
            after = tokens[place + 1 : place + 3]
            if any_has(after[:1], "several") or token.has("verb"):
                return 0
            unknown = bool(after) and bool(after[0].terms) and not after[0].has("known", "kind:number", "date")
            is_name = unknown and not token.has("possessive") and len(after) > 1 and not after[1].has("article")
            if is_name and words.spaced:
                is_name = after[1].has(
                    *_PREDICATES, "adverb", "now", "change", "possessive", "maybe_third_person", "habit"
                )
            return place + 1 + (is_name and (words.spaced or len(after[0].word) < 4))
        if token.has(*_PREDICATES, "preposition"):
            break
    return 0


def _topic_end(tokens: list[Token], start: int, words: Vocabulary, *, determined: bool) -> int:
    """Where the subject's nouns end and the predicate begins. `start` if the subject was left out."""
    window = tokens[start : start + _LONGEST_TOPIC]
    for place, token in enumerate(window):
        if token.has("copula", "colon"):
            return start + place
        if place and words.spaced and window[0].terms and _begins_change(window, place, words):
            return start + place
        noun_before = place > 0 and not window[place - 1].has("my", "article")
        if token.has("have", "auxiliary", "ended") or (
            noun_before and words.spaced and token.has("third_person", "past")
        ):
            break
    if not window or (not determined and (window[0].has(*_PREDICATES, "change") or window[0].lemma in words.rules)):
        return start
    for place, token in enumerate(window):
        follows_noun = any(earlier.terms for earlier in window[:place])
        changes = token.has("change") and (
            not words.spaced or token.has("past", "maybe_past", "preposition") or not words.verb_last
        )
        if follows_noun and (token.has(*_PREDICATES, "maybe_third_person") or changes or token.lemma in words.rules):
            return start + place
    return start


def _main_verb(frame: Frame, words: Vocabulary) -> Token | None:
    for token in frame.rest:
        if token.has("copula", "colon") and frame.topic and not any_has(frame.rest, "gerund"):
            return None
        if token.has("indefinite", "my") and not words.verb_last:
            return None
        if not token.terms or token.has("date") or (token.has("light") and not token.has("usage")):
            continue
        if token.has("verb", "usage"):
            return token
        if not words.verb_last:
            return token if token is frame.rest[0] and frame.subject != "dropped" else None
    return None


def _find_attribute(frame: Frame, words: Vocabulary) -> None:
    for head, rule in _candidates(frame, words):
        found = _value(frame, head, rule, words) if rule.valued else (None, [])
        if found:
            frame.attribute, frame.head, (frame.marker, frame.value) = rule.attribute, head, found
            if head is frame.verb:
                frame.verb = None
            frame.topic = [token for token in frame.topic if token is not head]
            return


def _candidates(frame: Frame, words: Vocabulary) -> Iterator[tuple[Token, Rule]]:
    """Rules whose head stands where the predicate does, then those whose head may stand anywhere."""
    heads = frame.topic[:] if len(frame.topic) == 1 else []
    for token in frame.rest:
        heads.append(token)
        if token.terms and not token.has("light", "date"):
            break
    if words.verb_last:
        heads += [frame.verb] if frame.verb else []
        heads += [token for token in frame.rest if token.terms or token.has("change")][-1:]
    yield from ((t, rule) for t in frame.tokens for rule in words.rules.get(t.lemma, ()) if rule.attribute == "allergy")
    yield from ((head, rule) for head in heads for rule in words.rules.get(head.lemma, ()))
    yield from ((t, rule) for t in frame.tokens for rule in words.rules.get(t.lemma, ()) if rule.anywhere)


def _value(frame: Frame, head: Token, rule: Rule, words: Vocabulary) -> tuple[Token, list[Token]] | None:
    tokens = frame.tokens
    at = next(place for place, token in enumerate(tokens) if token is head)
    for place in range(0 if words.verb_last and rule.markers else at, len(tokens)) if rule.markers else [at]:
        token = tokens[place]
        if rule.markers and token.word.rpartition(" ")[2] not in rule.markers:
            if head.has("change") and place > at and token.terms and not token.has("date") and not words.verb_last:
                return None
        elif value := value_after(tokens, place, head, rule):
            return token, value
    return None


def value_after(tokens: list[Token], place: int, head: Token | None, rule: Rule) -> list[Token]:
    """The run of nouns after a marker, unless it cannot be such an attribute's value, as in "work at night"."""
    value: list[Token] = []
    proper = rule.attribute in {"residence", "origin", "name"} or (rule.attribute == "employer" and not rule.markers)
    for token in tokens[place + 1 :]:
        dated = token.has("date") and rule.attribute != "birthday"
        if (
            token.terms
            and token is not head
            and not dated
            and not (value and token.has("light", "verb") and not token.terms[0].isascii())
        ):
            value.append(token)
        elif value or token is head or token.has("preposition", "comma") or (proper and token.has("indefinite", "my")):
            break
    if rule.attribute == "age":
        return value if len(value) == 1 and value[0].word.isdigit() else []
    if value and rule.attribute in {"residence", "employer", "occupation", "origin", "name", "nickname"}:
        misfits = (*_NOT_A_NAME, "product", "kind:drink", "kind:diet") if rule.attribute == "residence" else _NOT_A_NAME
        return [] if value[0].has(*misfits) or (rule.attribute != "occupation" and value[0].has(*PEOPLE)) else value
    return value


def _settle_subject(frame: Frame, words: Vocabulary) -> None:
    """Second thoughts, once the predicate is known."""
    content = [token for token in frame.rest if token.terms]
    if frame.subject == "person" and not frame.topic and _names_someone(frame, content):
        frame.topic, frame.who, frame.subject, frame.value, frame.attribute = frame.who, [], "thing", [], None
        frame.verb = None
    elif frame.subject == "thing" and frame.topic and frame.attribute not in {None, "use"}:
        if any(token is frame.head for token in frame.rest):
            # "Tom is allergic to nuts" has a subject; "peanut allergy here" has none.
            bare = frame.attribute == "allergy" and frame.rest[0] is frame.head
            frame.who, frame.topic, frame.subject = ([], [], "dropped") if bare else (frame.topic, [], "person")
    elif not frame.attribute and any_has(frame.rest, "change") and (not frame.topic or any_has(frame.rest, "my")):
        frame.topic = _changed_thing(frame.rest) or frame.topic
        frame.who = [] if any_has(frame.who, "role") and any_has(frame.rest, "my") else frame.who
    if not frame.attribute and not frame.topic and frame.subject in {"self", "dropped", "person"}:
        _infer_attribute(frame, [token for token in content if not token.has("light", "date")], words)


def _names_someone(frame: Frame, content: list[Token]) -> bool:
    """ "My dentist is Dr. Halvorn" tells who that is, where "my dentist is Danish" tells about her."""
    if any_has(frame.rest, "naming") or frame.attribute == "name":
        return True
    bare = not any_has(frame.rest, "indefinite", "preposition", "adverb") and not any_has(
        content, "known", "kind:number"
    )
    linked = any_has(frame.rest, "copula", "colon") and bool(content) and not any_has(content, "maybe_gerund")
    return linked and bare and len(frame.who) == 1 and frame.who[0].has("role", "partner")


def _changed_thing(rest: list[Token]) -> list[Token]:
    """The "editor" of "switched my editor to neovim"."""
    end = next((place for place, token in enumerate(rest) if token.has("to")), 0)
    return [token for token in rest[:end] if token.terms and not token.has("date", "light")]


def _infer_attribute(frame: Frame, content: list[Token], words: Vocabulary) -> None:
    """Attributes that the value alone gives away: "I'm 34", "I'm a nurse"."""
    if frame.verb or not content:
        return
    linked = any_has(frame.rest, "copula", "light", "change") and not any_has(frame.rest, "have")
    first = content[0]
    if len(content) == 1 and first.word.isdigit() and len(first.word) < 3 and not any_has(frame.rest, "preposition"):
        frame.attribute = "age" if linked or any_has(frame.rest, "now") else None
    elif linked and (job := next((token for token in content[:4] if token.has("kind:occupation")), None)):
        before = [token for token in frame.rest if token.start < job.start]
        if not words.spaced or not any_has(before, "preposition", "my"):
            start = max((token.end for token in before if not token.terms or token.has("light")), default=0)
            frame.attribute, frame.value = "occupation", [t for t in content if start <= t.start <= job.start]
    elif any_has(frame.rest, "have") and not any_has(frame.rest, "past", "maybe_past", "copula"):
        frame.attribute = "own"


def _find_polarity(frame: Frame, words: Vocabulary) -> None:
    main = _main_part(frame.tokens)
    negated = any_has(main, "negation") or any_has(main[:3], "prohibition")
    ending = next((token for token in main if token.has("ended")), None)
    if ending and (words.verb_last or not frame.verb or ending.start <= frame.verb.start):
        frame.ended = not negated and not any_has(main, "wish", "future")
    if frame.attribute == "intolerance":
        frame.attribute, negated = "allergy", not negated and bool(frame.head and frame.head.has("verb"))
    elif frame.attribute == "dislike":
        frame.attribute, negated = "like", True
    frame.polarity = not negated and not frame.ended
    frame.ended = frame.ended or (negated and any_has(main, "anymore"))


def _main_part(tokens: list[Token]) -> list[Token]:
    """Without the clause that hangs from it, whose negation and tense are its own."""
    for place, token in enumerate(tokens):
        if place > 2 and token.has("subordinate", "bracket") and not token.has("former"):
            return tokens[:place]
    return tokens


def _tense(frame: Frame, words: Vocabulary) -> Tense:
    main = _main_part(frame.tokens)
    changed = any_has(main, "change", "now", "since") or frame.ended or frame.acquires
    if any_has(main, "former") and not changed:
        return "past"
    underway = any(
        token.has("gerund") and token.lemma in words.rules and token.has("change", "mover") for token in main
    )
    if (any_has(main, "future") and not frame.topic and not frame.ended) or underway:
        return "future"
    if changed or frame.attribute in {"origin", "birthday"} or any_has(main, "habit"):
        return "present"
    verb = frame.verb or frame.head
    is_past = any_has(main, "past") and not (verb and verb.has("past") and _is_state(frame))
    return "past" if is_past or bool(verb and verb.has("maybe_past") and not _is_state(frame)) else "present"


def _is_state(frame: Frame) -> bool:
    """ "I am based in York", "I have lived here": the form is past, the matter is not."""
    lasting = frame.attribute in {"residence", "employer", "occupation", "like"}
    unmarked = frame.subject == "dropped" and bool(frame.head and frame.head.has("stative"))
    present_copula = any(token.has("copula") and not token.has("past") for token in frame.rest)
    return (
        unmarked
        or (bool(frame.head and frame.head.has("stative")) and not any_has(frame.rest[:1], "past"))
        or (lasting and present_copula)
        or any_has(frame.rest, "kind:status")
    )


def _begins_change(window: list[Token], place: int, words: Vocabulary) -> bool:
    """The verb of "rent went up" and "Miete wurde erhöht", whose subject could be taken for a verb."""
    if words.verb_last:
        return window[place].has("auxiliary")
    return (
        place == 1
        and window[1].has("change")
        and not window[1].has("adjective")
        and not window[0].has("past", "gerund")
    )


def _uninverted(tokens: list[Token], start: int) -> list[Token]:
    """Reads "Tom is my manager" as "my manager is Tom"."""
    copula = next((place for place, token in enumerate(tokens) if token.has("copula")), 0)
    before, after = tokens[start:copula], tokens[copula + 1 :]
    after = after[lead(after) :]
    if before and any_has(after[:1], "my") and not any_has(before, "my", "self") and not any_has(after, "preposition"):
        nouns = [token for token in after if token.terms]
        return [*tokens[:start], after[0], *nouns, tokens[copula], *before, *(t for t in after[1:] if not t.terms)]
    return tokens


def named_place(frame: Frame, attribute: str) -> list[Token]:
    """The first name after a preposition of place."""
    rule = Rule(attribute, frozenset(), valued=True, anywhere=False)
    for place, token in enumerate(frame.tokens):
        if token.has("workplace" if attribute == "employer" else "locative"):
            value = value_after(frame.tokens, place, None, rule)
            if value and not value[0].has("known"):
                return value
    return []
